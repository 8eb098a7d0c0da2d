"""Facts about the whole study. Each is what its history last set it to."""

import json
from typing import Any

from annotator.model.reviews.history import SETTINGS, Changes, HistoryRecord
from annotator.model.text import to_json
from annotator.store.file.study_file import StudyFile
from annotator.store.records import insert_record, load_history

ROUND = "round "
#: SQL: the review `r` is in no practice round.
NOT_PRACTICE = f"""r.round NOT IN (SELECT substr(key, {len(ROUND) + 1}) FROM settings
    WHERE key GLOB '{ROUND}*' AND json_extract(value, '$.practice'))"""


def change_settings(db: StudyFile, changes: Changes, *, actor: str, action: str) -> None:
    """None removes a key. Whoever owns a key brings any table that follows from it into line."""
    with db.write() as connection:
        record = HistoryRecord(SETTINGS, actor, action, changes)
        last = db.value("SELECT max(clock) FROM history WHERE subject = ?", [SETTINGS]) or 0
        record.clock = max(record.clock, last + 1)
        insert_record(connection, record)
        store_settings(db, changes)


def store_settings(db: StudyFile, changes: Changes) -> None:
    with db.write() as connection:
        # In order, since a table's worth of random keys would touch pages all over the index.
        keys = sorted(changes)
        connection.executemany("DELETE FROM settings WHERE key = ?", zip(keys))
        rows = ((key, to_json(changes[key])) for key in keys if changes[key] is not None)
        connection.executemany("INSERT INTO settings VALUES (?, ?)", rows)


def replay_settings(db: StudyFile) -> Changes:
    """What history last set each key to."""
    return {key: value for record in load_history(db, SETTINGS) for key, value in record.changes.items()}


def settings_under(db: StudyFile, prefix: str) -> dict[str, Any]:
    """The settings whose keys start with a prefix, by the rest of their keys."""
    rows = db.rows(
        "SELECT key, value FROM settings WHERE key >= ? AND key < ? ORDER BY key",
        [prefix, prefix + "\U0010ffff"],
    )
    return {key.removeprefix(prefix): json.loads(value) for key, value in rows}


def setting(db: StudyFile, key: str) -> Any:
    return json.loads(db.value("SELECT value FROM settings WHERE key = ?", [key]) or "null")
