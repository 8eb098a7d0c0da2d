"""The short cuts that make the interface quick change nothing that it does."""

import subprocess
import sys

import pytest

from annotator.cli import opening
from annotator.cli.app import app
from annotator.cli.commands import label
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Part, Step, Trace
from annotator.store.traces.listing import find_trace, first_trace
from annotator.store.traces.paging import PagedSteps, page_trace
from annotator.store.traces.traces import add_trace, load_trace
from tests.support import store_trace
from tests.terminal import Terminal
from tests.tui.driving import drive

SLOW = {"typer", "click", "pydantic", "numpy", "scipy", "sqlite_utils", "rapidfuzz"}


def packages(import_times):
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in import_times.splitlines()}


def test_the_version_loads_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "annotator", "--version"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.startswith("annotator ")
    assert packages(result.stderr) & {*SLOW, "textual", "rich", "annotator"} == {"annotator"}


def test_label_loads_no_slow_library_but_textual(db):
    store_trace(db)
    with Terminal("label", "--as", "ann2", env={"PYTHONPROFILEIMPORTTIME": "1"}) as terminal:
        terminal.send("13q")
        assert terminal.finish() == 0
    assert packages(terminal.output.decode(errors="replace")) & {*SLOW, "textual"} == {"textual"}


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--as", " lead ", "--hints", "--round=2"],
        ["--collection", "a", "--collection=b=c", "--trace", "t", "--assist", "m", "--db", "."],
    ],
)
def test_plain_arguments_are_read_as_typer_reads_them(db, monkeypatch, arguments):
    calls = []
    for module in (label, opening):
        monkeypatch.setattr(module, "open_interface", lambda *given, **named: calls.append((given, named)))
    assert opening.label_at_once(arguments)
    app(["label", *arguments], standalone_mode=False)
    assert calls[0] == calls[1]


@pytest.mark.parametrize(
    "arguments",
    [["-h"], ["runs.jsonl"], ["--as"], ["--as="], ["--hints=1"], ["--col", "a"], ["--db", "none"]],
)
def test_other_arguments_are_left_to_typer(db, arguments):
    assert not opening.label_at_once(arguments)


@pytest.fixture
def long_trace(db):
    steps = [
        Step(
            f"agent{n // 300}",
            [Part("text", f"words{n}!")],
            to=("lead",) * (n == 5),
            parent=n - 70 if n > 70 else None,
        )
        for n in range(700)
    ]
    add_trace(db, Trace(steps, "long", task="Go on", success=False, id="ab" * 16))
    return find_trace(db, "long")


def test_paged_steps_are_the_stored_steps(db, long_trace):
    paged, whole = page_trace(db, long_trace), load_trace(db, long_trace.id)
    assert isinstance(paged.steps, PagedSteps)
    assert (paged.steps[-1], paged.steps[60:70]) == (whole.steps[699], whole.steps[60:70])
    assert list(dict.fromkeys(paged.steps.names)) == ["agent0", "lead", "agent1", "agent2"]
    paged.steps = list(paged.steps)
    assert paged == whole


def test_a_paged_trace_is_searched_and_tagged(db, long_trace):
    found, tagged = drive(db, "/words650!<enter>", "G13")
    assert "step 650 of 0-699" in found
    assert "Tagged step 699" in tagged


def test_the_first_trace_not_skipped_passes_the_filter(db):
    ids = [store_trace(db, f"t{n}").id for n in range(30)]
    wanted = TraceFilter(title="t2")
    assert first_trace(db, wanted, after=0, skipping=set()).name == "t2"
    assert first_trace(db, wanted, after=3, skipping=set(ids[:25])).name == "t25"
    assert first_trace(db, wanted, after=0, skipping=set(ids)) is None
