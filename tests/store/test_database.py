import sqlite3

import pytest

from annotator.model.errors import DataError, StudyError
from annotator.model.reviews.history import replay
from annotator.model.reviews.review import Intervention, Note, RootCause
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.store.database import Database
from annotator.store.file.schema import VIEWS
from annotator.store.file.study_file import FORMAT_VERSION
from annotator.store.records import load_history
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import count_traces, find_trace
from annotator.store.traces.traces import load_trace
from tests.support import ROOT, store_review, store_trace


def test_a_newer_format_is_refused(db):
    db.rows(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(StudyError, match="upgrade annotator"):
        Database(db.path)


def test_a_failed_write_leaves_nothing(db):
    def store_then_fail():
        with db.write():
            store_trace(db)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store_then_fail()
    assert count_traces(db) == 0


def test_a_trace_comes_back_as_it_went_in(db):
    parts = [Part("reasoning", "a\nb"), Part("text", ""), Part("tool_call", '{"é": "\0😀"}', "look", "c1")]
    step = Step(
        "a", parts, "tool_call", ("b", "c"), 0, "span-9", RecordedIntervention("append", 0.9), {"k": [1]}
    )
    trace = store_trace(db, steps=["plain", step], success=False, metadata={"level": 2})
    assert load_trace(db, trace.id) == trace


def test_a_lone_surrogate_is_stored_as_a_stand_in(db):
    trace = store_trace(db, steps=["fine", "cut \ud83d"])
    assert [step.content for step in load_trace(db, trace.id).steps] == ["fine", "cut \ufffd"]


def test_history_only_grows_and_replays_to_the_stored_review(db):
    trace = store_trace(db)
    store_review(db, trace, "ann", [(0, "1.3")])
    marks = [(None, "2.2"), Intervention(1, "human", "unclear"), Note(None, "hm")]
    wanted = store_review(db, trace, "ann", marks, root_cause=RootCause(2, "coder"))
    [stored] = load_reviews(db)
    history = load_history(db, stored.id)
    assert (stored.marks, stored.root_cause) == (wanted.marks, wanted.root_cause)
    assert len(history) == 2
    assert replay(reversed(history)) == stored
    with pytest.raises(sqlite3.IntegrityError, match="only grows"):
        db.connection.execute("DELETE FROM history")


def test_every_way_to_name_a_trace(db):
    first = store_trace(db, "x/run", collection="a")
    second = store_trace(db, "x/run", steps=2, collection="b")
    assert [find_trace(db, name).id for name in (first.id, first.id[:9], "b/x/run")] == [
        first.id,
        first.id,
        second.id,
    ]
    with pytest.raises(DataError, match="fits several"):
        find_trace(db, "x/run")


@pytest.mark.parametrize(
    ("text", "found"), [("ÉCOLE", 1), ("100%", 1), ("1_0", 0), ("LOOKUP", 1), ("tool_call", 0)]
)
def test_search_is_literal_and_ignores_case(db, text, found):
    store_trace(db, steps=["école 100%", Step("a", [Part("tool_call", "{}", "lookup")])])
    assert count_traces(db, TraceFilter(text=text)) == found


@pytest.mark.parametrize("view", [view for view in VIEWS if view.startswith("v_")])
def test_views_work_and_are_documented(db, view):
    store_review(db, store_trace(db), "ann", [(0, "1.3"), Intervention(1, "append", "recovered")])
    cursor = db.connection.execute(f"SELECT * FROM {view}")
    assert cursor.fetchall()
    page = (ROOT / "docs" / "study-file.md").read_text(encoding="utf-8")
    [row] = [line for line in page.splitlines() if line.startswith(f"| `{view}`")]
    assert ", ".join(column[0] for column in cursor.description) in row
