"""`assign` and `status`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, print_json, say, tell
from annotator.cli.reporting import CsvOption, HtmlOption, LatexOption, MarkdownOption, Output
from annotator.model.text import counted

if TYPE_CHECKING:
    from annotator.store.reviews.rounds import Round
    from annotator.workflows.team.handouts import Handout

commands = typer.Typer()


def _summary(round: "Round", created: bool, unassigned: int, files: dict[str, "Handout"]) -> dict[str, Any]:
    from collections import Counter

    from annotator.reports.status.measure import shared_by_pair

    raters = Counter(trace for queue in round.queues.values() for trace in queue)
    return {
        "round": round.name,
        "created": created,
        "plan": round.plan,
        "traces": len(raters),
        "shared": sum(count > 1 for count in raters.values()),
        "unassigned": unassigned,
        "queues": round.queues,
        "overlap": [
            {"annotators": pair, "planned": count}
            for pair, count in sorted(shared_by_pair(round.queues).items())
        ],
        "files": {person: str(file.path) for person, file in files.items()},
    }


def _say_summary(summary: dict[str, Any], files: dict[str, "Handout"]) -> None:
    from annotator.cli.output import print_columns

    traces = counted(summary["traces"], "trace")
    state = "" if summary["created"] else " (unchanged)"
    say(f"Round {summary['round']}{state}: {traces}, {summary['shared']:,} shared")
    rows = [[person, f"{len(queue):,}"] for person, queue in summary["queues"].items()]
    for row in rows if files else ():
        file = files.get(row[0])
        row.append(f"{file.path}{'' if file.written else ' (already there; kept)'}" if file else "")
    print_columns(("ANNOTATOR", "TRACES", "FILE")[: 3 if files else 2], rows)
    if summary["unassigned"]:
        say(f"Not in any round: {counted(summary['unassigned'], 'trace')}.")
    if idle := [person for person, queue in summary["queues"].items() if not queue]:
        tell(f"warning: there are too few traces to give any to {', '.join(idle)}")
    tell(f"Next, each person runs: annotator label --as NAME{' --db NAME.db' if files else ''}")


@commands.command()
def assign(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...", help="The annotators.")] = None,
    round: Annotated[str, typer.Option("--round", metavar="NAME", help="The round's name.")] = "1",
    overlap: Annotated[
        str | None,
        typer.Option(metavar="SHARE|COUNT", help="The traces to share: 0.2, 20% or 30. Default: 20%."),
    ] = None,
    raters: Annotated[
        int | None, typer.Option(metavar="K", help="People per shared trace. Default: 2.")
    ] = None,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Only this many traces, at random.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Seeds every choice. Default: 0.")] = None,
    stratify: Annotated[
        str | None,
        typer.Option(
            metavar="FIELD",
            help="Keep the proportions of collection, outcome, system, model, task or a metadata key.",
        ),
    ] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this collection's traces.")
    ] = None,
    again: Annotated[
        str | None, typer.Option(metavar="ROUND", help="Take this round's traces, not the unassigned ones.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each person a take-away file, DIR/NAME.db.")
    ] = None,
    as_json: JsonOption = False,
    db_path: DbOption = DEFAULT_DB,
    actor: AsOption = None,
) -> None:
    """Split traces among people, with some overlap for measuring agreement.

    A round never changes once it is made. For its take-away files later, give just --round and --out, with
    names if only some people need one.
    """
    from annotator.queries.rounds import assignable, assigned_traces, find_round
    from annotator.store.database import Database
    from annotator.store.reviews.names import current_name
    from annotator.store.reviews.rounds import load_rounds
    from annotator.workflows.team.assign import RoundPlan, plan_round
    from annotator.workflows.team.handouts import plan_handouts, write_handout

    options: dict[str, Any] = {"overlap": overlap, "raters": raters, "sample": sample, "seed": seed}
    options |= {"stratify": stratify, "collection": collection, "again": again}
    options = {key: value for key, value in options.items() if value is not None}
    with Database(db_path) as db:
        # One transaction, so that a file in the way leaves no round behind.
        with db.write():
            rounds = load_rounds(db)
            if out and not options and (not names or round in (each.name for each in rounds)):
                made, created = find_round(rounds, round), False
            else:
                made, created = plan_round(
                    db, round, RoundPlan(names or (), **options), actor=acting_as(actor)
                )
            people = [current_name(db, name.strip()) for name in names or made.queues]
            files = plan_handouts(made, people, out) if out else {}
        for person, file in files.items():
            if file.written:
                write_handout(db, person, file.path)
        summary = _summary(made, created, len(assignable(db) - assigned_traces(*load_rounds(db))), files)
    if as_json:
        print_json(summary)
    else:
        _say_summary(summary, files)


@commands.command()
def status(
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    html: HtmlOption = None,
    db_path: DbOption = DEFAULT_DB,
) -> None:
    """Show each person's progress, time per trace and overlap. It gives away no labels."""
    from annotator.reports.status.document import status_document
    from annotator.reports.status.measure import measure_status
    from annotator.store.database import Database

    output = Output(as_json, as_csv, markdown, latex, html)
    with Database(db_path) as db:
        result = measure_status(db)
    output.emit(result.as_json, lambda: status_document(result))
