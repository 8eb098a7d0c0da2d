"""Writing in the background, so that a slow disk or a busy study never holds up a key."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from annotator.model.errors import AnnotatorError, StudyBusyError, StudyError
from annotator.model.reviews.history import HistoryRecord
from annotator.store.file.study_file import MOVED, StudyFile, file_identity
from annotator.store.records import holds_record
from annotator.store.reviews.bookmarks import Bookmark, save_bookmark
from annotator.store.reviews.history import append_records

_RETRY_SECONDS = 1.0
#: How long a write waits for a lock before the interface says so.
LOCK_SECONDS = 3.0


class Saver:
    """Writes what it is given, in order. Nothing leaves `pending` until it is on disk."""

    def __init__(self, path: Path) -> None:
        self.pending: list[HistoryRecord | Bookmark] = []
        #: Why the last write failed; it is tried again until it works.
        self.error: str | None = None
        #: Whether that is something worse than a lock.
        self.failing = False
        #: Called on the writing thread after each attempt.
        self.on_change: Callable[[], object] = lambda: None
        self._path = path
        self._identity = file_identity(path)
        self._db: StudyFile | None = None
        self._written: list[HistoryRecord] = []
        self._closing = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="saver", daemon=True)
        self._thread.start()

    @property
    def unsaved(self) -> list[HistoryRecord]:
        with self._changed:
            return [item for item in self.pending if isinstance(item, HistoryRecord)]

    def save(self, item: HistoryRecord | Bookmark) -> None:
        with self._changed:
            self.pending.append(item)
            self._changed.notify_all()

    def wait(self, seconds: float) -> bool:
        """Wait for the study to catch up; whether it has."""
        with self._changed:
            self._changed.wait_for(lambda: not self.pending or self.error, seconds)
            return not self.pending

    def close(self) -> None:
        """Make a last attempt and stop. Whatever is still `unsaved` could not be written."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                if self.error:
                    self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS)
                self._changed.wait_for(lambda: self.pending or self._closing)
                if not self.pending:
                    break
            error = self._attempt()
            with self._changed:
                self.error = error
                self._changed.notify_all()
            # A listener that has gone, as the interface has at the end, must not stop the saving.
            with suppress(Exception):
                self.on_change()
            if error and self._closing:
                break
        self._disconnect()

    def _attempt(self) -> str | None:
        """Write all that is pending; returns why not."""
        try:
            self._write()
        except Exception as failure:
            self.failing = not isinstance(failure, StudyBusyError)
            # A file that was read-only only works again once it is reopened.
            self._disconnect()
            if isinstance(failure, AnnotatorError):
                return str(failure)
            return f"{self._path}: unexpected {type(failure).__name__}: {failure}"
        self.failing = False
        return None

    def _write(self) -> None:
        if file_identity(self._path) != self._identity:
            # The interface still shows the old file, so writing to a new one would mix the two.
            self._take_back()
            raise StudyError(f"{self._path}: {MOVED}")
        db = self._db = self._db or StudyFile(self._path, wait=LOCK_SECONDS)
        with db.write():
            if self._written and not holds_record(db, self._written[-1]):
                # An older copy was written over the file.
                self._take_back()
            batch = self.pending[:]
            records = [item for item in batch if isinstance(item, HistoryRecord)]
            append_records(db, records)
            for item in batch:
                if isinstance(item, Bookmark):
                    save_bookmark(db, item)
        with self._changed:
            self._written += records
            del self.pending[: len(batch)]
            self.error = None

    def _take_back(self) -> None:
        """What was saved went with its file, so it counts as unsaved again."""
        with self._changed:
            self.pending[:0], self._written = self._written, []

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None
