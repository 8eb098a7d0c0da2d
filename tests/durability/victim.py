"""Runs a command again and again, killing each run at another moment, and keeps what each left behind.

    python -m tests.durability.victim FOLDER RUNS ARGUMENT...

Run N has the study FOLDER/N.db, a copy of FOLDER/start.db if there is one. Run 0 is not killed. A moment is a
count of SQL statements, so a seed gives the same ones on any machine. With a tiny page cache, SQLite has by
then written part of its transaction to the file, as it has in the middle of a commit.
"""

import gc
import os
import random
import shutil
import signal
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

from annotator.cli.main import main
from annotator.store.file import migrations, study_file
from annotator.store.transfer import copying
from annotator.workflows.importing import ingest


def next_format(db):
    db.execute("CREATE TABLE copies (content TEXT)")
    for (position,) in db.execute("SELECT position FROM traces").fetchall():
        db.execute("INSERT INTO copies SELECT content FROM steps WHERE position = ?", [position])
    db.execute("CREATE INDEX copies_by_content ON copies (content)")


def run(folder, number, arguments, moment=None):
    """Returns how many statements ran once the study had been written to."""
    study, count, connect = folder / f"{number}.db", 0, sqlite3.connect
    if (folder / "start.db").exists():
        shutil.copy(folder / "start.db", study)

    def counting(statement):
        nonlocal count
        count += bool(count) or statement == "BEGIN IMMEDIATE"
        if count == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(*given, **options):
        connection = connect(*given, **options)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(counting)
        return connection

    study_file._BULK_CACHE_KIB = 1
    sqlite3.connect, sys.argv = watched, ["annotator", *arguments, "--db", str(study)]
    with suppress(SystemExit):
        main()
    sqlite3.connect = connect
    return count


if __name__ == "__main__":
    folder, runs, arguments = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    ingest._BATCH_CHARACTERS = copying._BATCH_CHARACTERS = 50_000
    copying._BATCH_ROWS = 30
    if os.environ.get("NEXT_FORMAT"):
        migrations.MIGRATIONS.append(next_format)
        study_file.FORMAT_VERSION += 1
    total, chance = run(folder, 0, arguments), random.Random(7)
    gc.collect()
    for number in range(1, runs + 1):
        # One moment in each equal share of the work.
        moment = 1 + int((number - 1 + chance.random()) * total / runs)
        if not (child := os.fork()):
            run(folder, number, arguments, moment)
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
