"""The examples of a mode that the picker shows."""

from annotator.model.reviews.review import MODES, Label, Quote, Ruling
from annotator.workflows.labelling.examples import examples_of
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session
from tests.support import store_review, store_trace


def test_own_examples_are_the_latest_with_their_quote_or_note(db):
    first, second = store_trace(db, "first"), store_trace(db, "second")
    label = Label("1.3", "mast@3", 1, note="again")
    store_review(db, first, "ann", [label, Quote(label.key, 1, "thing 1")])
    store_review(db, second, "bob", [(0, "1.3")])
    with Session(db, "ann") as session:
        assert examples_of(session, "1.3", second.id) == ["You: “thing 1” · again"]
        editor = session.review("second")
        editor.tag("1.3", 2)
        assert examples_of(session, "1.3", second.id) == [
            "You: second says thing 2",
            "You: “thing 1” · again",
        ]
        editor.undo()
        assert len(examples_of(session, "1.3", second.id)) == 1
        assert examples_of(session, "1.1", second.id) == []


def test_rulings_come_only_from_traces_that_one_is_done_with(db):
    traces = {name: store_trace(db, name) for name in ("done", "begun", "new")}
    store_review(db, traces["done"], "ann")
    store_review(db, traces["begun"], "ann", status="draft")
    for name, trace in traces.items():
        ruling = Ruling(1, MODES, "1.3", settled=True, reason=f"why {name}")
        store_review(db, trace, "lead", [(1, "1.3"), ruling], role="adjudication")
    with Session(db, "ann") as session:
        assert examples_of(session, "1.3", traces["new"].id) == ["Ruled: why done"]
        assert examples_of(session, "1.3", traces["done"].id) == []


def test_a_trace_that_is_assigned_again_gives_no_example(db, cli):
    trace = store_trace(db)
    cli("assign", "ann", "--round", "one")
    store_review(db, trace, "ann", [(1, "1.3")], round="one")
    store_review(db, trace, "lead", [(1, "1.3")], role="adjudication")
    cli("assign", "ann", "--round", "two", "--again", "one")
    with start_session(db, "ann") as session:
        assert examples_of(session, "1.3", None) == []
