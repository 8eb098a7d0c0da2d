"""Reviews as they stood before their annotators saw other labels."""

from dataclasses import replace

from annotator.model.reviews.history import replay
from annotator.model.reviews.review import Review
from annotator.store.file.study_file import StudyFile
from annotator.store.records import load_history
from annotator.store.reviews.names import load_renames


def _first_reveals(db: StudyFile) -> dict[tuple[str, str], int]:
    """By trace and annotator, the clock at which they first saw others' labels, in any round or role."""
    renames = load_renames(db)
    # A review that gave way to another when two names became one is only in history.
    in_history = """SELECT DISTINCT subject FROM history WHERE instr(changes, '"revealed":true')"""
    reveals: dict[tuple[str, str], int] = {}
    for (review_id,) in db.rows(in_history if renames else "SELECT id FROM reviews WHERE revealed"):
        records = load_history(db, review_id)
        clocks = [record.clock for record in records if record.changes.get("revealed")]
        if clocks and (review := replay(records)):
            key = review.trace, renames.get(review.annotator, review.annotator)
            reveals[key] = min(clocks[0], reveals.get(key, clocks[0]))
    return reveals


class Blindness:
    def __init__(self, db: StudyFile) -> None:
        self._db = db
        self._reveals = _first_reveals(db)

    def version(self, review: Review) -> Review | None:
        """A review up to its annotator's first sight of others' labels. None if it was begun after that."""
        revealed_at = self._reveals.get((review.trace, review.annotator))
        if revealed_at is None or review.updated < revealed_at:
            return review
        version = replay(each for each in load_history(self._db, review.id) if each.clock < revealed_at)
        return version and replace(version, annotator=review.annotator)
