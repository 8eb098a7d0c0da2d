"""Adding to history, which is the only way that a review changes.

A new record's clock is raised past the last one of its review, so an edit follows what its author saw, even
on a machine whose clock is wrong.
"""

from collections.abc import Iterable
from dataclasses import replace

from annotator.model.grouping import grouped
from annotator.model.identity import stable_id
from annotator.model.reviews.history import (
    IMPORT,
    REMOVE_IMPORT,
    RESTORE_IMPORT,
    SETTINGS,
    TAKEN_BACK,
    HistoryRecord,
    advance,
    difference,
    replay,
)
from annotator.model.reviews.rebasing import rebased
from annotator.model.reviews.review import Review
from annotator.store.file.study_file import StudyFile
from annotator.store.records import insert_record, load_history
from annotator.store.reviews.names import load_renames
from annotator.store.reviews.rebuilding import rebuild_reviews, rebuild_settings
from annotator.store.reviews.reviews import find_review, load_review, save_review


def append_records(db: StudyFile, records: Iterable[HistoryRecord]) -> None:
    """Add new acts on reviews, all or none. Each takes effect after whatever its review already holds."""
    by_review = grouped((record.subject, record) for record in records)
    with db.write() as connection:
        renamed = {name for pair in load_renames(db).items() for name in pair}
        for review_id, acts in by_review.items():
            review = load_review(db, review_id) or replay(load_history(db, review_id))
            review = review or Review("", "", id=review_id)
            for record in acts:
                record.clock = max(record.clock, review.updated + 1)
                fitted = rebased(record, review) if review.trace else record
                if insert_record(connection, fitted):
                    advance(review, fitted)
            if review.annotator in renamed or acts[-1].action in (*TAKEN_BACK, RESTORE_IMPORT):
                rebuild_reviews(db, [review_id])
            else:
                save_review(connection, review)


def adopt_records(db: StudyFile, records: Iterable[HistoryRecord]) -> None:
    """Add records from another study with their clocks as they are, and replay whatever gained any."""
    with db.write() as connection:
        new = [record for record in records if insert_record(connection, record)]
        if keys := {key for record in new if record.subject == SETTINGS for key in record.changes}:
            rebuild_settings(db, keys)
        rebuild_reviews(db, sorted({record.subject for record in new} - {SETTINGS}))


def put_review(db: StudyFile, review: Review, *, actor: str, action: str) -> bool:
    """Make an annotator's stored review equal this one; what it replaces stays in history. False if it is."""
    with db.write():
        old = find_review(db, review.trace, review.annotator, role=review.role, round=review.round)
        changes = difference(old, replace(review, annotator=old.annotator) if old else review)
        if changes:
            append_records(db, [HistoryRecord((old or review).id, actor, action, changes)])
    return bool(changes)


def add_published_review(db: StudyFile, review: Review) -> bool:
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
