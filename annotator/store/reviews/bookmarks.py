"""Where each annotator left off. Reading a trace leaves a bookmark; only marking it starts a review."""

import json
import time
from dataclasses import dataclass

from annotator.model.traces.step_ranges import StepRanges
from annotator.store.file.study_file import StudyFile


@dataclass(frozen=True, slots=True)
class Bookmark:
    annotator: str
    trace: str
    step: int = 0
    seen: StepRanges = ()
    seconds: float = 0.0


def save_bookmark(db: StudyFile, mark: Bookmark) -> None:
    with db.write() as connection:
        connection.execute(
            "REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?)",
            (
                mark.annotator,
                mark.trace,
                mark.step,
                json.dumps(mark.seen),
                mark.seconds,
                time.time_ns() // 1000,
            ),
        )


def load_bookmark(db: StudyFile, annotator: str, trace: str) -> Bookmark:
    rows = db.rows(
        "SELECT step, seen, seconds FROM bookmarks WHERE annotator = ? AND trace = ?", [annotator, trace]
    )
    if not rows:
        return Bookmark(annotator, trace)
    [(step, seen, seconds)] = rows
    return Bookmark(annotator, trace, step, tuple((first, last) for first, last in json.loads(seen)), seconds)


def last_trace(db: StudyFile, annotator: str) -> str | None:
    trace: str | None = db.value(
        "SELECT trace FROM bookmarks WHERE annotator = ? ORDER BY clock DESC LIMIT 1", [annotator]
    )
    return trace
