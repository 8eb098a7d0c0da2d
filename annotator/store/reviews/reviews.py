"""The current state of reviews. These tables are derived from history; only `store.history` writes them."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any

from annotator.model.errors import DataError
from annotator.model.reviews.history import REVIEW_FIELDS, value_of
from annotator.model.reviews.review import (
    AnnotatorKind,
    Intervention,
    Label,
    Mark,
    Note,
    Review,
    Role,
    RootCause,
    Ruling,
    Status,
)
from annotator.model.text import storable, to_json
from annotator.store.file.study_file import StudyFile
from annotator.store.reviews.names import current_name
from annotator.store.traces.traces import storable_row

_JSON_FIELDS = frozenset({"taxonomies", "unsure", "seen", "covered", "root_cause", "metadata"})
_FLAG_FIELDS = frozenset({"whole_trace", "revealed", "hints"})
# Many reviews are alike in the fields between `trace` and `seconds`, so those are read as one text and
# decoded once. The columns are in the order of Review's fields.
_SHARED_FIELDS = REVIEW_FIELDS[1 : REVIEW_FIELDS.index("seconds")]
_OWN = "id, updated, completed"
_COLUMNS = f"trace, json_array({', '.join(_SHARED_FIELDS)}), seconds, root_cause, metadata, {_OWN}"
_MARK_TABLES: dict[type[Mark], str] = {
    Label: "labels",
    Intervention: "interventions",
    Note: "notes",
    Ruling: "decisions",
}
# The plus makes SQLite read the table straight through and sort, instead of hopping about by an index.
_ORDER = "+r.trace, r.annotator, r.role, r.round, r.id"
_MARK_COLUMNS = {kind: [item.name for item in fields(kind)] for kind in _MARK_TABLES}


def drop_review(connection: sqlite3.Connection, review_id: str) -> None:
    for table in _MARK_TABLES.values():
        connection.execute(f"DELETE FROM {table} WHERE review = ?", [review_id])
    connection.execute("DELETE FROM reviews WHERE id = ?", [review_id])


def save_review(connection: sqlite3.Connection, review: Review) -> None:
    values = [
        to_json(value_of(review, name)) if name in _JSON_FIELDS else getattr(review, name)
        for name in REVIEW_FIELDS
    ]
    drop_review(connection, review.id)
    connection.execute(
        f"INSERT INTO reviews ({_OWN}, {', '.join(REVIEW_FIELDS)}) VALUES (?, ?, ?{', ?' * len(values)})",
        storable_row((review.id, review.updated, review.completed, *values)),
    )
    for kind, table in _MARK_TABLES.items():
        columns = _MARK_COLUMNS[kind]
        row_of = attrgetter(*columns)
        connection.executemany(
            f"INSERT INTO {table} (review, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})",
            [
                storable_row((review.id, *row_of(mark)))
                for mark in review.marks.values()
                if type(mark) is kind
            ],
        )


@lru_cache(maxsize=4096)
def _shared(text: str) -> tuple[Any, ...]:
    values: list[Any] = []
    for name, value in zip(_SHARED_FIELDS, json.loads(text), strict=True):
        if name in _JSON_FIELDS:
            values.append(
                tuple(tuple(item) if isinstance(item, list) else item for item in json.loads(value))
            )
        else:
            values.append(bool(value) if name in _FLAG_FIELDS else value)
    return tuple(values)


def _review(row: tuple[Any, ...]) -> Review:
    trace, shared, seconds, cause, metadata, *own = row
    root_cause = None if cause == "null" else _root_cause(cause)
    details = {} if metadata == "{}" else json.loads(metadata)
    values: tuple[Any, ...] = (trace, *_shared(shared), seconds, root_cause, details, {}, *own)
    return Review(*values)


@lru_cache(maxsize=4096)
def _root_cause(text: str) -> RootCause:
    return RootCause(**json.loads(text))


def _mark(kind: type[Mark], values: tuple[Any, ...]) -> Mark:
    if kind is Intervention:
        step, mechanism, outcome, proposed, note = values
        return Intervention(step, mechanism, outcome, bool(proposed), note)
    if kind is Ruling:
        step, question, mode, settled, side, reason, guideline = values
        return Ruling(step, question, mode, bool(settled), side, reason, bool(guideline))
    return kind(*values)


def _load(db: StudyFile, where: str, parameters: list[Any], *, most: bool = False) -> list[Review]:
    """If `most` of the reviews are wanted, reading every mark is quicker than looking up each one's."""
    with db.snapshot():
        rows = db.rows(f"SELECT {_COLUMNS} FROM reviews r WHERE {where} ORDER BY {_ORDER}", parameters)
        marks = {}
        for kind, table in _MARK_TABLES.items() if rows else ():
            select = f"SELECT m.review, {', '.join('m.' + name for name in _MARK_COLUMNS[kind])}"
            joined = f"{select} FROM reviews r JOIN {table} m ON m.review = r.id WHERE {where}"
            marks[kind] = db.rows(f"{select} FROM {table} m") if most else db.rows(joined, parameters)
    reviews = {review.id: review for review in map(_review, rows)}
    for kind, mark_rows in marks.items():
        # Marks cannot change, so equal ones are made once and shared.
        made: dict[tuple[Any, ...], tuple[str, Mark]] = {}
        for row in mark_rows:
            if review := reviews.get(row[0]):
                if not (keyed := made.get(values := row[1:])):
                    mark = _mark(kind, values)
                    keyed = made[values] = mark.key, mark
                review.marks[keyed[0]] = keyed[1]
    return list(reviews.values())


