"""`labels list`, `labels import` and `labels carry`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, print_json, say, tell
from annotator.cli.output import print_columns, print_json_list
from annotator.model.errors import UsageError
from annotator.model.text import counted, printable
from annotator.model.traces.step_ranges import range_text

if TYPE_CHECKING:
    from annotator.workflows.corrections.carry import CarriedTrace

commands = typer.Typer()
_labels = typer.Typer(
    help="List labels, import a label file, or carry labels to a grown log.", no_args_is_help=True
)
commands.add_typer(_labels, name="labels")


def _columns(row: dict[str, Any], names: dict[str, str]) -> list[str]:
    words = [
        row["mode"] and f"{row['mode']} {names.get(row['mode'], '')}".strip(),
        row["intervention"] and f"{row['intervention']} intervention",
        row["proposed"] and "proposed",
        row["outcome"],
        row["root_cause"] and "root cause",
        row["severity"],
        row["agent"] and f"blames {row['agent']}",
    ]
    return [
        row["trace_name"],
        row["annotator"] + (" (model)" if row["kind"] == "model" else ""),
        row["status"],
        range_text(row["step"], row["last_step"]),
        ", ".join(filter(None, words)) + (f": {row['note']}" if row["note"] else ""),
    ]


@_labels.command("list")
def list_labels(
    annotator: Annotated[str | None, typer.Option(metavar="NAME", help="Only this annotator's.")] = None,
    trace: Annotated[str | None, typer.Option("--trace", metavar="TRACE", help="Only on this trace.")] = None,
    mode: Annotated[str | None, typer.Option("--mode", metavar="MODE", help="Only this mode.")] = None,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a label file that imports again.")] = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """List current labels, interventions and root causes, drafts included."""
    from annotator.model.taxonomies.lookup import resolve_mode
    from annotator.reports.listings.label_rows import COLUMNS, label_rows
    from annotator.reports.render.csv import csv_lines
    from annotator.store.database import Database
    from annotator.store.reviews.reviews import annotator_kinds, no_such_annotator
    from annotator.store.taxonomies import load_catalog
    from annotator.store.traces.listing import find_trace

    if as_json and as_csv:
        raise UsageError("choose one of --json and --csv")
    with Database(db) as study:
        catalog = load_catalog(study)
        if annotator is not None and annotator not in (known := annotator_kinds(study)):
            tell(f"warning: {no_such_annotator(annotator, known)}")
        rows = label_rows(
            study,
            annotator=annotator,
            trace=None if trace is None else find_trace(study, trace).id,
            mode=None if mode is None else resolve_mode(catalog, mode).code,
            whole_reviews=as_csv,
        )
        if as_json:
            print_json_list(rows)
        elif as_csv:
            if mode:
                tell("warning: with --mode the file holds only parts of reviews, so it cannot be imported")
            on_screen = sys.stdout.isatty()
            for line in csv_lines((*COLUMNS, "excerpt") if mode else COLUMNS, rows):
                print(printable(line) if on_screen else line)
        else:
            names = {code: known.name for code, known in catalog.modes.items()}
            header = ("TRACE", "ANNOTATOR", "STATUS", "WHERE", "LABEL")
            if not print_columns(header, (_columns(row, names) for row in rows)):
                tell("No labels match." if annotator or trace or mode else "No labels yet.")


@_labels.command("import")
def import_file(
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV or JSON Lines; - is standard input.")],
    kind: Annotated[Literal["human", "model"], typer.Option(help="Who made these labels.")] = "human",
    listed_steps_only: Annotated[
        bool, typer.Option("--listed-steps-only", help="Steps without a row are unknown, not clean.")
    ] = False,
    round: Annotated[
        str | None, typer.Option("--round", metavar="NAME", help="The round that these reviews belong to.")
    ] = None,
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Import a label file, whole or not at all.

    Its columns are annotator, trace, step and mode. Each annotator and trace is one completed review, which
    takes the place of any that the annotator already has of that trace. The label files of AgentRx,
    AgentProcessBench and AgentRewardBench are read as published.
    """
    from annotator.importers.labels.reading import needs_no_traces
    from annotator.store.database import Database
    from annotator.workflows.importing.label_files import import_labels

    create = not db.exists() and Path(file).is_file() and needs_no_traces(Path(file))
    with Database(db, create=create) as study:
        summary = import_labels(
            study,
            file,
            kind=kind,
            listed_steps_only=listed_steps_only,
            round=round,
            warn=lambda text: tell(f"warning: {text}"),
        )
    if as_json:
        print_json(asdict(summary))
    else:
        say(
            f"{counted(summary.added, 'review')} added, {summary.replaced:,} replaced,"
            f" {summary.unchanged:,} unchanged. The file holds {counted(summary.labels, 'label')},"
            f" {counted(summary.interventions, 'intervention')}"
            f" and {counted(summary.root_causes, 'root cause')}."
        )


def _say_carried(trace: "CarriedTrace") -> None:
    say(
        f"{trace.name} ({trace.old[:8]} to {trace.new[:8]}): {counted(trace.unchanged_steps, 'step')}"
        f" unchanged, {trace.new_steps:,} new or changed"
    )
    if not trace.reviews:
        say("  The old trace has no reviews.")
    for review in trace.reviews:
        role = "" if review.role == "annotation" else review.role
        who = ", ".join(filter(None, (review.annotator, role, review.round)))
        if review.status is None:
            say(f"  {who}: nothing carried; {review.left[0]}")
            continue
        state = "a draft to finish" if review.status == "draft" else "complete for the unchanged steps"
        say(f"  {who}: {counted(review.labels, 'label')} carried; {state}")
        for item in review.to_confirm:
            say(f"    check that it still holds: {item}")
        for item in review.left:
            say(f"    not carried: {item}")


@_labels.command("carry")
def carry(
    old: Annotated[str | None, typer.Argument(metavar="[OLD]", help="The trace that has the labels.")] = None,
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Its later version.")] = None,
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Carry everyone's labels over to the unchanged steps of a log that has grown.

    With no arguments, does so for every trace that has grown. New steps stay unknown, the old trace keeps its
    labels, and nothing on the new one is overwritten.
    """
    from annotator.store.database import Database
    from annotator.workflows.corrections.carry import carry_between, carry_grown

    if old is not None and new is None:
        raise UsageError("name both OLD and NEW, or neither")
    with Database(db) as study:
        carried = carry_grown(study) if old is None or new is None else [carry_between(study, old, new)]
    if carried:
        earlier = " ".join(dict.fromkeys(trace.old[:10] for trace in carried))
        tell(f"warning: figures and exports count both versions until you run: annotator remove {earlier}")
    if as_json:
        print_json([asdict(trace) for trace in carried])
        return
    for trace in carried:
        _say_carried(trace)
    if not carried:
        say("Nothing to carry. For versions under another name or collection, use: labels carry OLD NEW")
