"""A connection to a study file, and the one path by which it is written."""

import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from annotator.model.errors import StudyBusyError, StudyError, arg
from annotator.model.paths import real_path
from annotator.store.file.schema import bring_up_to_date

if TYPE_CHECKING:
    from concurrent.futures import Future

APPLICATION_ID = 0x4D415354  # "MAST"
FORMAT_VERSION = 3
DEMO_DB = Path("annotator-demo.db")
_DEFAULT_DB = Path("annotator.db")
_OLDEST_SQLITE = (3, 26)
_WAIT_SECONDS = 60
_BRISK_POLL = (0.001, 0.004)
# Asking seldom, bulk work finds the lock free only when nobody is queueing for it.
_PATIENT_POLL = (0.03, 0.06)
# A transaction that outgrows the cache locks readers out, and syncs the journal each time it spills.
_BULK_CACHE_KIB = 32_000

#: What code raises when a row does not hold what was put there.
MISREAD = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

DAMAGED = "the file is damaged; `annotator check` says where. Restore a copy, or try sqlite3's .recover"
MOVED = "it was deleted, moved or replaced while it was open"
# SQLite has no error code for these.
_DAMAGE_MESSAGES = ("Could not decode to UTF-8", "malformed JSON")
_UNWRITABLE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
_CAUSES = {
    sqlite3.SQLITE_BUSY: "another program is keeping it locked",
    sqlite3.SQLITE_FULL: "the disk is full; free some space and try again",
    sqlite3.SQLITE_READONLY: "it is read-only; the file and its folder must both be writable",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened; check that its folder exists and that you have permission",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: "it is not a study (not a SQLite file)",
    sqlite3.SQLITE_IOERR: "the disk reported an error; it may be full, over quota or disconnected",
}


def error_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _cause(error: sqlite3.Error) -> str:
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_DBMOVED:
        return MOVED
    if str(error).startswith(_DAMAGE_MESSAGES):
        return DAMAGED
    return _CAUSES.get(error_code(error), str(error))


