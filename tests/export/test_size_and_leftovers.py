import re
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from annotator.export import size
from annotator.export.folder import replacing
from tests.support import store_review, store_trace

SCRATCH = ".annotator-export-*"


@pytest.fixture
def long_study(db, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(size, "LARGE_BYTES", 100_000)
    for number in range(12):
        trace = store_trace(db, f"run-{number}", steps=20 + 25 * number, success=number % 2 == 0)
        store_review(db, trace, "ann", [(1, "1.3")])


def written(folder):
    return sum(path.stat().st_size for path in folder.glob("*.jsonl"))


@pytest.mark.parametrize("recipe", ["step-critic", "outcome-critic", "sft --max-chars 1500", "stepwise"])
def test_the_estimate_is_near_the_real_size(long_study, cli, tmp_path, monkeypatch, recipe):
    estimates = []
    monkeypatch.setattr(
        "annotator.export.dataset.require_room", lambda _, size, *rest: estimates.append(size)
    )
    cli("export", *recipe.split(), "--out", "data")
    assert estimates == [pytest.approx(written(tmp_path / "data"), rel=0.1)]


def test_a_large_export_says_so_with_what_would_shrink_it(long_study, cli):
    said = cli("export", "step-critic", "--out", "data", "--json").err
    assert re.search(r"will be about \d+ MB.* --max-chars from 100,000 or use --format parquet", said)
    assert "will be about" not in cli("export", "sft", "--out", "data", "--min-step", "294").err


def test_what_the_disk_cannot_hold_is_refused_at_once(long_study, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1_000_000))
    assert "the disk has 1 MB free" in cli("export", "step-critic", "--out", "data", code=1).err
    assert not [*tmp_path.glob(SCRATCH), *tmp_path.glob("data")]
    pytest.importorskip("pyarrow")
    assert "before compression" in cli("export", "step-critic", "--out", "data", "--format", "parquet").err


#: The command, sent a signal once it has written its rows.
STOPPED = """
import os, sys
from annotator.cli.main import main
from annotator.export import dataset
ending = int(sys.argv.pop(1))
dataset.digest_of = lambda folder: os.kill(os.getpid(), ending)
main()
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_export_leaves_nothing_for_long(long_study, cli, tmp_path, ending):
    command = [sys.executable, "-c", STOPPED, str(int(ending)), "export", "stepwise", "--out", "data"]
    code = subprocess.run(command, check=False).returncode
    assert code == (-ending if ending == signal.SIGKILL else 128 + ending)
    assert len(list(tmp_path.glob(SCRATCH))) == (ending == signal.SIGKILL)
    assert not (tmp_path / "data").exists()
    cli("export", "stepwise", "--out", "other")
    assert not list(tmp_path.glob(SCRATCH))


def test_a_running_export_is_left_alone(long_study, cli, tmp_path):
    with replacing(tmp_path / "slow") as folder:
        (folder / "train.jsonl").write_text("{}")
        cli("export", "stepwise", "--out", "data")
    assert (tmp_path / "slow" / "train.jsonl").read_text() == "{}"


def test_an_earlier_export_that_was_only_moved_aside_is_kept(long_study, cli, tmp_path):
    for name in ("old", "new"):
        (tmp_path / ".annotator-export-x" / name).mkdir(parents=True)
    cli("export", "stepwise", "--out", "data")
    assert (tmp_path / ".annotator-export-x" / "old").exists()
