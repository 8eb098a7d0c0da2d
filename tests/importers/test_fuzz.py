"""Damaged samples must give messages, never exceptions or an unsound study.

ANNOTATOR_FUZZ_ROUNDS makes the run longer.
"""

import json
import os
import random
import shutil

import pytest

from annotator.importers.registry import known_formats
from annotator.model.traces.native import to_native
from annotator.model.traces.native_schema import from_native
from annotator.store.integrity import faults_in
from annotator.store.traces.runs import load_runs
from annotator.store.traces.traces import load_trace
from annotator.workflows.importing.ingest import import_paths
from tests.support import SAMPLES

ROUNDS = int(os.environ.get("ANNOTATOR_FUZZ_ROUNDS", "10"))
ODD_VALUES = [
    None,
    True,
    -1,
    0.5,
    10**30,
    1e400,
    float("nan"),
    "",
    "x",
    "\ud800",
    "\0",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
]
ODD_BYTES = [b"", b"\n", b'"', b"\0", b"\xff", b"{", b"[" * 2000, b"9" * 5000, b"\x1b[", b",", b"\r"]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutated(data, chance):
    for split in ([data], data.splitlines()):
        try:
            values = [json.loads(piece) for piece in split]
        except ValueError:
            continue
        if values and chance.random() < 0.85:
            for holder, key in chance.choices(list(places(values)), k=chance.randint(1, 3)):
                holder[key] = chance.choice(ODD_VALUES)
            return "\n".join(map(json.dumps, values)).encode()
    at = chance.randrange(len(data) + 1)
    return data[:at] + chance.choice(ODD_BYTES) + data[at + chance.choice([0, 1, 30, len(data)]) :]


@pytest.mark.parametrize("name", known_formats())
def test_damaged_samples(name, db, tmp_path):
    chance = random.Random(name)
    folder = shutil.copytree(SAMPLES / name, tmp_path / "sample")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for _ in range(ROUNDS):
        path = chance.choice(files)
        clean = path.read_bytes()
        path.write_bytes(mutated(clean, chance))
        # Many a mutation is harmless, so the import may well succeed. What it must not do is raise.
        for failure in import_paths(db, [folder]).failed:
            assert failure.path.startswith(str(folder))
            assert failure.error
        path.write_bytes(clean)
    assert list(faults_in(db)) == []
    for run in load_runs(db):
        if run.trace:
            trace = load_trace(db, run.trace)
            assert from_native(to_native(trace)).steps == trace.steps