def file_identity(path: Path) -> tuple[int, int] | None:
    """What tells a file from another that takes its name. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _missing(path: Path) -> StudyError:
    advice = f"import some traces first, or name one with {arg('path')}"
    if path == _DEFAULT_DB and DEMO_DB.is_file():
        advice += f"; for the demo's study, add --db {DEMO_DB}"
    return StudyError(f"{path}: no such study; {advice}")


class StudyFile:
    """A connection to a study, for use on one thread.

    It keeps SQLite's rollback journal: unlike WAL, that leaves one file, which other Unix users can read
    without locking its owner out. Readers hold up commits, so every read is fetched at once.
    """

    _committing: "Future[None] | None" = None

    def __init__(self, path: Path | str, *, create: bool = False, wait: float = _WAIT_SECONDS) -> None:
        """`wait` is how many seconds to wait for a lock."""
        self.path = Path(path)
        self._wait = wait
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StudyError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and a study needs"
                f" {'.'.join(map(str, _OLDEST_SQLITE))} or later; use a newer Python or SQLite"
            )
        self._connection = self._connect(create)
        self._identity = file_identity(self.path)
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _connect(self, create: bool) -> sqlite3.Connection:
        if real_path(self.path).is_dir():
            raise StudyError(f"{self.path}: this is a folder; a study is one file")
        if not create and not self.path.exists():
            raise _missing(self.path)
        return self._open("rwc" if create else "rw")

    def _open(self, mode: str) -> sqlite3.Connection:
        uri = f"{self.path.resolve().as_uri()}?mode={mode}"
        with self._explained():
            return sqlite3.connect(
                uri, uri=True, isolation_level=None, timeout=self._wait, check_same_thread=False
            )

    def _prepare(self, create: bool) -> None:
        version = self._format_version()
        # Unlinking the journal is the commit, and only EXTRA syncs the folder after that.
        self.rows("PRAGMA synchronous = EXTRA")
        if version == 0 and not create:
            raise StudyError(f"{self.path}: the file is empty; import some traces first")
        if version < FORMAT_VERSION:
            try:
                self._upgrade()
            except StudyError as error:
                if not version or error_code(error.__cause__) not in _UNWRITABLE:
                    raise
                self._read_upgraded_copy()
        self.rows("PRAGMA foreign_keys = ON")

    def _upgrade(self) -> None:
        self.rows("PRAGMA page_size = 16384")
        with self.write() as connection:
            if (version := self._format_version()) < FORMAT_VERSION:
                bring_up_to_date(connection, version)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _read_upgraded_copy(self) -> None:
        """An old study that cannot be written can still be read, through a copy that goes when it closes."""
        with self._explained(), closing(self._connection) as original:
            self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            original.backup(self._connection)
        self._upgrade()
        self.rows("PRAGMA query_only = ON")

    def _format_version(self) -> int:
        [(application, version, tables)] = self.rows(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if application != APPLICATION_ID and (tables or application or version):
            raise StudyError(f"{self.path}: this SQLite file is not a study; it was left untouched")
        if version > FORMAT_VERSION:
            raise StudyError(
                f"{self.path}: the study has format {version}, newer than format {FORMAT_VERSION} that this"
                " release reads; upgrade annotator"
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            kind = StudyBusyError if error_code(error) == sqlite3.SQLITE_BUSY else StudyError
            raise kind(f"{self.path}: {_cause(error)}") from error
        except UnicodeDecodeError as error:
            # SQLite's own message quotes a table definition, and that is what is damaged.
            if not error.object.startswith(b"malformed database schema"):
                raise
            raise StudyError(f"{self.path}: {DAMAGED}") from error

    @property
    def connection(self) -> sqlite3.Connection:
        self._await_commit()
        return self._connection

    def _await_commit(self) -> None:
        if committing := self._committing:
            committing.exception()  # Waits. If that is interrupted, the commit is still ours to wait for.
            self._committing = None
            committing.result()

    @property
    def moved(self) -> bool:
        """Whether the path no longer leads to the file that was opened."""
        return file_identity(self.path) != self._identity

    def require_writable(self) -> None:
        path = self.path.resolve()
        if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            raise StudyError(f"{self.path}: nothing could be saved, as {_CAUSES[sqlite3.SQLITE_READONLY]}")

    def wait_at_most(self, seconds: float) -> None:
        self._wait = seconds
        self.connection.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._explained():
            return self.connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Several reads of one state. Writers wait meanwhile, so only fetch inside it."""
        if self.connection.in_transaction:
            yield
            return
        self.rows("BEGIN")
        try:
            yield
        finally:
            self.connection.rollback()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the outermost block ends, or leaves no trace."""
        if self.connection.in_transaction:
            yield self.connection
            return
        with self._all_or_nothing():
            self._take_write_lock(_BRISK_POLL)
            yield self._connection
            self._connection.execute("COMMIT")

    @contextmanager
    def bulk_writes(self) -> Iterator[Callable[[], AbstractContextManager[object]]]:
        """Gives a stand-in for `write`, for many large transactions in a row. It lets others go first.

        Each commits on another thread while the caller prepares the next. The next use of the study waits
        for that and raises its failure, so all is on disk when this block ends. This saves a tenth of an
        import's time, and more on a slow disk.
        """
        from concurrent.futures import ThreadPoolExecutor

        def commit() -> None:
            with self._all_or_nothing():
                self._connection.execute("COMMIT")

        @contextmanager
        def write() -> Iterator[None]:
            if self.connection.in_transaction:
                yield
                return
            with self._all_or_nothing():
                self._take_write_lock(_PATIENT_POLL)
                yield
            self._committing = committer.submit(commit)

        cache_size = self.value("PRAGMA cache_size")
        self.rows(f"PRAGMA cache_size = -{_BULK_CACHE_KIB}")
        try:
            with ThreadPoolExecutor(1) as committer:
                yield write
        finally:
            self.rows(f"PRAGMA cache_size = {cache_size}")

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        with self._explained():
            try:
                yield
            except BaseException:
                with suppress(sqlite3.Error):
                    self._connection.rollback()
                raise

    def _take_write_lock(self, poll: tuple[float, float]) -> None:
        # SQLite's own waiting backs off and starves whoever has waited longest, so poll instead.
        deadline = time.monotonic() + self._wait
        self.connection.execute("PRAGMA busy_timeout = 0")
        try:
            while not self.connection.in_transaction:
                try:
                    self.connection.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError as error:
                    if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(random.uniform(*poll))
        finally:
            self.wait_at_most(self._wait)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
