"""Working out again what follows from history: reviews, whose they are, and what is removed.

A review that was removed, or that gave way to another when two names became one, has history but no row.
So every query of the tables leaves it out without having to know why.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from annotator.model.reviews.history import REMOVE_IMPORT, SETTINGS, Changes, HistoryRecord, replay
from annotator.model.reviews.review import Review
from annotator.store.file.study_file import StudyFile
from annotator.store.made_modes import MADE_MODE, store_grown_versions
from annotator.store.records import load_history
from annotator.store.reviews.names import RENAMED, load_renames, names_of
from annotator.store.reviews.reviews import drop_review, save_review
from annotator.store.settings import change_settings, replay_settings, store_settings
from annotator.store.traces.runs import REMOVED_RUN, flag_removed


def _reviews_with(db: StudyFile, field: str, values: Iterable[str]) -> list[str]:
    rows = db.rows(
        "SELECT DISTINCT subject FROM history WHERE subject != ?"
        " AND json_extract(changes, ?) IN (SELECT value FROM json_each(?)) ORDER BY 1",
        [SETTINGS, f"$.{field}", json.dumps(list(values))],
    )
    return [subject for (subject,) in rows]


def reviews_typed_as(db: StudyFile, names: Iterable[str]) -> list[str]:
    """The ids of the reviews that were begun under some names, removed or not."""
    return _reviews_with(db, "annotator", names)


def reviews_begun_on(db: StudyFile, trace: str) -> list[str]:
    return _reviews_with(db, "trace", [trace])


def _standing(records: list[HistoryRecord]) -> tuple[bool, int, str]:
    # Editing the review that counts can only raise this, so it never gives way in the middle of work.
    completed = any(record.changes.get("status") == "complete" for record in records)
    return completed, records[-1].clock, records[-1].subject


def counting_history(histories: Iterable[list[HistoryRecord]]) -> list[HistoryRecord]:
    """Of one person's reviews of a trace under several names, a completed one counts, else the later."""
    live = [records for records in histories if records and records[-1].action != REMOVE_IMPORT]
    return max(live, key=_standing, default=[])


def counting_review(
    db: StudyFile, review_id: str, renames: dict[str, str]
) -> tuple[Review | None, list[str]]:
    """Of a review and its rivals under other names, the one that counts; and the ids of them all."""
    histories = {review_id: load_history(db, review_id)}
    if not (review := replay(histories[review_id])):
        return None, []
    name, *former = names_of(review.annotator, renames)
    for alias in [name, *former] if former else []:
        rival = Review(review.trace, alias, role=review.role, round=review.round).id
        histories[rival] = load_history(db, rival)
    counting = replay(counting_history(histories.values()))
    return counting and replace(counting, annotator=name), list(histories)


def rebuild_reviews(db: StudyFile, review_ids: Iterable[str]) -> None:
    with db.write() as connection:
        renames = load_renames(db)
        for review_id in review_ids:
            counting, rivals = counting_review(db, review_id, renames)
            for rival in rivals:
                drop_review(connection, rival)
            if counting:
                save_review(connection, counting)


def save_later_bookmarks(db: StudyFile, rows: list[Any]) -> None:
    """Keep whole bookmark rows, under current names, where they are later than those held."""
    with db.write() as connection:
        renames = load_renames(db)
        connection.executemany(
            "INSERT INTO bookmarks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (annotator, trace) DO UPDATE"
            " SET step = excluded.step, seen = excluded.seen, seconds = excluded.seconds,"
            " clock = excluded.clock WHERE (excluded.clock, excluded.step) > (clock, step)",
            [(renames.get(name, name), *rest) for name, *rest in rows],
        )


def _follow_renames(db: StudyFile, former: dict[str, str]) -> None:
    with db.write() as connection:
        renames = load_renames(db)
        names = {name for mapping in (former, renames) for pair in mapping.items() for name in pair}
        rebuild_reviews(db, reviews_typed_as(db, names))
        for old in renames:
            save_later_bookmarks(db, db.rows("SELECT * FROM bookmarks WHERE annotator = ?", [old]))
            connection.execute("DELETE FROM bookmarks WHERE annotator = ?", [old])


def change_names(db: StudyFile, changes: Changes, *, actor: str, action: str) -> None:
    """Set what names now mean, and move their reviews and bookmarks."""
    with db.write():
        former = load_renames(db)
        change_settings(db, changes, actor=actor, action=action)
        _follow_renames(db, former)


def rebuild_settings(db: StudyFile, keys: Iterable[str]) -> None:
    """Work some settings out again from history, with the tables that follow from them."""
    keys = sorted(keys)
    with db.write():
        former, replayed = load_renames(db), replay_settings(db)
        store_settings(db, {key: replayed.get(key) for key in keys})
        flag_removed(db, [key.removeprefix(REMOVED_RUN) for key in keys if key.startswith(REMOVED_RUN)])
        if any(key.startswith(MADE_MODE) for key in keys):
            store_grown_versions(db)
        if any(key.startswith(RENAMED) for key in keys):
            _follow_renames(db, former)
