"""Commits that finish in the background are still whole, and their failures are still heard."""

import sqlite3
from contextlib import closing

import pytest

from annotator.model.errors import StudyError
from annotator.store.file.study_file import StudyFile


def stored(db):
    with StudyFile(db.path, wait=0) as other:
        return [key for (key,) in other.rows("SELECT key FROM settings ORDER BY key")]


def put_each(db, keys, interrupt_at=None):
    with db.bulk_writes() as write:
        for key in keys:
            with write():
                db.rows("INSERT INTO settings VALUES (?, '1')", [key])
                if key == interrupt_at:
                    raise KeyboardInterrupt


def test_an_interruption_keeps_the_finished_batches_only(db):
    with pytest.raises(KeyboardInterrupt):
        put_each(db, "abc", interrupt_at="b")
    assert stored(db) == ["a"]


@pytest.mark.parametrize("keys", ["a", "ab"])
def test_a_commit_that_fails_is_raised_and_leaves_nothing(db, keys):
    db.wait_at_most(0.01)
    with closing(sqlite3.connect(db.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM settings").fetchall()
        with pytest.raises(StudyError, match="locked"):
            put_each(db, keys)
    assert not db.connection.in_transaction
    assert stored(db) == []