def load_review(db: StudyFile, review_id: str) -> Review | None:
    return next(iter(_load(db, "r.id = ?", [review_id])), None)


def load_reviews(
    db: StudyFile,
    *,
    traces: Iterable[str] | None = None,
    annotator: str | None = None,
    status: Status | None = None,
) -> list[Review]:
    """Reviews with their marks, by trace and annotator. Those of removed traces are left out."""
    if traces is None and annotator is None and status is None:
        return _load(db, "r.trace NOT IN (SELECT id FROM traces WHERE removed)", [], most=True)
    conditions = ["NOT (SELECT removed FROM traces WHERE id = r.trace)"]
    parameters: list[Any] = []
    # The plus keeps SQLite from scanning an annotator's every review when the traces are named.
    hint = "" if traces is None else "+"
    for condition, value in (
        ("r.trace IN (SELECT value FROM json_each(?))", None if traces is None else json.dumps(list(traces))),
        (f"{hint}r.annotator = ?", annotator),
        (f"{hint}r.status = ?", status),
    ):
        if value is not None:
            conditions.append(condition)
            parameters.append(storable(value))
    return _load(db, " AND ".join(conditions), parameters)


def find_review(
    db: StudyFile, trace: str, annotator: str, *, role: Role = "annotation", round: str = ""
) -> Review | None:
    where = "r.trace = ? AND r.annotator = ? AND r.role = ? AND r.round = ?"
    found = _load(db, where, [trace, current_name(db, storable(annotator)), role, round])
    return max(found, key=attrgetter("updated"), default=None)


def reviewed_traces(db: StudyFile) -> list[str]:
    """The ids of the traces that have any review, in order."""
    sql = "SELECT id FROM traces t WHERE NOT removed AND EXISTS (SELECT 1 FROM reviews WHERE trace = t.id)"
    return [trace for (trace,) in db.rows(f"{sql} ORDER BY id")]


def kinds_under(db: StudyFile, annotator: str) -> set[AnnotatorKind]:
    """What kinds of review go by a name. A person and a model never share one."""
    rows = db.rows("SELECT DISTINCT kind FROM reviews WHERE annotator = ?", [storable(annotator)])
    return {kind for (kind,) in rows}


def is_model(db: StudyFile, annotator: str) -> bool:
    return bool(
        db.value("SELECT kind = 'model' FROM reviews WHERE annotator = ? LIMIT 1", [storable(annotator)])
    )


def annotator_kinds(db: StudyFile) -> dict[str, str]:
    """Everyone with a review, and whether they are a "human" or a "model"."""
    return dict(db.rows("SELECT annotator, min(kind) FROM v_reviews GROUP BY 1 ORDER BY 1"))


def no_such_annotator(name: str, known: Iterable[str]) -> DataError:
    return DataError(f"no annotator is called {name!r}; the study has: {', '.join(known) or 'none'}")
