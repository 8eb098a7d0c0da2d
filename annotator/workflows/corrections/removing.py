"""Removing a mistaken import, and bringing it back. Nothing is deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from annotator.model.errors import DataError
from annotator.model.reviews.history import (
    IMPORT,
    REMOVE_IMPORT,
    RESTORE_IMPORT,
    REVERT_IMPORT,
    SETTINGS,
    TAKEN_BACK,
    HistoryRecord,
    difference,
    replay,
)
from annotator.model.reviews.review import Review
from annotator.model.text import counted, short_id
from annotator.store.database import Database
from annotator.store.file.schema import ATTACHED
from annotator.store.records import load_history
from annotator.store.reviews.history import append_records
from annotator.store.reviews.names import load_renames, names_of
from annotator.store.reviews.rebuilding import reviews_typed_as
from annotator.store.reviews.reviews import count_reviews
from annotator.store.settings import settings_under
from annotator.store.traces.listing import find_trace
from annotator.store.traces.replaced import RETIRE
from annotator.store.traces.runs import (
    REMOVED_RUN,
    HeldRun,
    held_runs,
    require_collection,
    set_attachments,
    set_removed,
)

_IMPORTING = (IMPORT, RESTORE_IMPORT, *TAKEN_BACK)


@dataclass(slots=True)
class Removal:
    """What was removed, or came back.

    `shared` counts traces that stay because another collection uses them, `reverted` reviews that return to
    what an import replaced, and `edited` imported reviews that stay because they were edited since.
    `attachments` counts the runs that lost, or got back, what was attached to them.
    """

    runs: int = 0
    traces: int = 0
    reviews: int = 0
    shared: int = 0
    reverted: int = 0
    edited: int = 0
    attachments: int = 0


def _chosen_runs(db: Database, collection: str | None, traces: Sequence[str]) -> list[HeldRun]:
    if collection is not None:
        require_collection(db, collection)
    ids = {find_trace(db, reference).id: reference for reference in traces}
    runs = [run for run in held_runs(db, removed=False) if collection in (None, run.collection)]
    for trace in ids.keys() - {run.trace for run in runs}:
        raise DataError(f"{ids[trace]!r} is not in the collection {collection!r}")
    return [run for run in runs if not ids or run.trace in ids]


def remove_runs(db: Database, collection: str | None, traces: Sequence[str], *, actor: str) -> Removal:
    """Remove a collection, some traces from every collection, or some traces from one."""
    with db.write():
        return _set_removed(db, _chosen_runs(db, collection, traces), True, actor)


def remove_attached(db: Database, collection: str | None, traces: Sequence[str], *, actor: str) -> Removal:
    """Return runs to what their sources say. With no collection or trace, that is every run."""
    with db.write():
        held = settings_under(db, ATTACHED)
        if not (runs := [run.id for run in _chosen_runs(db, collection, traces) if run.id in held]):
            raise DataError("nothing is attached to these runs")
        set_attachments(db, dict.fromkeys(runs), actor=actor, doing="remove what was attached")
    return Removal(attachments=len(runs))


def restore_attached(db: Database, collection: str | None, traces: Sequence[str], *, actor: str) -> Removal:
    with db.write():
        held, records = settings_under(db, ATTACHED), load_history(db, SETTINGS)
        last = {key: value for record in records for key, value in record.changes.items() if value}
        bare = (run.id for run in _chosen_runs(db, collection, traces) if run.id not in held)
        if not (back := {run: last[ATTACHED + run] for run in bare if ATTACHED + run in last}):
            raise DataError("nothing to restore; nothing that was attached to these runs has been removed")
        set_attachments(db, back, actor=actor, doing="restore what was attached")
    return Removal(attachments=len(back))


def restore_runs(db: Database, collection: str | None, traces: Sequence[str], *, actor: str) -> Removal:
    with db.write():
        removed = held_runs(db, removed=True)
        runs = [run for run in removed if collection in (None, run.collection)]
        if not runs:
            known = ", ".join(sorted({run.collection for run in removed}))
            why = f"runs were removed only from {known}" if known else "no trace or run has been removed"
            raise DataError(f"nothing to restore; {why}")
        actions = {key: record.action for record in load_history(db, SETTINGS) for key in record.changes}
        retired = {run for run in runs if actions.get(REMOVED_RUN + run.id, "").startswith(RETIRE)}
        chosen = [run for reference in traces for run in _runs_called(runs, reference, retired)]
        return _set_removed(db, list(dict.fromkeys(chosen)) or _meant(runs, retired), False, actor)


def _meant(runs: list[HeldRun], retired: set[HeldRun]) -> list[HeldRun]:
    """Undoing a removal leaves earlier versions retired, unless nothing else could be meant."""
    return [run for run in runs if run not in retired] or runs


def _runs_called(runs: list[HeldRun], reference: str, retired: set[HeldRun]) -> list[HeldRun]:
    found = [run for run in runs if run.trace and reference in (run.name, f"{run.collection}/{run.name}")]
    found = _meant(found, retired)
    if not found and len(reference) >= 4:
        found = [run for run in runs if run.trace and run.trace.startswith(reference)]
    ids = sorted({short_id(run.trace) for run in found if run.trace})
    if not ids:
        raise DataError(f"no removed trace is called {reference!r}")
    if len(ids) > 1:
        raise DataError(f"{reference!r} fits several removed traces: {', '.join(ids[:5])}; give an id")
    return found


def _set_removed(db: Database, runs: list[HeldRun], removed: bool, actor: str) -> Removal:
    ids = {run.id for run in runs}
    touched = {run.trace for run in runs if run.trace}
    affected = touched - {run.trace for run in held_runs(db, removed=False) if run.id not in ids}
    collections = ", ".join(sorted({run.collection for run in runs}))
    action = f"{'remove' if removed else 'restore'} {counted(len(runs), 'run')} of {collections}"
    set_removed(db, [run.id for run in runs], removed, actor=actor, action=action)
    return Removal(len(runs), len(affected), count_reviews(db, affected), len(touched - affected))


def _histories_of(db: Database, annotator: str) -> list[list[HistoryRecord]]:
    names = names_of(annotator, load_renames(db))
    return [load_history(db, review) for review in reviews_typed_as(db, names)]


def _return_to(
    records: list[HistoryRecord], earlier: list[HistoryRecord], actor: str, action: str
) -> HistoryRecord:
    now = replay(records)
    assert now
    then = replay(earlier) or Review(now.trace, now.annotator, role=now.role, round=now.round)
    return HistoryRecord(now.id, actor, action, difference(now, then))


def remove_imported_labels(db: Database, annotator: str, *, actor: str) -> Removal:
    """Take back the reviews imported under a name. What was labelled in the interface is never removed."""
    removal = Removal()
    with db.write():
        for records in _histories_of(db, annotator):
            if records[-1].action in TAKEN_BACK:
                continue
            imports = len(list(takewhile(lambda record: record.action in _IMPORTING, reversed(records))))
            if not imports:
                removal.edited += any(record.action == IMPORT for record in records)
                continue
            before = records[:-imports]
            append_records(
                db, [_return_to(records, before, actor, REVERT_IMPORT if before else REMOVE_IMPORT)]
            )
            removal.reverted += bool(before)
            removal.reviews += not before
    if not removal.reviews + removal.reverted + removal.edited:
        raise DataError(f"{annotator!r} has no imported reviews")
    return removal


def restore_imported_labels(db: Database, annotator: str, *, actor: str) -> Removal:
    with db.write():
        taken = [records for records in _histories_of(db, annotator) if records[-1].action in TAKEN_BACK]
        if not taken:
            raise DataError(f"{annotator!r} has no removed reviews")
        for records in taken:
            # Two copies may each have removed it.
            removals = len(list(takewhile(lambda record: record.action in TAKEN_BACK, reversed(records))))
            append_records(db, [_return_to(records, records[:-removals], actor, RESTORE_IMPORT)])
    return Removal(reviews=len(taken))
