"""Bringing copies of a study together, and correcting mistakes without losing history."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, print_json, say, tell
from annotator.model.errors import UsageError
from annotator.model.text import counted, one_line, storable, to_json

if TYPE_CHECKING:
    from annotator.workflows.corrections.removing import Removal
    from annotator.workflows.team.conflicts import Version
    from annotator.workflows.team.merging import Conflict

commands = typer.Typer()

TracesArgument = Annotated[list[str] | None, typer.Argument(metavar="[TRACE]...", help="Ids or names.")]
CollectionOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A whole collection, or the one that the traces are in.")
]
LabelsOption = Annotated[
    str | None, typer.Option("--labels-by", metavar="NAME", help="The reviews imported under this name.")
]


def _version_text(version: "Version") -> str:
    value = "removed" if version.value is None else one_line(to_json(version.value), 160)
    return f"{version.file}: {value}"


def _say_conflict(conflict: "Conflict") -> None:
    from annotator.model.reviews.history import key_text

    if conflict.annotator is None:
        say(f"Conflict in the setting {conflict.key!r}")
    else:
        say(f"Conflict in {conflict.annotator}'s review of {conflict.trace_name}, {key_text(conflict.key)}")
    say(f"  kept (later)     {_version_text(conflict.kept)}")
    say(f"  left in history  {_version_text(conflict.lost)}")


@commands.command()
def merge(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Study files. They are only read.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and write nothing.")] = False,
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Merge study files into this study, creating it if need be.

    It can be repeated, in any order. Where two copies changed the same thing, the later change wins, the
    other stays in history, and the conflict is listed.
    """
    from annotator.workflows.team.merging import merge_files

    summary = merge_files(db, files, dry_run=dry_run)
    for warning in summary.warnings:
        tell(f"warning: {warning}")
    if as_json:
        print_json(asdict(summary))
        return
    for conflict in summary.conflicts:
        _say_conflict(conflict)
    if not summary.traces + summary.runs + summary.records:
        say(f"No new traces or labels for {db}.")
        return
    say(
        f"{'Would merge' if dry_run else 'Merged'} into {db}: {counted(summary.traces, 'new trace')},"
        f" {counted(summary.runs, 'new run')}, {counted(summary.reviews, 'new review')},"
        f" {summary.updated:,} updated, {counted(len(summary.conflicts), 'conflict')}."
    )


@commands.command()
def rename(
    old: Annotated[str, typer.Argument(help="The name as it was typed.")],
    new: Annotated[str, typer.Argument(help="The right name.")],
    undo: Annotated[bool, typer.Option("--undo", help="Take this rename back.")] = False,
    as_json: JsonOption = False,
    name: AsOption = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Correct an annotator's name, here and in whatever is merged or imported later."""
    from annotator.store.database import Database
    from annotator.workflows.corrections.renaming import rename_annotator, undo_rename

    old, new = storable(old.strip()), storable(new.strip())
    if not old or not new:
        raise UsageError("a name cannot be empty")
    with Database(db) as study:
        done = (undo_rename if undo else rename_annotator)(study, old, new, actor=acting_as(name))
    if as_json:
        print_json(asdict(done))
        return
    say(f"Moved {counted(done.reviews, 'review')} from {done.old} to {done.new}.")
    for overlap in done.overlaps:
        say(f"  Both reviewed {overlap.trace_name}: {overlap.counts}'s counts; the other stays in history.")


def _check_choice(traces: list[str] | None, collection: str | None, labels_by: str | None) -> None:
    if (bool(traces) or collection is not None) == (labels_by is not None):
        raise UsageError("name traces or a --collection, or else give --labels-by NAME")


def _extent(done: "Removal") -> str:
    return (
        f"{counted(done.runs, 'run')}, {counted(done.traces, 'trace')} and {counted(done.reviews, 'review')}"
    )


@commands.command()
def remove(
    traces: TracesArgument = None,
    collection: CollectionOption = None,
    labels_by: LabelsOption = None,
    as_json: JsonOption = False,
    name: AsOption = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Take a mistaken import out of every list, figure and export. Nothing is deleted: see `restore`."""
    from annotator.store.database import Database
    from annotator.workflows.corrections.removing import remove_imported_labels, remove_runs

    _check_choice(traces, collection, labels_by)
    with Database(db) as study:
        if labels_by is None:
            done = remove_runs(study, collection, traces or [], actor=acting_as(name))
        else:
            done = remove_imported_labels(study, storable(labels_by), actor=acting_as(name))
    if as_json:
        print_json(asdict(done))
        return
    extent = _extent(done) if labels_by is None else counted(done.reviews, "review")
    say(f"Put {extent} out of sight. `annotator restore` with the same arguments undoes this.")
    for number, noun, what in (
        (done.shared, "trace", "Kept, because another collection uses them"),
        (done.reverted, "review", "Back to what the import replaced"),
        (done.edited, "review", "Kept, because they were edited after the import"),
    ):
        if number:
            say(f"{what}: {counted(number, noun)}.")


@commands.command()
def restore(
    traces: TracesArgument = None,
    collection: CollectionOption = None,
    labels_by: LabelsOption = None,
    as_json: JsonOption = False,
    name: AsOption = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Bring back what `remove` put out of sight."""
    from annotator.store.database import Database
    from annotator.workflows.corrections.removing import restore_imported_labels, restore_runs

    _check_choice(traces, collection, labels_by)
    with Database(db) as study:
        if labels_by is None:
            done = restore_runs(study, collection, traces or [], actor=acting_as(name))
        else:
            done = restore_imported_labels(study, storable(labels_by), actor=acting_as(name))
    if as_json:
        print_json(asdict(done))
    else:
        say(f"Restored {_extent(done) if labels_by is None else counted(done.reviews, 'review')}.")


@commands.command()
def history(
    trace: Annotated[str | None, typer.Argument(metavar="[TRACE]", help="An id or a name.")] = None,
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Print every edit of a trace's reviews; with no trace, the study's assignments, renames and removals."""
    from annotator.queries.audit import audit_trail
    from annotator.store.database import Database

    with Database(db) as study:
        entries = audit_trail(study, trace)
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        when = "as published" if entry["time"].startswith("1970") else entry["time"][:19] + "Z"
        whose = "" if entry["annotator"] in (None, entry["actor"]) else f" ({entry['annotator']}'s review)"
        say(f"{when:20}  {one_line(entry['actor'] + whose)}: {one_line(entry['action'])}")
    if not entries:
        tell("No history yet.")
