"""The search index: a file beside the study that says which steps hold each term, in traces up to a position.

It is only a cache. It is believed while those traces have the ids that it was built from, later ones are
scanned, and if it fails in any way the search goes on without it. Stored steps never change.
"""

import hashlib
import math
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from unicodedata import unidata_version

from annotator.model.matching import readings, searchable
from annotator.model.terms import terms
from annotator.model.traces.trace import Step
from annotator.store.file.study_file import StudyFile, error_code
from annotator.store.traces.finding.places import Place, count_steps, steps_after

#: Raise it with any change to the tables, or to what a step's terms are.
_VERSION = 1
#: A smaller study is scanned in a moment.
LEAST_BYTES = 16_000_000
_BATCH_TERMS = 1_000_000
_WAIT_SECONDS = 0.5
_STEP_BITS, _SIZE_BITS, _SIZES_PER_DOUBLING = 24, 6, 4


class Index(NamedTuple):
    connection: sqlite3.Connection
    #: The position of the last trace in it.
    reach: int


def key_at(place: Place) -> int:
    return ((place[0] << _STEP_BITS) + place[1]) << _SIZE_BITS


def place_of(key: int) -> Place:
    return divmod(key >> _SIZE_BITS, 1 << _STEP_BITS)


def size_of(key: int) -> float:
    return math.exp2(key % (1 << _SIZE_BITS) / _SIZES_PER_DOUBLING)


def entry(place: Place, step: Step) -> tuple[int, set[str]]:
    """A step's key and terms. The key also says roughly how many those are, so that ranking reads no step."""
    *escaped, plain = map(terms, readings(searchable(step)))
    size = min(round(math.log2(len(plain) or 1) * _SIZES_PER_DOUBLING), (1 << _SIZE_BITS) - 1)
    return key_at(place) + size, plain.union(*escaped) if escaped else plain


def index_path(db: StudyFile) -> Path:
    return Path(f"{db.path.resolve()}-index")


def drop_index(db: StudyFile) -> bool:
    """False if there was none."""
    existed = index_path(db).exists()
    for ending in ("", "-journal"):
        Path(f"{index_path(db)}{ending}").unlink(missing_ok=True)
    return existed


def _fingerprint(db: StudyFile, reach: int) -> str:
    ids = db.value("SELECT group_concat(position || id) FROM traces WHERE position <= ?", [reach])
    return hashlib.sha256(f"{_VERSION} {unidata_version} {ids}".encode()).hexdigest()


def _connect(db: StudyFile) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{index_path(db).as_uri()}?mode=rw", timeout=_WAIT_SECONDS, uri=True))


@contextmanager
def dispensable(db: StudyFile) -> Iterator[None]:
    """Ends a block in which the index fails. One that is damaged, or fills the disk, is dropped."""
    try:
        yield
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        if error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_FULL):
            with suppress(OSError):
                drop_index(db)


@contextmanager
def open_index(db: StudyFile) -> Iterator[Index]:
    """For use inside `dispensable`, as it raises unless there is an index of this study."""
    with _connect(db) as connection:
        reach, fingerprint = connection.execute("SELECT * FROM state").fetchone() or (0, None)
        if fingerprint != _fingerprint(db, reach):
            raise sqlite3.DataError("the index is of other traces")
        yield Index(connection, reach)


def _create(db: StudyFile) -> None:
    import sqlite_utils

    drop_index(db)
    index_path(db).touch(0o600, exist_ok=False)
    with _connect(db) as connection:
        tables = sqlite_utils.Database(connection, execute_plugins=False)
        # Trigrams of every step take ten times as long, so only each distinct word has them.
        words = tables.table("words").create({"id": int, "word": str}, pk="id")
        words.create_index(["word"], unique=True).enable_fts(["word"], tokenize="trigram")
        lean = "content='', detail=none, columnsize=0"
        tables.execute(f"CREATE VIRTUAL TABLE steps USING fts5(terms, tokenize=ascii, {lean})")
        tables.table("state").insert({"reach": 0, "fingerprint": _fingerprint(db, 0)})
        connection.commit()


def _share_like_study(db: StudyFile) -> None:
    """It holds the traces' words, so nobody may read it who cannot read the study."""
    study, path = db.path.stat(), index_path(db)
    with suppress(OSError, AttributeError):
        os.chown(path, -1, study.st_gid)
    with suppress(OSError):
        path.chmod(0o600 | study.st_mode & (0o066 if path.stat().st_gid == study.st_gid else 0o006))


def _batches(db: StudyFile, after: int) -> Iterator[tuple[list[tuple[int, str]], set[str]]]:
    """The rows of some whole traces, and all their terms."""
    rows, words, size = [], set[str](), 0
    for _, steps in groupby(steps_after(db, after), lambda each: each[0][0]):
        for key, own in (entry(*each) for each in steps):
            rows.append((key, " ".join(own)))
            words |= own
            size += len(own) + 1
        if size > _BATCH_TERMS:
            yield rows, words
            rows, words, size = [], set(), 0
    if rows:
        yield rows, words


def _extend(db: StudyFile, index: Index, progress: Callable[[int, int], None] | None) -> None:
    connection, reach = index
    done, total = 0, count_steps(db, reach)
    for rows, words in _batches(db, reach):
        before, reach = reach, place_of(rows[-1][0])[0]
        state = [reach, _fingerprint(db, reach), before]
        with connection:
            moved = connection.execute("UPDATE state SET reach = ?, fingerprint = ? WHERE reach = ?", state)
            if not moved.rowcount:
                return  # Another process is building it too, and is ahead.
            connection.executemany("INSERT INTO steps (rowid, terms) VALUES (?, ?)", rows)
            [known] = connection.execute("SELECT ifnull(max(id), 0) FROM words").fetchone()
            connection.executemany("INSERT OR IGNORE INTO words (word) VALUES (?)", zip(sorted(words)))
            connection.execute(
                "INSERT INTO words_fts (rowid, word) SELECT * FROM words WHERE id > ?", [known]
            )
        done += len(rows)
        if progress:
            progress(done, max(total, done))


def update_index(db: StudyFile, progress: Callable[[int, int], None] | None = None) -> None:
    """Index a large study's new steps, if that can be done. What is done is kept if it is interrupted."""
    with dispensable(db), ExitStack() as stack:
        if db.path.stat().st_size < LEAST_BYTES:
            return
        try:
            index = stack.enter_context(open_index(db))
        except sqlite3.Error as error:
            if error_code(error) == sqlite3.SQLITE_BUSY:
                return
            _create(db)
            index = stack.enter_context(open_index(db))
        _share_like_study(db)
        _extend(db, index, progress)
