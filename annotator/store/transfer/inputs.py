"""Other people's study files, which are read and never written."""

import sqlite3

from annotator.model.errors import StudyError
from annotator.store.file.study_file import StudyFile


class InputStudy(StudyFile):
    """A study opened so that SQLite can neither upgrade it nor play back a journal.

    It may have an older format, so read only the tables that do not follow from history.
    """

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self.path.is_dir():
            raise StudyError(f"{self.path}: this is a folder; name its files, as in {self.path / '*.db'}")
        if not self.path.is_file():
            raise StudyError(f"{self.path}: no such file")
        return self._open("ro")

    def _prepare(self, create: bool) -> None:
        try:
            version = self._format_version()
        except StudyError as error:
            if getattr(error.__cause__, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
                advice = f"open it once with `annotator traces --db {self.path}`"
                raise StudyError(f"{self.path}: a write to it was cut short; {advice}") from error
            raise
        if version == 0:
            raise StudyError(f"{self.path}: the file is empty")


def trace_names(db: StudyFile) -> dict[str, str]:
    """By id, those of removed traces too."""
    return dict(db.rows("SELECT id, name FROM traces ORDER BY position"))
