"""What a connection promises: commits that last, and no effect on the program around it."""

import re
import shutil
import sqlite3
import subprocess
import sys

import pytest

from annotator.store.file.study_file import StudyFile
from tests.support import SAMPLES

EXTRA = 3


def test_every_connection_that_writes_syncs_the_folder(cli, tmp_path, monkeypatch):
    levels = []

    class Watched(sqlite3.Connection):
        def execute(self, sql, *parameters):
            if sql == "COMMIT":
                levels.extend(super().execute("PRAGMA synchronous").fetchone())
            return super().execute(sql, *parameters)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Watched))
    for command in (
        ["import", SAMPLES / "openai-chat", SAMPLES / "dump"],
        ["assign", "ann1", "--out", tmp_path],
        ["merge", tmp_path / "ann1.db", "--db", tmp_path / "merged.db"],
    ):
        levels.clear()
        cli(*command)
        assert set(levels) == {EXTRA}


def test_the_folder_is_synced_after_the_last_commit(study_path, tmp_path):
    strace = ["strace", "-f", "-y", "-o", tmp_path / "calls", "-e", "trace=fsync,fdatasync,unlink,unlinkat"]
    if not shutil.which("strace") or subprocess.run([*strace, "true"], check=False).returncode:
        pytest.skip("strace cannot run here")
    subprocess.run([*strace, sys.executable, "-m", "annotator", "import", SAMPLES / "native"], check=True)
    _, commit, afterwards = (tmp_path / "calls").read_text().rpartition(f'{study_path.name}-journal"')
    assert commit
    assert re.search(rf"sync\(\d+<{re.escape(str(tmp_path.resolve()))}>\)", afterwards)


def test_creating_a_study_leaves_sqlite_utils_able_to_store_numpy_values(study_path):
    script = f"""
from annotator import Study
Study({str(study_path)!r}, create=True)
import numpy, sqlite_utils
table = sqlite_utils.Database(memory=True)["mine"].insert({{"score": numpy.float64(0.5)}})
print(list(table.rows))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "[{'score': 0.5}]\n", result.stderr


def test_too_old_a_sqlite_is_named(cli, db, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    StudyFile(db.path).close()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 25, 3))
    assert "needs 3.26 or later" in cli("check", code=1).err
