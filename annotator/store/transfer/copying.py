"""Copying from one study into another. Every batch leaves a sound study, and a second run adds nothing."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

from annotator.model.progress import tracked
from annotator.model.reviews.history import SETTINGS
from annotator.store.file.study_file import StudyFile
from annotator.store.records import history_subjects, load_history
from annotator.store.reviews.history import adopt_records
from annotator.store.reviews.rebuilding import save_later_bookmarks
from annotator.store.taxonomies import add_taxonomy, read_taxonomies
from annotator.store.traces.runs import flag_removed

# A batch holds the write lock for some tens of milliseconds.
_BATCH_CHARACTERS = 4_000_000
_CHARACTERS_PER_ROW = 400
_BATCH_ROWS = 2_000
_Item = TypeVar("_Item")
_Row = tuple[Any, ...]


def copy_study(
    source: StudyFile,
    target: StudyFile,
    *,
    traces: Collection[str] | None = None,
    reviews: Collection[str] | None = None,
    settings: bool = True,
) -> None:
    """Add traces with their runs, every taxonomy, and the history of reviews. None means all, both by id.

    A review of a trace that the target lacks is left out. Bookmarks go only with all the reviews.
    """
    # Listed first: in a source that is in use, what these refer to is then sure to be copied below.
    subjects = history_subjects(source) if reviews is None else sorted(reviews)
    setting_records = load_history(source, SETTINGS) if settings else []
    taxonomies = read_taxonomies(source)
    with target.write():
        for taxonomy in taxonomies:
            add_taxonomy(target, taxonomy)
    adopt_records(target, setting_records)
    _copy_traces(source, target, None if traces is None else set(traces))
    held = held_trace_ids(target)
    histories = (load_history(source, subject) for subject in tracked(subjects, "Copying reviews"))
    wanted = (records for records in histories if records and records[0].changes.get("trace") in held)
    for batch in _batches(((records, len(records) + 5) for records in wanted), _BATCH_ROWS):
        adopt_records(target, [record for records in batch for record in records])
    if reviews is None:
        bookmarks = [row for row in source.rows("SELECT * FROM bookmarks") if row[1] in held]
        for rows in _batches(((row, 1) for row in bookmarks), _BATCH_ROWS):
            save_later_bookmarks(target, rows)


def held_trace_ids(db: StudyFile) -> set[str]:
    """Those of removed traces too."""
    return {trace for (trace,) in db.rows("SELECT id FROM traces")}


def run_ids(db: StudyFile) -> set[str]:
    return {run for (run,) in db.rows("SELECT id FROM runs")}


def _batches(weighed: Iterable[tuple[_Item, int]], limit: int) -> Iterator[list[_Item]]:
    batch, total = [], 0
    for item, weight in weighed:
        batch.append(item)
        total += weight
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _insert(table: str, row: _Row) -> str:
    return f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))}) ON CONFLICT DO NOTHING"


def _read_trace(source: StudyFile, position: int) -> tuple[dict[str, list[_Row]], int]:
    """A trace's rows by table, and their rough size."""
    tables = {
        table: source.rows(f"SELECT * FROM {table} WHERE position = ?", [position])
        for table in ("traces", "trace_texts", "steps")
    }
    rows = [row for table in tables.values() for row in table]
    size = sum([len(cell) for row in rows for cell in row if isinstance(cell, str)])
    return tables, size + _CHARACTERS_PER_ROW * len(rows)


def _copy_traces(source: StudyFile, target: StudyFile, chosen: set[str] | None) -> None:
    held_traces, held_runs = held_trace_ids(target), run_ids(target)
    with source.snapshot():
        listed = source.rows("SELECT id, position FROM traces ORDER BY position")
        runs = source.rows("SELECT id, trace FROM runs ORDER BY rowid")
    new = {
        trace: position
        for trace, position in listed
        if trace not in held_traces and (chosen is None or trace in chosen)
    }
    runs_of: dict[str | None, list[str]] = {}
    for run, trace in runs:
        if run not in held_runs and (chosen is None or trace in chosen):
            runs_of.setdefault(trace if trace in new else None, []).append(run)
    positions = tracked(new.values(), "Copying traces")
    for batch in _batches((_read_trace(source, position) for position in positions), _BATCH_CHARACTERS):
        own_runs = [run for tables in batch for run in runs_of.get(tables["traces"][0][1], ())]
        _write(target, batch, _read_runs(source, own_runs))
    for other_runs in _batches(((run, 1) for run in runs_of.get(None, ())), _BATCH_ROWS):
        _write(target, [], _read_runs(source, other_runs))


def _read_runs(source: StudyFile, ids: list[str]) -> list[_Row]:
    sql = "SELECT * FROM runs WHERE id IN (SELECT value FROM json_each(?)) ORDER BY rowid"
    return source.rows(sql, [json.dumps(ids)])


def _write(target: StudyFile, traces: list[dict[str, list[_Row]]], runs: list[_Row]) -> None:
    with target.write() as connection:
        for tables in traces:
            [row] = tables["traces"]
            cursor = connection.execute(_insert("traces", row), (None, *row[1:]))
            for table in ("trace_texts", "steps"):
                if cursor.rowcount and (rows := tables[table]):
                    moved = [(cursor.lastrowid, *one[1:]) for one in rows]
                    connection.executemany(_insert(table, rows[0]), moved)
        if runs:
            connection.executemany(_insert("runs", runs[0]), runs)
            flag_removed(target, [run[0] for run in runs])
