import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing

import numpy as np
import pytest

from annotator.model.errors import AnnotatorError, StudyError, UsageError
from annotator.store.reviews.reviews import load_reviews
from annotator.workflows.labelling import saver
from annotator.workflows.labelling.starting import start_session
from tests.durability.studies import labels_in
from tests.support import store_trace


@pytest.fixture
def session(db):
    store_trace(db)
    with start_session(db, "ann") as session:
        yield session


def places(review):
    return {(label.mode, label.step, label.last_step) for label in review.labels}


def test_a_script_labels_with_no_screen(db, session):
    editor = session.review("main/run-1")
    editor.tag("Step repetition", np.int64(0), 3)
    editor.tag("FM-1.3", 1)
    editor.untag("1.3", 2)
    session.review("run-1").tag("2.2")
    editor.tag("3.1", 0)
    assert editor.undo() == "tag 3.1 on step 0"
    editor.complete()
    session.close()
    [review] = load_reviews(db)
    assert places(review) == {("1.3", 0, 1), ("1.3", 3, 3), ("2.2", None, None)}
    assert (review.status, review.covered, review.whole_trace) == ("complete", ((0, 3),), True)
    assert (review.selection, review.seen, review.seconds) == ("browsed", (), 0)


@pytest.mark.parametrize(
    ("act", "arguments", "message"),
    [
        ("tag", ("9.9", 0), "unknown mode"),
        ("tag", (1.3, 0), "as text"),
        ("tag", ("1.3", 4), "no step 4; this trace has steps 0 to 3"),
        ("tag", ("1.3", -1), "no step -1"),
        ("tag", ("1.3", "1"), "no step '1'"),
        ("tag", ("1.3", True), "no step True"),
        ("tag", ("1.3", 2, 1), "cannot begin at step 2"),
        ("tag", ("1.3", None, 1), "cannot begin"),
        ("untag", ("1.3", 1), "no 1.3 on step 1"),
        ("complete", ([0, 9],), "no step 9"),
        ("skip", (" ",), "reason"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(db, session, act, arguments, message):
    with pytest.raises(AnnotatorError, match=message):
        getattr(session.review("run-1"), act)(*arguments)
    session.close()
    assert load_reviews(db) == []


def test_an_edit_after_the_end_is_refused(session):
    editor = session.review("run-1")
    session.close()
    with pytest.raises(UsageError, match="closed"):
        editor.tag("1.3", 0)


def test_closing_on_a_locked_study_rescues_the_edits_once(db, session, monkeypatch):
    monkeypatch.setattr(saver, "LOCK_SECONDS", 0.05)
    editor = session.review("run-1")
    with closing(sqlite3.connect(db.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        editor.tag("1.3", 0)
        with pytest.raises(StudyError, match=r"(?s)locked.*1 unsaved edit"):
            session.close()
        session.close()
    assert labels_in(db.path) == [(0, "1.3")]


def test_a_script_that_never_closes_its_session_loses_nothing(db):
    store_trace(db)
    script = (
        "from annotator.store.database import Database\n"
        "from annotator.workflows.labelling.session import Session\n"
        f"Session(Database({str(db.path)!r}), 'ann').review('run-1').tag('1.3', 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert labels_in(db.path) == [(0, "1.3")]


def complete(db, trace, *modes):
    with start_session(db, "ann") as session:
        editor = session.review(trace)
        for mode in modes:
            editor.tag(mode, 0)
        editor.complete()


def test_a_round_that_lacks_a_trace_opens_the_review_that_exists(cli, db):
    store_trace(db, "early", collection="first")
    complete(db, "early", "1.3")
    store_trace(db, "late", collection="second")
    cli("assign", "ann", "--collection", "second")
    with warnings.catch_warnings(action="error"):
        complete(db, "early", "2.2")
    [review] = load_reviews(db)
    assert places(review) == {("1.3", 0, 0), ("2.2", 0, 0)}


def test_completing_a_second_round_warns_that_it_replaces_the_first(cli, db):
    store_trace(db)
    cli("assign", "ann", "--round", "pilot")
    complete(db, "run-1", "1.3")
    cli("assign", "ann", "--round", "main", "--again", "pilot")
    with pytest.warns(UserWarning, match="run-1: this review by ann replaces the one from round pilot"):
        complete(db, "run-1")
    assert {review.round: review.selection for review in load_reviews(db)} == dict.fromkeys(
        ("pilot", "main"), "random"
    )
