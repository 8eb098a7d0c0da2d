"""Other people's study files, which are read and never written."""

import sqlite3
from collections import defaultdict
from pathlib import Path

from annotator.model.errors import StudyError
from annotator.model.reviews.history import SETTINGS, HistoryRecord, replay
from annotator.model.taxonomies.taxonomy import Taxonomy, parse_taxonomy
from annotator.store.file.study_file import StudyFile
from annotator.store.records import record_of

_UNSOUND = (ValueError, TypeError, KeyError, AttributeError)


class InputStudy(StudyFile):
    """A study opened so that SQLite can neither upgrade it nor play back a journal.

    It may have an older format, so read only the tables that do not follow from history.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise StudyError(
                f"{path}: "
                + (
                    f"this is a folder; name its files, as in {path / '*.db'}"
                    if path.exists()
                    else "no such file"
                )
            )
        with self._explained():
            uri = f"{path.resolve().as_uri()}?mode=ro"
            self.connection = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=60)
        try:
            self._check_format()
        except BaseException:
            self.close()
            raise

    def _check_format(self) -> None:
        opening = f"open it once with `annotator traces --db {self.path}`"
        try:
            version = self._format_version()
        except StudyError as error:
            if getattr(error.__cause__, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
                raise StudyError(f"{self.path}: a write to it was cut short; {opening}") from error
            raise
        if version == 0:
            raise StudyError(f"{self.path}: the file is empty")

    def check(self) -> None:
        if self.value("PRAGMA quick_check(1)") != "ok" or self.value("PRAGMA foreign_key_check"):
            raise _damaged(self, "its tables do not fit together")
        partial = self.value(
            "SELECT name FROM traces t"
            " WHERE steps != (SELECT count(*) FROM steps WHERE position = t.position)"
            " OR position NOT IN (SELECT position FROM trace_texts)"
        )
        if partial is not None:
            raise _damaged(self, f"part of the trace {partial} is missing")


def _damaged(db: StudyFile, cause: str) -> StudyError:
    return StudyError(f"{db.path}: the file is damaged ({cause}); use another copy")


def read_histories(db: StudyFile) -> dict[str, list[HistoryRecord]]:
    """Every record by subject, in order, once they are known to replay."""
    histories = defaultdict(list)
    rows = db.rows("SELECT subject, actor, action, changes, id, clock FROM history ORDER BY 1, 6, 5")
    try:
        for row in rows:
            histories[row[0]].append(record_of(row))
        for subject, records in histories.items():
            if subject != SETTINGS:
                replay(records)
    except _UNSOUND as error:
        raise _damaged(db, "a history record cannot be read") from error
    return dict(histories)


def read_taxonomies(db: StudyFile) -> list[Taxonomy]:
    try:
        return [parse_taxonomy(text) for (text,) in db.rows("SELECT text FROM taxonomies ORDER BY rowid")]
    except _UNSOUND as error:
        raise _damaged(db, "a taxonomy cannot be read") from error


def trace_names(db: StudyFile) -> dict[str, str]:
    """By id, those of removed traces too."""
    return dict(db.rows("SELECT id, name FROM traces ORDER BY position"))
