"""Correcting mistakes without losing history, and verifying a study."""

from typing import TYPE_CHECKING, Any

import typer

from annotator.cli.options import JSON, ActingStudy, argument, flag, option
from annotator.cli.output import answer, first_of, tell
from annotator.model.text import counted, one_line
from annotator.study import Study

if TYPE_CHECKING:
    from annotator.workflows.corrections.removing import Removal

_FAULTS_SHOWN = 50
_TRACES = argument("[TRACE]...", "Ids or names.", None)
_COLLECTION = option("--collection NAME", "A whole collection, or the one that the traces are in.")
_LABELS_BY = option("--labels-by NAME", "The reviews imported under this name.")
_ATTACHED = flag("--attached", "Only what `import --attach` gave these runs, or by itself every run.")


def rename(
    study: ActingStudy,
    old: str = argument(None, "The name as it was typed."),
    new: str = argument(None, "The right name."),
    undo: bool = flag("--undo", "Take this rename back."),
    as_json: bool = JSON,
) -> None:
    """Correct an annotator's name. It holds for whatever is merged or imported later too."""
    done = study.rename(old, new, undo=undo)
    lines = [f"Moved {counted(done.reviews, 'review')} from {done.old} to {done.new}."]
    for both in done.overlaps:
        lines.append(
            f"  Both reviewed {both.trace_name}: {both.counts}'s counts; the other stays in history."
        )
    answer(done, as_json, lines)


def _extent(done: "Removal", labels_by: str | None) -> str:
    if done.attachments:
        return f"what was attached to {counted(done.attachments, 'run')}"
    runs = f"{counted(done.runs, 'run')}, {counted(done.traces, 'trace')} and " if labels_by is None else ""
    return runs + counted(done.reviews, "review")


def remove(
    study: ActingStudy,
    traces: list[str] | None = _TRACES,
    collection: str | None = _COLLECTION,
    labels_by: str | None = _LABELS_BY,
    attached: bool = _ATTACHED,
    as_json: bool = JSON,
) -> None:
    """Take back a mistaken import. It leaves every list, figure and export, but is not deleted."""
    done = study.remove(*traces or (), collection=collection, labels_by=labels_by, attached=attached)
    lines = [f"Removed {_extent(done, labels_by)}. `annotator restore` with the same arguments undoes this."]
    for number, noun, what in (
        (done.shared, "trace", "Kept, because another collection uses them"),
        (done.reverted, "review", "Back to what the import replaced"),
        (done.edited, "review", "Kept, because they were edited after the import"),
    ):
        if number:
            lines.append(f"{what}: {counted(number, noun)}.")
    answer(done, as_json, lines)


def restore(
    study: ActingStudy,
    traces: list[str] | None = _TRACES,
    collection: str | None = _COLLECTION,
    labels_by: str | None = _LABELS_BY,
    attached: bool = _ATTACHED,
    as_json: bool = JSON,
) -> None:
    """Bring back what was removed."""
    done = study.restore(*traces or (), collection=collection, labels_by=labels_by, attached=attached)
    answer(done, as_json, [f"Restored {_extent(done, labels_by)}."])


def _edit_line(entry: dict[str, Any]) -> str:
    when = "as published" if entry["time"].startswith("1970") else entry["time"][:19] + "Z"
    whose = "" if entry["annotator"] in (None, entry["actor"]) else f" ({entry['annotator']}'s review)"
    return f"{when:20}  {one_line(entry['actor'] + whose)}: {one_line(entry['action'])}"


def history(
    study: Study, trace: str | None = argument("[TRACE]", "An id or a name.", None), as_json: bool = JSON
) -> None:
    """Print every edit of a trace's reviews. With no trace, print assignments, renames and removals."""
    entries = study.history(trace)
    answer(entries, as_json, map(_edit_line, entries))
    if not entries and not as_json:
        tell("No history yet.")


def check(
    study: Study,
    repair: bool = flag("--repair", "Rebuild reviews and settings that differ from their history."),
    as_json: bool = JSON,
) -> None:
    """Check the study for damage."""
    found = study.check(repair=repair)
    faults = found.faults
    verdict = counted(len(faults), "fault") if faults else "no faults"
    verdict += f", after repairing {found.repaired:,}" if found.repaired else ""
    answer(
        found,
        as_json,
        [*first_of(list(map(str, faults)), _FAULTS_SHOWN, "fault"), f"{study.path}: {verdict}"],
    )
    if any(fault.repairable for fault in faults):
        tell("`annotator check --repair` rebuilds what follows from history. Copy the file first.")
    elif faults:
        tell("History cannot mend this. Restore a copy, or see `sqlite3 FILE .recover`.")
    if faults:
        raise typer.Exit(1)
