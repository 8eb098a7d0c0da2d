"""One review never replaces another unannounced."""

import pytest

from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import find_trace
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.starting import start_session
from tests.support import store_review, store_trace
from tests.tui.driving import drive


def test_a_trace_outside_the_round_opens_with_the_review_that_it_has(cli, db):
    early = store_trace(db, "early", collection="first")
    drive(db, "13c")
    store_trace(db, "late", collection="second")
    cli("assign", "ann", "--collection", "second")
    start = find_trace(db, early.id)
    opened, _ = drive(
        db, "", "26c", session=start_session(db, "ann"), view=lambda shell: LabelView(shell, start)
    )
    assert "early · ? no outcome · complete" in opened
    [review] = load_reviews(db)
    assert sorted(label.mode for label in review.labels) == ["1.3", "2.6"]


@pytest.mark.parametrize("count", [1, 2])
def test_a_second_round_says_what_it_replaces_but_not_what_that_said(cli, db, count):
    traces = [store_trace(db, f"t{n}") for n in range(count)]
    cli("assign", "ann", "--round", "pilot")
    for trace in traces:
        store_review(db, trace, "ann", [(1, "2.6")], round="pilot")
    cli("assign", "ann", "--round", "main", "--again", "pilot")
    screens = opened, moved, completed = drive(
        db, "", "j", "13c", session=start_session(db, "ann"), size=(80, 24)
    )
    assert "Completing this replaces your review from round pilot" in opened
    assert "replaces your review from round pilot" in moved
    assert "Replaced your review from round pilot" in completed
    assert ("replaces your review" in completed) == (count == 2)
    assert not any("2.6" in screen for screen in screens)
    assert [review.round for review in load_reviews(db, status="complete")].count("main") == 1


@pytest.mark.parametrize(
    ("status", "listed"),
    [("complete", ["before"]), ("draft", ["begun"]), ("new", ["fresh"]), ("unfinished", ["begun", "fresh"])],
)
def test_the_status_filter_goes_by_the_review_that_counts_for_the_round(cli, db, status, listed):
    traces = {name: store_trace(db, name) for name in ("before", "begun", "fresh")}
    store_review(db, traces["before"], "ann", [])
    store_review(db, traces["begun"], "ann", [], status="draft")
    cli("assign", "ann")
    session = start_session(db, "ann")
    screen, _ = drive(db, f"lfstatus: {status}<enter>", "<enter>", session=session)
    assert [name for name in traces if name in screen] == listed
    assert sorted(each.name for each in session.queue.walk(None, 1)) == listed


def test_the_list_never_shows_the_tags_of_an_earlier_round(cli, db):
    traces = [store_trace(db, name) for name in ("left", "right")]
    cli("assign", "ann", "--round", "pilot")
    for trace in traces:
        store_review(db, trace, "ann", [(1, "2.6")], round="pilot")
    cli("assign", "ann", "--round", "main", "--again", "pilot")
    new, cleared = drive(
        db, "lfstatus: new<enter>", "/left<enter><enter>lx", session=start_session(db, "ann")
    )
    for screen in (new, cleared):
        assert "2 matches" in screen
        assert "2.6" not in screen
