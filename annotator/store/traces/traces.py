"""Storing and loading whole traces."""

import json
import math
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, replace
from operator import attrgetter
from typing import Any, NamedTuple

import pydantic_core

from annotator.model.errors import DataError
from annotator.model.text import storable, to_json
from annotator.model.traces.trace import Part, RecordedIntervention, Step, Trace
from annotator.store.file.schema import RUN_FACTS
from annotator.store.file.study_file import StudyFile

_FIELDS = (
    "id",
    "name",
    "source_id",
    "task_id",
    "repeat",
    "success",
    "no_answer",
    "system",
    "model",
    "format",
)
_field_values = attrgetter(*_FIELDS)
_facts_of = attrgetter("type", "name", "call_id", "is_error")
_STEP_COLUMNS = "agent, kind, recipients, parent, locator, intervention, parts, metadata, content"
_SELECT_STEPS = f"SELECT {_STEP_COLUMNS} FROM steps"
_INSERT_STEP = f"INSERT INTO steps (position, step, {_STEP_COLUMNS}) VALUES (?{', ?' * 10})"
_INSERT_TRACE = (
    f"INSERT INTO traces ({', '.join(_FIELDS)}, steps) VALUES ({'?, ' * len(_FIELDS)}?)"
    " ON CONFLICT (id) DO NOTHING"
)
# SQLite stores NaN as null. Python binds None and bools many times more slowly, as it looks for an adapter.
_NULL = math.nan
_BOUND = {None: _NULL, False: 0, True: 1}


def flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


def bound(values: Sequence[Any]) -> tuple[Any, ...]:
    """Texts, whole numbers, flags and nulls, in the form that is quickest to insert."""
    return tuple(map(_BOUND.get, values, values))


