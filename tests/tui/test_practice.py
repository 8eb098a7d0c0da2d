import pytest

from annotator.model.reviews.review import Label, RootCause
from annotator.workflows.labelling.starting import start_session
from tests.support import store_review, store_trace
from tests.tui.driving import drive


@pytest.fixture
def session(db, cli):
    marks = [Label("1.1", "mast@3", 1, note="[b]breaks the rule"), (3, "3.2")]
    store_review(db, store_trace(db), "bob", marks, root_cause=RootCause(1))
    cli("assign", "ann", "--practice")
    return start_session(db, "ann")


def test_feedback_comes_only_after_completing(db, session):
    welcome, early, feedback, looked = drive(db, "", "R", "j12rj32c", "<tab>", session=session)
    assert "Practice on 1 trace" in welcome
    assert "when you complete the trace" in early
    assert "1.1" not in early
    for line in (
        "✗ Missed: 1.1 Disobey Task Specification, on step 1",
        "· [b]breaks the rule",
        "+ Added: 1.2 Disobey Role Specification, on step 1",
        "To tell it from 1.1: Who set the rule",
        "≈ Other step: 3.2 No or Incomplete Verification, on step 3; you chose step 2",
        "✓ Found: the root cause, on step 1",
    ):
        assert line in feedback
    assert "step 1 of" in looked
    assert "✗1.1  Missed: Disobey Task Specification" in looked


def test_retagging_changes_neither_the_feedback_nor_the_score(db, session):
    _, score, again, later = drive(db, "c", "c", "<enter>uj11c", "c", session=session)
    assert "Found 0 of 2 agreed labels" in score
    assert "✗ Missed: 1.1" in again
    assert "Found 0 of 2 agreed labels" in later


def test_nothing_can_be_tagged_among_the_answers(db, cli, session):
    *_, reopened = drive(db, "c", "<escape>13ru", "c<enter>R", session=session)
    assert "Feedback, against 1 review" in reopened
    assert cli("labels", "list", "--annotator", "ann", "--json").json == []


def test_a_skipped_trace_gives_no_answers(db, session):
    [screen] = drive(db, "shard<enter>", session=session)
    assert "Scored on 0 of 1 trace" in screen
    assert "1.1" not in screen


def test_a_trace_that_a_search_leads_to_gets_no_real_review(db, session):
    other = store_trace(db, "other")
    with session:
        assert session.open_found(other.id).editor.review.round == "practice"


def test_real_work_does_not_begin_on_a_trace_whose_answers_were_shown(db, session):
    drive(db, "cc", session=session)
    with start_session(db, "ann") as again:
        assert again.queue.practice
    store_trace(db, "other")
    with start_session(db, "ann") as later:
        assert (later.resume().name, later.total) == ("other", 1)
