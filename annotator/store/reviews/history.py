"""Adding to history, which is the only way a review or a setting changes."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from annotator.model.identity import stable_id
from annotator.model.reviews.history import (
    IMPORT,
    REMOVE_IMPORT,
    RESTORE_IMPORT,
    SETTINGS,
    Changes,
    HistoryRecord,
    advance,
    difference,
    replay,
)
from annotator.model.reviews.rebasing import rebased
from annotator.model.reviews.review import Review
from annotator.model.text import storable, to_json
from annotator.store.database import Database
from annotator.store.reviews.names import load_renames
from annotator.store.reviews.rebuilding import follow_settings, rebuild_reviews
from annotator.store.reviews.rebuilding import load_history as load_history
from annotator.store.reviews.reviews import find_review, load_review, save_review


def _insert(connection: sqlite3.Connection, record: HistoryRecord) -> bool:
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


def append_records(db: Database, records: Iterable[HistoryRecord]) -> None:
    """Add new acts on reviews, all or none. Each takes effect after whatever its review already holds."""
    by_review = defaultdict(list)
    for record in records:
        by_review[record.subject].append(record)
    with db.write() as connection:
        renamed = {name for pair in load_renames(db).items() for name in pair}
        for review_id, acts in by_review.items():
            review = load_review(db, review_id) or replay(load_history(db, review_id))
            review = review or Review("", "", id=review_id)
            for record in acts:
                record.clock = max(record.clock, review.updated + 1)
                fitted = rebased(record, review) if review.trace else record
                if _insert(connection, fitted):
                    advance(review, fitted)
            if review.annotator in renamed or acts[-1].action == REMOVE_IMPORT:
                rebuild_reviews(db, [review_id])
            else:
                save_review(connection, review)


def adopt_records(db: Database, records: Iterable[HistoryRecord]) -> None:
    """Add records from another study with their clocks as they are, and replay whatever gained any."""
    with db.write() as connection:
        new = [record for record in records if _insert(connection, record)]
        if keys := {key for record in new if record.subject == SETTINGS for key in record.changes}:
            rebuild_settings(db, keys)
        rebuild_reviews(db, sorted({record.subject for record in new} - {SETTINGS}))


def put_review(db: Database, review: Review, *, actor: str, action: str) -> bool:
    """Make an annotator's stored review equal this one; what it replaces stays in history. False if it is."""
    with db.write():
        old = find_review(db, review.trace, review.annotator, role=review.role, round=review.round)
        changes = difference(old, replace(review, annotator=old.annotator) if old else review)
        if old and old.revealed:
            changes.pop("revealed", None)
        if changes:
            append_records(db, [HistoryRecord((old or review).id, actor, action, changes)])
    return bool(changes)


def add_published_review(db: Database, review: Review) -> bool:
    """Add a review that came with its data, unless it is there. Its record is the same in every study."""
    with db.write():
        last = db.value(
            "SELECT action FROM history WHERE subject = ? ORDER BY clock DESC, id DESC", [review.id]
        )
        if last not in (None, REMOVE_IMPORT):
            return False
        changes = difference(None, review)
        if last:
            append_records(db, [HistoryRecord(review.id, review.annotator, RESTORE_IMPORT, changes)])
            return True
        record_id = stable_id(review.id, changes)
        append_records(db, [HistoryRecord(review.id, review.annotator, IMPORT, changes, record_id, clock=1)])
    return True


def holds_record(db: Database, record: HistoryRecord) -> bool:
    return bool(db.value("SELECT 1 FROM history WHERE id = ?", [record.id]))


def history_subjects(db: Database) -> list[str]:
    """The ids of all reviews, those out of sight included."""
    rows = db.rows("SELECT DISTINCT subject FROM history WHERE subject != ? ORDER BY 1", [SETTINGS])
    return [subject for (subject,) in rows]


def change_settings(db: Database, changes: Changes, *, actor: str, action: str) -> None:
    """Set keys that concern the whole study. None removes a key."""
    with db.write() as connection:
        record = HistoryRecord(SETTINGS, actor, action, changes)
        last = db.value("SELECT max(clock) FROM history WHERE subject = ?", [SETTINGS]) or 0
        record.clock = max(record.clock, last + 1)
        _insert(connection, record)
        _store_settings(db, changes)


def replay_settings(db: Database) -> Changes:
    """What history last set each key to."""
    return {key: value for record in load_history(db, SETTINGS) for key, value in record.changes.items()}


def rebuild_settings(db: Database, keys: Iterable[str]) -> None:
    with db.write():
        replayed = replay_settings(db)
        _store_settings(db, {key: replayed.get(key) for key in sorted(keys)})


def _store_settings(db: Database, changes: Changes) -> None:
    with db.write() as connection:
        renames = load_renames(db)
        for key, value in changes.items():
            connection.execute("DELETE FROM settings WHERE key = ?", [key])
            if value is not None:
                connection.execute("INSERT INTO settings VALUES (?, ?)", [key, to_json(value)])
        follow_settings(db, changes, renames)


def settings_under(db: Database, prefix: str) -> dict[str, Any]:
    """The settings whose keys start with a prefix, by the rest of their keys."""
    rows = db.rows("SELECT key, value FROM settings WHERE instr(key, ?) = 1 ORDER BY key", [prefix])
    return {key.removeprefix(prefix): json.loads(value) for key, value in rows}


def setting(db: Database, key: str) -> Any:
    return json.loads(db.value("SELECT value FROM settings WHERE key = ?", [key]) or "null")
