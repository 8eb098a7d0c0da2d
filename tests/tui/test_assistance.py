import pytest

from annotator.model.reviews.review import Label, RootCause
from annotator.model.traces.hints import Hint, Hints, reports_an_error
from annotator.model.traces.trace import Part, Step
from annotator.store.reviews.reviews import find_review
from annotator.store.traces.listing import iter_traces
from annotator.store.traces.traces import load_trace
from annotator.tui.views.assisted import AssistedView
from tests.support import make_trace, store_review, store_trace
from tests.tui.driving import drive

PLAN = "I will read the billing module first and then run the whole test suite"


def result(text, is_error=None):
    return Step("tool", [Part("tool_result", text, is_error=is_error)], "tool_result")


def call(arguments):
    return Step("bot", [Part("tool_call", arguments, "get_reservation_details")], "tool_call")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Error: no such user", True),
        ("KeyError: 'x'", True),
        ('{"status": 200, "body": {"error": "quota"}}', True),
        ("{'success': False}", True),
        ("exitcode: 1 (execution failed)", True),
        ("exitcode: 0 (execution succeeded)", False),
        ('{"error": null, "errors": []}', False),
        ("The margin of error is 3%", False),
    ],
)
def test_errors_inside_a_success(text, expected):
    assert reports_an_error(result(text)) is expected
    assert not reports_an_error(result(text, is_error=True))


def test_repeats():
    steps = [
        PLAN,
        PLAN,
        PLAN.replace("whole", "full"),
        call('{"id": "A1"}'),
        call('{"id": "A2"}'),
        call('{"id": "A1"}'),
    ]
    hints = Hints(make_trace(steps=steps))
    assert [hints.at(step) for step in range(6)] == [
        None,
        None,
        Hint("repeat", 0),
        None,
        None,
        Hint("repeat", 3),
    ]


def test_tau_bench_airline_has_73_errors(cli, db, corpus):
    cli("import", corpus / "tau_bench" / "gpt-4o-airline.json")
    assert (
        sum(reports_an_error(step) for each in iter_traces(db) for step in load_trace(db, each.id).steps)
        == 73
    )


def test_hints_are_not_labels_and_the_review_records_them(db):
    steps = [PLAN, "fine", PLAN, result("Error: gone")]
    hinted, plain = store_trace(db, "hinted", steps), store_trace(db, "plain", steps)
    off, on, _ = drive(db, "", "H", "hh41Hcc")
    assert "error?" not in off
    assert "error?" in on
    assert "≈0" in on
    first, second = (find_review(db, trace.id, "ann") for trace in (hinted, plain))
    assert [(label.step, label.mode) for label in first.labels] == [(3, "silent:error-inside-success")]
    assert (first.hints, second.hints) == (True, False)


def test_suggestions_take_one_key_and_end_independence(cli, db):
    trace = store_trace(db)
    quoted = Label("1.3", "mast@3", 1, evidence="thing 1")
    store_review(db, trace, "bot", [quoted, (2, "2.6"), (None, "3.2")], kind="model", root_cause=RootCause(3))
    store_review(db, trace, "other")

    def view(shell):
        return AssistedView(shell, shell.session.resume(), "bot")

    first, _ = drive(db, "", "<tab>y<tab>d", view=view)
    [resumed] = drive(db, "<tab>y<tab>yc", view=view)
    review = find_review(db, trace.id, "ann")
    assert "2.6?" in first
    assert "2.6?" not in resumed
    assert set(review.labels) == {quoted, Label("3.2", "mast@3")}
    assert review.root_cause == RootCause(3)
    assert cli("agree", "--json").json["left_out"]["not_blind"] == 1
