"""Remembering any number of things in little memory."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2s
from typing import Any, Generic, TypeVar

from annotator.model.errors import StudyError

T = TypeVar("T")


class Scratch:
    """A temporary database, which SQLite moves to disk once it outgrows `megabytes`."""

    def __init__(self, schema: str, megabytes: int = 8) -> None:
        self._connection = sqlite3.connect("")
        self._connection.executescript(f"PRAGMA cache_size = -{megabytes * 1000}; {schema}")

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, parameters)
        except sqlite3.OperationalError as error:
            raise StudyError(f"the temporary folder cannot be written ({error}); set TMPDIR") from error

    def close(self) -> None:
        self._connection.close()


class Seen:
    """A set of texts, in eight bytes each. A `set` would take several times the size of a narrow table.

    A match across two neighbours is as unlikely as any other collision.
    """

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def add(self, member: str) -> bool:
        """Whether it is new."""
        digest = blake2s(member.encode(errors="surrogatepass")).digest()
        bucket, rest = self._buckets[digest[0] << 5 | digest[1] >> 3], digest[-8:]
        if rest in bucket:
            return False
        bucket += rest
        return True


class DiskGroups(Scratch, Generic[T]):
    def __init__(self) -> None:
        super().__init__(
            "CREATE TABLE held (key TEXT, rank REAL, value BLOB); CREATE INDEX keys ON held (key, rank)"
        )

    def add(self, key: str, rank: float | None, value: T) -> None:
        self._run("INSERT INTO held VALUES (?, ?, ?)", [key, rank, pickle.dumps(value)])

    def groups(self) -> Iterator[tuple[int, Iterator[T]]]:
        """Each key's number of values, and the values: by rank if all have one, else as they were added."""
        keys = self._run("SELECT key, count(*), count(rank) FROM held GROUP BY key ORDER BY min(rowid)")
        for key, size, ranked in keys:
            order = "rank, rowid" if ranked == size else "rowid"
            rows = self._run(f"SELECT value FROM held WHERE key = ? ORDER BY {order}", [key])
            yield size, (pickle.loads(value) for (value,) in rows)
