"""A study as a stream of plain records, and the writes that make a study of such a stream."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from annotator.model.traces.checks import LARGEST_INTEGER
from annotator.model.traces.native import to_native
from annotator.store.file.study_file import StudyFile
from annotator.store.records import RECORD_COLUMNS, record_from
from annotator.store.traces.runs import RUN_COLUMNS, flag_removed, run_from
from annotator.store.traces.traces import load_trace
from annotator.store.transfer.copying import copy_study, run_ids

_PAGE = 200


def _paged(db: StudyFile, table: str, columns: str, order: str, last_row: int) -> Iterator[tuple[Any, ...]]:
    """Rows in the order of a unique key. Writers are held up for only a page at a time."""
    width = order.count(",") + 1
    select = f"SELECT {order}, {columns} FROM {table} WHERE +rowid <= ?"
    page = db.rows(f"{select} ORDER BY {order} LIMIT {_PAGE}", [last_row])
    while page:
        yield from (row[width:] for row in page)
        following = f"{select} AND ({order}) > ({', '.join('?' * width)}) ORDER BY {order} LIMIT {_PAGE}"
        page = db.rows(following, [last_row, *page[-1][:width]])


def run_rows(db: StudyFile, last_row: int = LARGEST_INTEGER) -> Iterator[tuple[Any, ...]]:
    return _paged(db, "runs", RUN_COLUMNS, "rowid", last_row)


def bookmark_rows(db: StudyFile) -> list[Any]:
    return db.rows("SELECT annotator, trace, step, seen, seconds, clock FROM bookmarks ORDER BY 1, 2")


def bookmark_of(row: tuple[Any, ...]) -> dict[str, Any]:
    annotator, trace, step, seen, seconds, clock = row
    place = {"annotator": annotator, "trace": trace, "step": step}
    return place | {"seen": json.loads(seen), "seconds": seconds, "clock": clock}


def study_records(db: StudyFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """The study as it stood when this began. Whatever follows from history is left to be worked out again."""
    # These tables only grow, so their last rows mark one moment, with no need for a long lock.
    with db.snapshot():
        last = {
            table: db.value(f"SELECT coalesce(max(rowid), 0) FROM {table}")
            for table in ("traces", "runs", "history")
        }
        taxonomies = db.rows("SELECT text FROM taxonomies ORDER BY rowid")
        bookmarks = bookmark_rows(db)
    for (text,) in taxonomies:
        yield "taxonomy", {"text": text}
    for (trace,) in _paged(db, "traces", "id", "position", last["traces"]):
        yield "trace", to_native(load_trace(db, trace))
    for row in run_rows(db, last["runs"]):
        yield "run", asdict(run_from(row))
    for row in _paged(db, "history", RECORD_COLUMNS, "subject, clock, id", last["history"]):
        yield "history", asdict(record_from(row))
    for row in bookmarks:
        yield "bookmark", bookmark_of(row)


def drop_taxonomies(db: StudyFile) -> None:
    """For a scratch study, which should hold only what is put in it."""
    with db.write() as connection:
        connection.execute("DELETE FROM taxonomies")


def count_history(db: StudyFile) -> int:
    return int(db.value("SELECT count(*) FROM history"))


def copy_whole(source: StudyFile, target: StudyFile) -> None:
    """As `copy_study`, but all or nothing, and with the runs in their order."""
    with target.write() as connection:
        held = run_ids(target)
        connection.execute("PRAGMA defer_foreign_keys = ON")
        new = []
        for row in _paged(source, "runs", "*", "rowid", LARGEST_INTEGER):
            if row[0] not in held:
                connection.execute(f"INSERT INTO runs VALUES ({', '.join('?' * len(row))})", row)
                new.append(row[0])
        copy_study(source, target)
        flag_removed(target, new)
