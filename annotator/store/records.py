"""The table of history, which only grows."""

import json
import sqlite3
from typing import Any

from annotator.model.grouping import grouped
from annotator.model.reviews.history import SETTINGS, HistoryRecord
from annotator.model.text import storable, to_json
from annotator.store.file.study_file import StudyFile

RECORD_COLUMNS = "subject, actor, action, changes, id, clock"


def record_from(row: tuple[Any, ...]) -> HistoryRecord:
    subject, actor, action, changes, record_id, clock = row
    return HistoryRecord(subject, actor, action, dict(json.loads(changes)), record_id, clock)


def load_history(db: StudyFile, subject: str) -> list[HistoryRecord]:
    sql = f"SELECT {RECORD_COLUMNS} FROM history WHERE subject = ? ORDER BY clock, id"
    return [record_from(row) for row in db.rows(sql, [subject])]


def insert_record(connection: sqlite3.Connection, record: HistoryRecord) -> bool:
    cursor = connection.execute(
        "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
        (
            record.id,
            record.subject,
            record.clock,
            storable(record.actor),
            record.action,
            to_json(record.changes),
        ),
    )
    return cursor.rowcount > 0


def holds_record(db: StudyFile, record: HistoryRecord) -> bool:
    return bool(db.value("SELECT 1 FROM history WHERE id = ?", [record.id]))


def history_subjects(db: StudyFile) -> list[str]:
    """The ids of all reviews, removed ones included."""
    rows = db.rows("SELECT DISTINCT subject FROM history WHERE subject != ? ORDER BY 1", [SETTINGS])
    return [subject for (subject,) in rows]


def read_histories(db: StudyFile) -> dict[str, list[HistoryRecord]]:
    """Every record by subject, in order."""
    rows = db.rows(f"SELECT {RECORD_COLUMNS} FROM history ORDER BY subject, clock, id")
    return grouped((row[0], record_from(row)) for row in rows)