def storable_row(row: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(storable(value) if isinstance(value, str) else value for value in row)


def insert_row(connection: sqlite3.Connection, sql: str, row: tuple[Any, ...]) -> sqlite3.Cursor:
    """Insert a row whose texts may, rarely, hold lone surrogates."""
    try:
        return connection.execute(sql, row)
    except UnicodeEncodeError:
        return connection.execute(sql, storable_row(row))


def _layout(parts: list[Part]) -> str | float:
    """How to cut a step's text into its parts. One plain text needs no cutting."""
    if len(parts) == 1 and _facts_of(parts[0]) == ("text", None, None, None):
        return _NULL
    layout = [(part.type, len(part.text), part.name, part.call_id, part.is_error) for part in parts]
    try:
        # The standard encoder's cost for each call came to a tenth of an import.
        return pydantic_core.to_json(layout).decode()
    except ValueError:  # A lone surrogate.
        return to_json(layout)


def _step_row(step: Step) -> tuple[Any, ...]:
    return (
        step.agent,
        step.kind,
        to_json(step.to) if step.to else _NULL,
        _NULL if step.parent is None else step.parent,
        _NULL if step.locator is None else step.locator,
        to_json(asdict(step.intervention)) if step.intervention else _NULL,
        _layout(step.parts),
        to_json(step.metadata) if step.metadata else _NULL,
        # The text is stored once, unescaped so that it can be searched.
        "\n".join([part.text for part in step.parts]),
    )


class TraceRows(NamedTuple):
    """A trace made ready to store, which can be done before taking the write lock."""

    fields: tuple[Any, ...]
    task: str | None
    metadata: str
    steps: list[tuple[Any, ...]]

    @property
    def characters(self) -> int:
        return len(self.metadata) + sum([len(step[-1]) for step in self.steps])


def trace_rows(trace: Trace) -> TraceRows:
    steps = list(map(_step_row, trace.steps))
    return TraceRows(bound(_field_values(trace)), trace.task, to_json(trace.metadata), steps)


def _insert_steps(connection: sqlite3.Connection, position: int, steps: list[tuple[Any, ...]]) -> None:
    rows = [(position, number, *step) for number, step in enumerate(steps)]
    try:
        connection.executemany(_INSERT_STEP, rows)
    except UnicodeEncodeError:
        # Not INSERT OR REPLACE, for which SQLite would journal the pages of every row.
        connection.execute("DELETE FROM steps WHERE position = ?", [position])
        connection.executemany(_INSERT_STEP, map(storable_row, rows))


def add_trace_rows(db: StudyFile, rows: TraceRows) -> bool:
    with db.write() as connection:
        cursor = insert_row(connection, _INSERT_TRACE, (*rows.fields, len(rows.steps)))
        if not cursor.rowcount or cursor.lastrowid is None:
            restoring = "UPDATE traces SET removed = 0 WHERE id = ? AND removed"
            return connection.execute(restoring, rows.fields[:1]).rowcount > 0
        texts = (cursor.lastrowid, rows.task, rows.metadata)
        insert_row(connection, "INSERT INTO trace_texts VALUES (?, ?, ?)", texts)
        _insert_steps(connection, cursor.lastrowid, rows.steps)
    return True


def add_trace(db: StudyFile, trace: Trace) -> bool:
    """Store a trace that has its id. False if the study already has it, not removed."""
    return add_trace_rows(db, trace_rows(trace))


def cut_parts(layout: str | None, content: str) -> list[Part]:
    if not layout:
        return [Part("text", content)]
    parts, start = [], 0
    for part_type, length, name, call_id, is_error in json.loads(layout):
        parts.append(Part(part_type, content[start : start + length], name, call_id, is_error))
        start += length + 1
    return parts


def step_from(row: tuple[Any, ...]) -> Step:
    agent, kind, recipients, parent, locator, intervention, layout, metadata, content = row
    return Step(
        agent,
        cut_parts(layout, content),
        kind,
        tuple(json.loads(recipients)) if recipients else (),
        parent,
        locator,
        RecordedIntervention(**json.loads(intervention)) if intervention else None,
        json.loads(metadata) if metadata else {},
    )


def step_rows(db: StudyFile, position: int) -> list[tuple[Any, ...]]:
    """The steps of the trace at a position, for `step_from`."""
    return db.rows(f"{_SELECT_STEPS} WHERE position = ? ORDER BY step", [position])


def load_step(db: StudyFile, trace_id: str, number: int) -> Step:
    where = "position = (SELECT position FROM traces WHERE id = ?) AND step = ?"
    return step_from(db.rows(f"{_SELECT_STEPS} WHERE {where}", [trace_id, number])[0])


def load_trace(db: StudyFile, trace_id: str, steps: list[Step] | None = None) -> Trace:
    """A stored trace as its source gave it. Its steps are read too, unless they are given."""
    found = db.rows(
        f"SELECT position, task, metadata, {', '.join(_FIELDS)}"
        " FROM traces JOIN trace_texts USING (position) WHERE id = ?",
        [trace_id],
    )
    if not found:
        raise DataError(f"{db.path}: no trace has the id {trace_id!r}")
    position, task, metadata, *values = found[0]
    fields = dict(zip(_FIELDS, values, strict=True))
    fields.update(success=flag(fields["success"]), no_answer=flag(fields["no_answer"]))
    steps = list(map(step_from, step_rows(db, position))) if steps is None else steps
    return Trace(steps, task=task, metadata=json.loads(metadata), **fields)


def attached_to(db: StudyFile, trace: Trace) -> dict[str, Any]:
    """The fields of a stored trace that its runs say otherwise, and as `metadata` their columns."""
    names = (*RUN_FACTS, "system", "model")
    found = db.rows(f"SELECT columns, {', '.join(names)} FROM live_traces WHERE id = ?", [trace.id])
    if not found:
        return {}
    columns, *values = found[0]
    fields = dict(zip(names, values, strict=True))
    fields.update(success=flag(fields["success"]), no_answer=flag(fields["no_answer"]))
    changed = {name: value for name, value in fields.items() if value != getattr(trace, name)}
    return changed | ({"metadata": json.loads(columns)} if columns else {})


def load_live_trace(db: StudyFile, trace_id: str, steps: list[Step] | None = None) -> Trace:
    """A trace with what was attached to its runs, to show or export. Its id is no hash of this."""
    trace = load_trace(db, trace_id, steps)
    attached = attached_to(db, trace)
    return replace(trace, **attached | {"metadata": trace.metadata | attached.get("metadata", {})})
