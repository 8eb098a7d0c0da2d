"""The short cuts that make the interface quick change nothing that it does."""

import gc
import subprocess
import sys
import weakref

import pytest

from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Part, Step, Trace
from annotator.store.traces.listing import find_trace, first_trace
from annotator.store.traces.paging import PagedSteps, page_trace
from annotator.store.traces.traces import add_trace, load_trace
from annotator.tui.reading.document import TraceText
from annotator.tui.reading.reader import Reader
from annotator.tui.toolkit.theme import Theme
from annotator.workflows.labelling.reading import heads_of
from tests.support import make_trace, store_trace
from tests.tui.driving import drive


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
    assert heads_of(paged.steps) == heads_of(list(paged.steps))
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


def test_a_trace_that_has_been_left_is_freed_without_waiting_for_the_collector():
    steps = make_trace(steps=["long " * 5000] * 3).steps
    document = TraceText(steps, Theme())
    Reader(document).configure(80, 20, document.theme)
    assert document.gists[1]
    held = [weakref.ref(each) for each in (document.flow, document.gists, document.body(1))]
    gc.disable()
    try:
        del document
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()


def test_the_other_views_are_not_loaded_for_the_first_screen():
    code = "import sys, annotator.cli.app, annotator.tui.launch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.rpartition(".")[2] for name in loaded if ".tui.views." in name} == {"label", "visiting"}
    assert "annotator.queries.finding.steps" not in loaded
