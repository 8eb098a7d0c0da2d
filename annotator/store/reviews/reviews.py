"""The current state of reviews. These tables are derived from history, and written only from it."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from itertools import takewhile
from operator import attrgetter
from typing import Any

from annotator.model.errors import DataError
from annotator.model.reviews.history import MARK_TYPES, REVIEW_FIELDS, as_tuples, plain
from annotator.model.reviews.review import (
    AnnotatorKind,
    Mark,
    Review,
    Role,
    RootCause,
    Status,
)
from annotator.model.text import storable, to_json
from annotator.store.file.study_file import StudyFile
from annotator.store.reviews.names import current_name
from annotator.store.settings import NOT_PRACTICE
from annotator.store.traces.traces import storable_row

_JSON_FIELDS = ("taxonomies", "unsure", "seen", "covered", "examples")
_MARK_FLAGS = frozenset({"proposed", "settled", "guideline", "verified"})
_COLUMNS = ("id", "updated", "completed", *REVIEW_FIELDS)
_OWN = ("id", "trace", "updated", "completed", "seconds", "root_cause", "metadata")
# Many reviews are alike in the other columns, so those are read as one text and decoded once.
_SHARED = tuple(name for name in _COLUMNS if name not in _OWN)
_SELECT = f"SELECT {', '.join(_OWN)}, json_array({', '.join(_SHARED)}) FROM reviews r"
_MARK_TABLES = {kind: f"{name}s" for name, kind in MARK_TYPES.items()}
_MARK_COLUMNS = {kind: [item.name for item in fields(kind)] for kind in _MARK_TABLES}


def drop_review(connection: sqlite3.Connection, review_id: str) -> None:
    for table in _MARK_TABLES.values():
        connection.execute(f"DELETE FROM {table} WHERE review = ?", [review_id])
    connection.execute("DELETE FROM reviews WHERE id = ?", [review_id])


def _insert(connection: sqlite3.Connection, table: str, row: dict[str, Any]) -> None:
    columns = ", ".join(f'"{name}"' for name in row)
    sql = f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(row))})"
    connection.execute(sql, storable_row(list(row.values())))


def save_review(connection: sqlite3.Connection, review: Review) -> None:
    drop_review(connection, review.id)
    row = {name: getattr(review, name) for name in _COLUMNS}
    _insert(
        connection,
        "reviews",
        row | {name: to_json(plain(row[name])) for name in (*_JSON_FIELDS, "root_cause", "metadata")},
    )
    for mark in review.marks.values():
        cells = {name: getattr(mark, name) for name in _MARK_COLUMNS[type(mark)]}
        _insert(connection, _MARK_TABLES[type(mark)], {"review": review.id, **cells})


@lru_cache(maxsize=4096)
def _shared(text: str) -> tuple[Any, ...]:
    """Review's leading fields in order, as passing many by keyword is slow. Its own ones are None."""
    cells = dict(zip(_SHARED, json.loads(text), strict=True))
    cells |= {name: bool(cells[name]) for name in ("whole_trace", "revealed", "hints", "why_opened")}
    cells |= {name: as_tuples(json.loads(cells[name])) for name in _JSON_FIELDS}
    return tuple(map(cells.get, takewhile(lambda name: name != "metadata", REVIEW_FIELDS)))


@lru_cache(maxsize=4096)
def _root_cause(text: str) -> RootCause | None:
    return None if text == "null" else RootCause(**json.loads(text))


def _review(row: tuple[Any, ...]) -> Review:
    review = Review(*_shared(row[-1]), id=row[0])  # type: ignore[misc]
    _, review.trace, review.updated, review.completed, review.seconds, cause, metadata, _ = row
    review.root_cause = _root_cause(cause)
    if metadata != "{}":
        review.metadata = json.loads(metadata)
    return review


@lru_cache(maxsize=4096)
def _mark(kind: type[Mark], row: tuple[Any, ...]) -> tuple[str, Mark]:
    cells = zip(_MARK_COLUMNS[kind], row, strict=True)
    values: dict[str, Any] = {name: bool(value) if name in _MARK_FLAGS else value for name, value in cells}
    mark = kind(**values)
    return mark.key, mark


def _load(db: StudyFile, where: str, parameters: list[Any]) -> list[Review]:
    with db.snapshot():
        rows = db.rows(f"{_SELECT} WHERE {where} ORDER BY r.trace, r.annotator, r.role, r.round", parameters)
        # In order, so that each page of an index is read once.
        ids, marks = json.dumps(sorted([row[0] for row in rows])), {}
        for kind, table in _MARK_TABLES.items():
            # Most studies have no mark of most kinds.
            if rows and db.value(f"SELECT 1 FROM {table} LIMIT 1"):
                columns = ", ".join(f'm."{name}"' for name in ("review", *_MARK_COLUMNS[kind]))
                sql = f"SELECT {columns} FROM json_each(?) id CROSS JOIN {table} m ON m.review = id.value"
                marks[kind] = db.rows(sql, [ids])
    reviews = {review.id: review for review in map(_review, rows)}
    for kind, mark_rows in marks.items():
        for row in mark_rows:
            key, mark = _mark(kind, row[1:])  # type: ignore[arg-type]
            reviews[row[0]].marks[key] = mark
    return list(reviews.values())


