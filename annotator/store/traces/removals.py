"""Finding the runs and reviews that a removal, or its reversal, is about."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from annotator.model.text import storable
from annotator.store.file.study_file import StudyFile


class HeldRun(NamedTuple):
    id: str
    collection: str
    trace: str | None
    name: str | None


def held_runs(db: StudyFile, *, removed: bool) -> list[HeldRun]:
    rows = db.rows(
        "SELECT u.id, u.collection, u.trace, t.name FROM runs u LEFT JOIN traces t ON t.id = u.trace"
        " WHERE u.removed = ? ORDER BY u.rowid",
        [removed],
    )
    return [HeldRun(*row) for row in rows]


def count_reviews(db: StudyFile, traces: Iterable[str]) -> int:
    sql = "SELECT count(*) FROM reviews WHERE trace IN (SELECT value FROM json_each(?))"
    return int(db.value(sql, [json.dumps(list(traces))]))


def review_ids_of(db: StudyFile, annotator: str) -> list[str]:
    """Those of removed traces too."""
    return [one for (one,) in db.rows("SELECT id FROM reviews WHERE annotator = ?", [storable(annotator)])]
