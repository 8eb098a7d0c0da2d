"""Reading back what a study holds, and ways to get in a process's way."""

import ctypes
import gzip
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from annotator.store.database import Database
from annotator.store.integrity import faults_in
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import find_trace
from annotator.workflows.labelling.session import Session
from tests.support import ROOT

_DROP_CAPABILITY, _OVERRIDE_PERMISSIONS = 24, 1


def labels_in(path):
    """Each (step, mode), once the study has passed its check."""
    with Database(path) as db:
        assert list(faults_in(db)) == []
        return sorted((label.step, label.mode) for review in load_reviews(db) for label in review.labels)


def open_first(db, annotator="ann"):
    session = Session(db, annotator)
    return session, session.open(find_trace(db, "run-1"))


def tamper(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def obey_permissions():
    """Run in a child, this takes away root's right to write to read-only files."""
    if os.geteuid() == 0:
        with suppress(AttributeError):
            ctypes.CDLL(None).prctl(_DROP_CAPABILITY, _OVERRIDE_PERMISSIONS, 0, 0, 0)


def make_read_only(path):
    path.chmod(0o444)
    path.parent.chmod(0o555)
    if subprocess.run(["test", "-w", path], preexec_fn=obey_permissions, check=False).returncode == 0:
        pytest.skip("this user can write to read-only files")


def run(*arguments, prepare=None):
    command = [sys.executable, "-m", "annotator", *map(str, arguments)]
    return subprocess.run(command, preexec_fn=prepare, capture_output=True, text=True, check=False)


#: The ids of two traces in the fixtures.
LUNCH, DINNER = "baae0bde97c510c3c12a5a9b", "e887530f0dd8242a86353acd"


def unpack(version, path, ending=".db"):
    packed = ROOT / "tests" / "fixtures" / f"format-{version}{ending}.gz"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path
