"""Importing traces into a study."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from annotator.importers.contract import Format
from annotator.importers.items import DumpItem, RunItem, TraceItem
from annotator.model.identity import bare_run_id
from annotator.model.progress import tracked
from annotator.model.reviews.review import Review
from annotator.model.taxonomies.taxonomy import Taxonomy
from annotator.model.text import counted
from annotator.model.traces.trace import Run
from annotator.queries.provenance import copied_labels
from annotator.queries.versions import find_versions, lookalike_warnings, version_warnings
from annotator.store.database import Database
from annotator.store.reviews.history import add_published_review
from annotator.store.taxonomies import add_taxonomy
from annotator.store.traces.namesakes import had_run, last_run
from annotator.store.traces.replaced import RETIRE, carried_edits, set_replaced
from annotator.store.traces.runs import (
    add_runs,
    live_run,
    move_attachments,
    set_removed,
    traces_beside_bare_runs,
)
from annotator.store.traces.traces import TraceRows, add_trace_rows, trace_rows
from annotator.workflows.importing.entries import (
    ImportEntry,
    ImportSummary,
    count_in,
    read_entries,
    take_dump,
)

# A batch holds the write lock for a tenth of a second or two, and others write while the next is read.
# Smaller ones are slow, because each commit rewrites pages all over the indexes of ids.
_BATCH_CHARACTERS = 10_000_000
# What else takes time to write, as that many characters.
_STEP_WEIGHT = 400
_RUN_WEIGHT = 6_000
_BARE_RUN_WEIGHT = 1_200
_REVIEW_WEIGHT = 40_000


@dataclass(slots=True)
class _Batch:
    """What one transaction writes, made ready beforehand so that it holds the lock briefly."""

    runs: list[tuple[Run, str, TraceRows | None, Sequence[Review]]] = field(default_factory=list)
    taxonomies: dict[str, Taxonomy] = field(default_factory=dict)
    weight: int = 0

    def add(self, run: Run, item: TraceItem | RunItem) -> None:
        self.weight += _BARE_RUN_WEIGHT if isinstance(item, RunItem) else _RUN_WEIGHT
        if isinstance(item, RunItem):
            self.runs.append((run, item.format, None, ()))
            return
        rows = trace_rows(item.trace)
        self.runs.append((run, item.format, rows, item.reviews))
        self.taxonomies.update({one.key: one for one in item.taxonomies})
        self.weight += rows.characters + _STEP_WEIGHT * len(rows.steps) + _REVIEW_WEIGHT * len(item.reviews)

    def write(self, db: Database, summary: ImportSummary) -> None:
        for taxonomy in self.taxonomies.values():
            add_taxonomy(db, taxonomy)
        for (format, is_bare), group in groupby(self.runs, lambda one: (one[1], one[2] is None)):
            runs = []
            for run, _, rows, reviews in group:
                runs.append(run)
                if rows:
                    count_in(summary, format, len(rows.steps), new=add_trace_rows(db, rows))
                    summary.reviews += sum(add_published_review(db, review) for review in reviews)
            added = add_runs(db, runs)
            summary.runs += added
            for at in range(len(runs)) if is_bare else ():
                count_in(summary, format, 0, new=at < added)


def _batches(entries: Iterator[ImportEntry | DumpItem]) -> Iterator[_Batch | DumpItem]:
    batch = _Batch()
    for entry in entries:
        if isinstance(entry, ImportEntry):
            batch.add(entry.run, entry.item)
        if batch.runs and (batch.weight >= _BATCH_CHARACTERS or isinstance(entry, DumpItem)):
            yield batch
            batch = _Batch()
        if isinstance(entry, DumpItem):
            yield entry
    if batch.runs:
        yield batch


def _retire_stand_ins(db: Database, since: int) -> Iterator[str]:
    """A trial that was read without its trajectory has no labels, and gives way to its trace."""
    named = (
        (bare_run_id(collection, name), run) for run, collection, name in traces_beside_bare_runs(db, since)
    )
    if heirs := {bare: run for bare, run in named if live_run(db, bare)}:
        with db.write():
            move_attachments(db, heirs, actor="import")
            set_removed(db, heirs, True, actor="import", action=f"{RETIRE}runs that now have traces")
        yield f"{counted(len(heirs), 'run')} that had no trace gave way to a trace of the same name"


def _note_versions(db: Database, since: int) -> Iterator[str]:
    """They are recorded, so that no report has to read a large study's steps to find them."""
    found = find_versions(db, since)
    unnoted = {old: {"by": new} for old, new in found.items() if carried_edits(db, old) is None}
    set_replaced(db, unnoted, actor="import")
    yield from version_warnings(db, found)
    yield from lookalike_warnings(db, since, found, partial(had_run, db, since))


def import_paths(
    db: Database | Path,
    paths: Sequence[Path],
    *,
    format: str | Format | None = None,
    collection: str | None = None,
    conversations: bool = False,
    where: Sequence[str] = (),
    progress: Callable[[ImportSummary], None] | None = None,
) -> ImportSummary:
    """Import files, folders, archives or "-". What cannot be read is listed in the summary, not raised.

    Given a path, the study is created only once there is something to put in it.
    """
    summary = ImportSummary()
    with ExitStack() as stack:

        @cache
        def study() -> Database:
            return db if isinstance(db, Database) else stack.enter_context(Database(db, create=True))

        @cache
        def bulk_write() -> Callable[[], AbstractContextManager[object]]:
            return stack.enter_context(study().bulk_writes())

        def existing() -> Database | None:
            return study() if isinstance(db, Database) or db.exists() else None

        file = db.path if isinstance(db, Database) else db
        since = last_run(before) if (before := existing()) else 0
        entries = read_entries(before, paths, format, collection, summary, file, conversations, where)
        for batch in _batches(tracked(entries, "Reading runs")):
            if isinstance(batch, DumpItem):
                take_dump(batch, existing(), study, collection, summary)
            else:
                transaction = bulk_write()
                with transaction():
                    batch.write(study(), summary)
                batch.runs.clear()
            if progress:
                progress(summary)
        if summary.added or summary.unchanged:
            summary.warnings += _retire_stand_ins(study(), since)
            summary.warnings += _note_versions(study(), since)
        if summary.reviews:
            summary.warnings += copied_labels(study())
    return summary
