"""Finding steps from the interface, going through the hits, and staying blind meanwhile."""

import threading

import pytest

from annotator.model.reviews.review import Note
from annotator.store.reviews.reviews import load_reviews
from annotator.tui.launch import open_dashboard
from annotator.tui.views.assisted import AssistedView
from annotator.tui.views.pair import FailuresView
from annotator.workflows.labelling import searching
from annotator.workflows.labelling.pairs import failures_session
from annotator.workflows.labelling.starting import start_session
from tests.support import store_review, store_trace
from tests.tui.driving import drive, key_events, screen_text


@pytest.fixture
def traces(db):
    return [
        store_trace(db, f"t{n}", ["hello there", "all is well", f"a Timeout after {n} seconds", "goodbye"])
        for n in range(3)
    ]


def own(db, traces, annotator="ann"):
    names = {trace.id: trace.name for trace in traces}
    return {names[review.trace]: review for review in load_reviews(db, annotator=annotator)}


def tags(reviews):
    return {name: [(each.step, each.mode) for each in review.labels] for name, review in reviews.items()}


def test_hits_are_tagged_in_turn_and_the_search_ends_where_it_began(db, traces):
    found, hit, back, home, undone = drive(
        db, "jFtimeout<enter>", "<enter>13]]22", "<escape>", "<escape>", "u"
    )
    assert "3 hits in 3 traces" in found
    assert "3/3  t2" in hit
    assert [line[-10:].strip("│ ") for line in back.splitlines() if "▸ t2" in line] == ["2.2"]
    assert home.startswith(" t0")
    assert "step 1 of" in home
    assert "1.3" in home
    assert "Undone" in undone
    reviews = own(db, traces)
    assert tags(reviews) == {"t0": [], "t2": [(2, "2.2")]}
    assert (reviews["t0"].selection, reviews["t2"].selection) == ("order", "search")


def test_keys_typed_during_a_slow_search_wait_for_its_results(db, traces, monkeypatch):
    gate, find = threading.Event(), searching.find_steps
    monkeypatch.setattr(searching, "find_steps", lambda *a, **k: gate.wait(20) and find(*a, **k))

    async def type_ahead(pilot):
        for event in key_events("Ftimeout<enter>j<enter>13"):
            pilot.app.post_message(event)
        await pilot.pause(0.2)
        await pilot.pause()
        waiting = screen_text(pilot.app)
        gate.set()
        assert "Searching" in waiting

    drive(db, type_ahead)
    assert tags(own(db, traces)) == {"t1": [(2, "1.3")]}


@pytest.mark.parametrize(
    "keys",
    ["Fnowhere<enter><enter>13", "F(<down><enter><enter>13", "F<enter>13", "Ftimeout<enter>G<enter>]13"],
)
def test_a_tag_meant_for_a_hit_that_is_not_there_goes_nowhere(db, traces, keys):
    drive(db, keys)
    assert own(db, traces) == {}


def test_patterns_and_likeness(db, traces):
    store_trace(db, "other", ["nothing of the kind"])
    pattern, alike = drive(db, "Fafter [12]<down><enter>", "<enter>*")
    assert "2 hits" in pattern
    assert "after 2 seconds" in alike
    assert "of the kind" not in alike


def test_only_assigned_hits_are_in_the_round(db, traces, cli):
    cli("assign", "ann")
    traces.append(store_trace(db, "late", ["timeout"]))
    drive(db, "Ftimeout<enter>G<enter>13c", "[13", session=(session := start_session(db, "ann")))
    reviews = {name: (each.round, each.selection) for name, each in own(db, traces).items()}
    assert reviews == {"t2": (session.home.round, "random"), "late": ("", "search")}
    assert (own(db, traces)["late"].status, session.finished) == ("complete", set())


def test_no_search_or_list_shows_others_labels_or_notes(db, traces):
    store_review(db, traces[1], "bob", [(2, "1.3"), (2, "3.1"), Note(2, "bob's secret")])
    store_review(db, traces[2], "ann", [(1, "1.3"), Note(3, "my remark")])
    bursts = [
        "Ftimeout<enter>j",
        "<enter>",
        "F",
        "1.3<up><enter>",
        "F<down><down><enter>",
        "<enter>D<tab><enter>",
    ]
    screens = *_, mode, notes, modes = drive(db, *bursts)
    assert not [word for word in ("bob", "secret", "3.1 ") for screen in screens[:-1] if word in screen]
    assert "1.3" not in screens[0] + screens[1]
    assert "1 hit in 1 trace" in mode
    assert "my remark" in notes
    assert "1 hit in 1 trace" in modes
    assert not any(review.revealed for review in own(db, traces).values())


def test_the_open_dashboard_holds_back_what_is_being_labelled_and_records_what_is_opened(db, traces):
    for trace in traces:
        store_review(db, trace, "bob", [(2, "3.1")] + [(0, "1.1")] * (trace is traces[0]))
    store_review(db, traces[0], "ann", status="draft")
    modes, found, opened = drive(db, "[", "<enter>", "<enter>", view=open_dashboard)
    assert modes.index("3 of 3") < modes.index("1 of 3")
    assert "2 hits" in found
    assert "1 held back" in found
    assert " t0 " not in found
    assert "not blind" in opened
    assert {name: each.revealed for name, each in own(db, traces).items()} == {"t0": False, "t1": True}


def test_it_works_from_suggestions_and_from_a_pair(db, traces):
    store_review(db, traces[1], "model", [(2, "3.1")], kind="model")
    hit, _ = drive(
        db,
        "Ftimeout<enter>j<enter>13",
        "<escape><escape>",
        view=lambda shell: AssistedView(shell, shell.session.resume(), "model"),
    )
    assert "3.1" not in hit
    for name, success in (("lost", False), ("won", True)):
        traces.append(store_trace(db, name, [name, "timeout"], "runs", task_id="one", success=success))
    session = failures_session(db, "ann", "runs")
    keys = "Ftimeout<enter>G<enter>22[[23<escape><escape>"
    [pair] = drive(db, keys, session=session, view=lambda shell: FailuresView(shell, session.resume()))
    assert "2.2" in pair
    assert tags(own(db, traces)) == {"t1": [(2, "1.3")], "won": [(1, "2.2")], "t2": [(2, "2.3")]}
