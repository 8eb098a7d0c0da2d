"""The `assign` command."""

from typing import Any

from annotator.cli.options import COLLECTION, JSON, ActingStudy, argument, option, options_of
from annotator.cli.output import print_columns, print_json, say, tell, warn
from annotator.model.text import counted
from annotator.study import Study
from annotator.study.team import Assignment


def _describe(done: Assignment) -> None:
    facts, files, queues = done.as_json(), done.files, done.round.queues
    state = "" if done.created else " (unchanged)"
    say(f"Round {done.round.name}{state}: {counted(facts['traces'], 'trace')}, {facts['shared']:,} shared")
    rows = [[person, f"{len(queue):,}"] for person, queue in queues.items()]
    for row in rows if files else ():
        file = files.get(row[0])
        row.append(f"{file.path}{'' if file.written else ' (already there; kept)'}" if file else "")
    print_columns(("ANNOTATOR", "TRACES", "FILE")[: 3 if files else 2], rows)
    if done.unassigned:
        say(f"Not in any round: {counted(done.unassigned, 'trace')}.")
    if idle := [person for person, queue in queues.items() if not queue]:
        warn(f"there are too few traces to give any to {', '.join(idle)}")
    tell(f"Next, each person runs: annotator label --as NAME{' --db NAME.db' if files else ''}")


@options_of(
    Study.assign,
    option("--round NAME", "The round's name."),
    option("--overlap SHARE|COUNT", "The traces to share: 0.2, 20% or 30. Default: 20%."),
    option("--raters K", "People per shared trace. Default: 2."),
    option("--sample N", "Only this many traces, at random."),
    option("--seed S", "Seeds every choice. Default: 0."),
    option(
        "--stratify FIELD",
        "Keep the proportions of collection, outcome, system, model, task or a metadata key.",
    ),
    COLLECTION,
    option("--again ROUND", "Take this round's traces, not the unassigned ones."),
    option("--out DIR", "Write each person a handout, DIR/NAME.db."),
)
def assign(
    study: ActingStudy,
    names: list[str] | None = argument("NAME...", "The annotators.", None),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Split traces among people, with some overlap for measuring agreement.

    A round never changes once it is made. For its handouts later, give just --round and --out, with names if
    only some people need one.
    """
    (print_json if as_json else _describe)(study.assign(*names or (), **options))