def load_review(db: StudyFile, review_id: str) -> Review | None:
    return next(iter(_load(db, "r.id = ?", [review_id])), None)


def load_reviews(
    db: StudyFile,
    *,
    traces: Iterable[str] | None = None,
    annotator: str | None = None,
    status: Status | None = None,
    practice: bool = False,
) -> list[Review]:
    """Reviews, by trace and annotator, whether or not they count. Removed traces have none.

    Those of practice rounds come only if they are asked for.
    """
    conditions = ["EXISTS (SELECT 1 FROM live_traces WHERE id = r.trace)"] * (traces is None)
    conditions += [NOT_PRACTICE] * (not practice)
    parameters: list[Any] = []
    # The plus keeps SQLite from scanning an annotator's every review when the traces are named.
    hint = "" if traces is None else "+"
    for condition, value in (
        (
            "r.trace IN (SELECT t.id FROM json_each(?) named CROSS JOIN live_traces t ON t.id = named.value)",
            None if traces is None else json.dumps(list(traces)),
        ),
        (f"{hint}r.annotator = ?", annotator),
        (f"{hint}r.status = ?", status),
    ):
        if value is not None:
            conditions.append(condition)
            parameters.append(storable(value))
    return _load(db, " AND ".join(conditions), parameters)


def last_completed(db: StudyFile, annotator: str) -> Review | None:
    """The completed review that someone last worked on."""
    own = "annotator = ? AND status = 'complete' AND role = 'annotation'"
    latest = db.value(
        f"SELECT id FROM reviews WHERE {own} ORDER BY updated DESC LIMIT 1", [storable(annotator)]
    )
    return load_review(db, latest) if latest else None


def reviews_of_trace(db: StudyFile, trace: str) -> list[Review]:
    """Even if the trace is removed."""
    return _load(db, "r.trace = ?", [trace])


def find_review(
    db: StudyFile, trace: str, annotator: str, *, role: Role = "annotation", round: str = ""
) -> Review | None:
    where = "r.trace = ? AND r.annotator = ? AND r.role = ? AND r.round = ?"
    found = _load(db, where, [trace, current_name(db, storable(annotator)), role, round])
    return max(found, key=attrgetter("updated"), default=None)


def kinds_under(db: StudyFile, annotator: str) -> set[AnnotatorKind]:
    """What kinds of review go by a name. A person and a model never share one."""
    rows = db.rows("SELECT DISTINCT kind FROM reviews WHERE annotator = ?", [storable(annotator)])
    return {kind for (kind,) in rows}


def is_model(db: StudyFile, annotator: str) -> bool:
    sql = "SELECT kind FROM reviews WHERE annotator = ? LIMIT 1"
    return bool(db.value(sql, [storable(annotator)]) == "model")


def annotator_kinds(db: StudyFile, only: AnnotatorKind | None = None) -> dict[str, str]:
    """Everyone with a review, and whether they are a "human" or a "model"."""
    sql = "SELECT +annotator, min(kind) FROM v_reviews WHERE kind = ifnull(?, kind) GROUP BY 1 ORDER BY 1"
    return dict(db.rows(sql, [only]))


def no_such_annotator(name: str, known: Iterable[str]) -> DataError:
    return DataError(f"no annotator is called {name!r}; the study has: {', '.join(known) or 'none'}")


def judged_but_unmeasured(db: StudyFile) -> set[str]:
    """The traces on whose success some review has a view, and of which no run has an outcome."""
    rows = db.rows(
        "SELECT t.id FROM reviews r CROSS JOIN live_traces t ON t.id = r.trace"
        " WHERE r.success IS NOT NULL AND t.success IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM live_runs WHERE trace = t.id AND success IS NOT NULL)"
    )
    return {trace for (trace,) in rows}


def adjudicated_traces(db: StudyFile) -> set[str]:
    return {trace for (trace,) in db.rows("SELECT trace FROM reviews WHERE role = 'adjudication'")}


def count_reviews(db: StudyFile, traces: Iterable[str]) -> int:
    sql = "SELECT count(*) FROM reviews WHERE trace IN (SELECT value FROM json_each(?))"
    return int(db.value(sql, [json.dumps(list(traces))]))


def review_ids_of(db: StudyFile, annotator: str) -> list[str]:
    """Those of removed traces too."""
    return [one for (one,) in db.rows("SELECT id FROM reviews WHERE annotator = ?", [storable(annotator)])]


def first_completed_after(db: StudyFile, clock: int, *, but_in: Iterable[str]) -> int:
    """How many traces had their first completed review by a person after a time, some rounds apart."""
    sql = """
        SELECT count(*) FROM (
            SELECT min(completed) AS first FROM reviews r JOIN live_traces t ON t.id = r.trace
            WHERE kind = 'human' AND role = 'annotation' AND status = 'complete' AND source IS NULL
                AND round NOT IN (SELECT value FROM json_each(?))
            GROUP BY trace)
        WHERE first > ?"""
    return int(db.value(sql, [json.dumps(list(but_in)), clock]))
