"""Storing and loading whole traces."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from json.encoder import encode_basestring
from operator import attrgetter
from typing import Any, NamedTuple

from annotator.model.errors import DataError
from annotator.model.text import storable, to_json
from annotator.model.traces.trace import Part, RecordedIntervention, Step, Trace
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
_INSERT_TRACE = (
    f"INSERT INTO traces ({', '.join(_FIELDS)}, steps) VALUES ({'?, ' * len(_FIELDS)}?)"
    " ON CONFLICT (id) DO NOTHING"
)
# sqlite3 binds None several times slower than a number, and most of a step's columns are null.
_NULL = -1
_INSERT_STEP = "INSERT INTO steps VALUES (?, ?, ?, ?, {0}, {0}, {0}, {0}, {0}, {0}, ?)".format(
    f"nullif(?, {_NULL})"
)
_JSON_FLAGS = {None: "null", True: "true", False: "false"}


def flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


def storable_row(row: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(storable(value) if isinstance(value, str) else value for value in row)


def insert_row(connection: sqlite3.Connection, sql: str, row: tuple[Any, ...]) -> sqlite3.Cursor:
    """Insert a row whose texts may, rarely, hold lone surrogates."""
    try:
        return connection.execute(sql, row)
    except UnicodeEncodeError:
        return connection.execute(sql, storable_row(row))


def _cut(part: Part) -> str:
    """A part without its text, as JSON. Setting up an encoder would cost more than the rest of its row."""
    name = "null" if part.name is None else encode_basestring(part.name)
    call_id = "null" if part.call_id is None else encode_basestring(part.call_id)
    return f'["{part.type}",{len(part.text)},{name},{call_id},{_JSON_FLAGS[part.is_error]}]'


def _step_row(number: int, step: Step) -> list[Any]:
    # The text is stored once, unescaped so that it can be searched; `parts` only says how to cut it.
    layout: str | int
    if len(step.parts) == 1:
        [part] = step.parts
        plain = part.type == "text" and part.name is None and part.call_id is None and part.is_error is None
        layout, content = _NULL if plain else f"[{_cut(part)}]", part.text
    else:
        layout = f"[{','.join(map(_cut, step.parts))}]"
        content = "\n".join([part.text for part in step.parts])
    return [
        _NULL,  # The trace's position, once it has one.
        number,
        step.agent,
        step.kind,
        to_json(step.to) if step.to else _NULL,
        _NULL if step.parent is None else step.parent,
        _NULL if step.locator is None else step.locator,
        to_json(asdict(step.intervention)) if step.intervention else _NULL,
        layout,
        to_json(step.metadata) if step.metadata else _NULL,
        content,
    ]


class TraceRows(NamedTuple):
    """A trace made ready to store, which can be done before taking the write lock."""

    fields: tuple[Any, ...]
    task: str | None
    metadata: str
    steps: list[list[Any]]

    @property
    def characters(self) -> int:
        return len(self.metadata) + sum([len(row[-1]) for row in self.steps])


def trace_rows(trace: Trace) -> TraceRows:
    steps = list(map(_step_row, range(len(trace.steps)), trace.steps))
    return TraceRows((*_field_values(trace), len(steps)), trace.task, to_json(trace.metadata), steps)


def _insert_steps(connection: sqlite3.Connection, position: int, rows: list[list[Any]]) -> None:
    for row in rows:
        row[0] = position
    try:
        connection.executemany(_INSERT_STEP, rows)
    except UnicodeEncodeError:
        # Not INSERT OR REPLACE, for which SQLite would journal the pages of every row.
        connection.execute("DELETE FROM steps WHERE position = ?", [position])
        connection.executemany(_INSERT_STEP, map(storable_row, rows))


def add_trace_rows(db: StudyFile, rows: TraceRows) -> bool:
    with db.write() as connection:
        cursor = insert_row(connection, _INSERT_TRACE, rows.fields)
        if not cursor.rowcount or cursor.lastrowid is None:
            restoring = "UPDATE traces SET removed = 0 WHERE id = ? AND removed"
            return connection.execute(restoring, rows.fields[:1]).rowcount > 0
        texts = (cursor.lastrowid, rows.task, rows.metadata)
        insert_row(connection, "INSERT INTO trace_texts VALUES (?, ?, ?)", texts)
        _insert_steps(connection, cursor.lastrowid, rows.steps)
    return True


def add_trace(db: StudyFile, trace: Trace) -> bool:
    """Store a trace that has its id. False if the study already has it in sight."""
    return add_trace_rows(db, trace_rows(trace))


def _cut_parts(layout: str, content: str) -> list[Part]:
    parts, start = [], 0
    for part_type, length, name, call_id, is_error in json.loads(layout):
        parts.append(Part(part_type, content[start : start + length], name, call_id, is_error))
        start += length + 1
    return parts


def step_from(row: tuple[Any, ...]) -> Step:
    agent, kind, recipients, parent, locator, intervention, layout, metadata, content = row
    return Step(
        agent,
        _cut_parts(layout, content) if layout else [Part("text", content)],
        kind,
        tuple(json.loads(recipients)) if recipients else (),
        parent,
        locator,
        RecordedIntervention(**json.loads(intervention)) if intervention else None,
        json.loads(metadata) if metadata else {},
    )


def step_rows(db: StudyFile, position: int) -> list[tuple[Any, ...]]:
    """The steps of the trace at a position, for `step_from`."""
    return db.rows(
        "SELECT agent, kind, recipients, parent, locator, intervention, parts, metadata, content"
        " FROM steps WHERE position = ? ORDER BY step",
        [position],
    )


def load_trace(db: StudyFile, trace_id: str, steps: list[Step] | None = None) -> Trace:
    """A stored trace. Its steps are read too, unless they are given."""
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
