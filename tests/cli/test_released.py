"""Scripts depend on these. released_options.txt is what `surface` gave for release 0.1.0."""

import re
from pathlib import Path

import pytest

from tests.cli.surface import surface
from tests.support import SAMPLES

RELEASED = Path(__file__).with_name("released_options.txt").read_text(encoding="utf-8").splitlines()


def test_every_released_argument_and_option_is_unchanged():
    # An argument that has become optional breaks no script.
    optional = {re.sub(r"=\[(\w+)\]$", r"=\1 required=True", line) for line in surface()}
    # Nor does a further choice.
    widened = {re.sub(r"\|[\w-]+(?=>|$)", "", line) for line in surface()}
    assert sorted(set(RELEASED) - set(surface()) - optional - widened) == []


def test_the_version(cli):
    assert cli("--version").out.startswith("annotator 0.")


@pytest.mark.parametrize(
    ("command", "code"),
    [
        *(
            (name, 1)
            for name in ("label", "traces", "status", "agree", "stats", "check", "history", "dashboard")
        ),
        ("assign ann1 ann2", 1),
        ("export sft --out data", 1),
        ("import missing.json", 1),
        ("import traces --dry-run", 0),
        ("labels import labels.csv", 1),
        ("merge missing.db", 1),
        ("taxonomy add labels.csv", 1),
        ("taxonomy enable mast", 1),
        ("taxonomy list", 0),
        ("taxonomy show 1.3", 0),
        ("taxonomy check harm", 0),
        ("export --list", 0),
        ("compare --failure-rate 50% --recovery-rate 20% --disruption-rate 10%", 0),
        ("critic scores.csv", 0),
        ("demo --as=", 2),
    ],
)
def test_a_command_that_fails_or_only_reads_creates_no_study(cli, study_path, monkeypatch, command, code):
    monkeypatch.chdir(study_path.parent)
    Path("traces").write_bytes((SAMPLES / "native" / "runs.jsonl").read_bytes())
    Path("labels.csv").write_text("annotator,trace,step,mode\nann1,t1,0,1.1\n")
    Path("scores.csv").write_text("trace,step,score,label\na,0,0.9,1\nb,0,0.1,0\n")
    cli(*command.split(), code=code)
    assert not study_path.exists()
