import json

import pytest

from annotator.model.bundled import DEMO
from annotator.model.errors import DataError
from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, bundled_taxonomy
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.pairing import pair_runs
from annotator.queries.practice import load_keys
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import iter_traces
from annotator.store.traces.runs import collection_sizes, load_runs
from annotator.store.traces.traces import load_trace
from annotator.workflows.importing.demo import (
    REFERENCE_ANNOTATORS,
    build_demo,
    demo_session,
    holds_other_work,
)
from tests.support import store_review, store_trace

SIZES = {"baseline": 16, "demo": 12, "with-critic": 8}


@pytest.fixture
def traces(db):
    build_demo(db)
    return {
        summary.id: load_trace(db, summary.id) for summary in iter_traces(db, TraceFilter(collection="demo"))
    }


def test_the_traces_are_short_synthetic_and_in_file_order(db, traces):
    files = sorted((DEMO / "traces").iterdir())
    assert [trace.name for trace in traces.values()] == [path.stem.partition("-")[2] for path in files]
    assert collection_sizes(db) == SIZES
    for trace in traces.values():
        assert 6 <= len(trace.steps) <= 14
        assert trace.metadata["synthetic"]
        assert len({step.agent for step in trace.steps if step.by_agent}) >= 2
    assert any(step.parent is not None for trace in traces.values() for step in trace.steps)


def test_every_tool_result_answers_a_call_with_json_arguments(traces):
    for trace in traces.values():
        parts = [part for step in trace.steps for part in step.parts]
        calls = {part.call_id: json.loads(part.text) for part in parts if part.type == "tool_call"}
        results = {part.call_id for part in parts if part.type == "tool_result"}
        assert results
        assert results <= calls.keys()


@pytest.mark.parametrize("annotator", REFERENCE_ANNOTATORS)
def test_a_reference_set_is_a_models_review_of_every_trace(db, traces, annotator):
    reviews = load_reviews(db, annotator=annotator)
    assert {review.trace for review in reviews} == traces.keys()
    for review in reviews:
        trace = traces[review.trace]
        assert (review.kind, review.status) == ("model", "complete")
        assert (review.root_cause is None) == trace.success
        for label in review.labels:
            assert label.note
            step = trace.steps[label.step]
            assert step.kind == "tool_result" if label.mode.endswith("inside-success") else step.by_agent
        recorded = {n: step.intervention.mechanism for n, step in enumerate(trace.steps) if step.intervention}
        assert {one.step: one.mechanism for one in review.interventions} == recorded


@pytest.mark.parametrize("annotator", REFERENCE_ANNOTATORS)
def test_a_reference_set_shows_every_mode_and_both_effects_of_a_critic(db, traces, annotator):
    reviews = load_reviews(db, annotator=annotator)
    modes = {mode.code for name in DEFAULT_TAXONOMIES for mode in bundled_taxonomy(name).modes}
    shown = {label.mode for review in reviews for label in review.labels}
    assert shown == modes
    assert {"recovered", "disrupted"} <= {one.outcome for review in reviews for one in review.interventions}
    successes = [{label.mode for label in r.labels} for r in reviews if traces[r.trace].success]
    assert set() in successes
    assert any(found & {"3.2", "3.3"} for found in successes)


def test_the_sets_agree_on_most_labels_but_not_all(db, traces):
    first, second = (
        {(review.trace, label.key) for review in load_reviews(db, annotator=name) for label in review.labels}
        for name in REFERENCE_ANNOTATORS
    )
    assert len(first & second) > len(first ^ second) > 0


def test_building_again_changes_nothing(db, traces):
    store_review(db, next(iter(traces.values())), "ann", [(7, "1.1")])
    before = load_reviews(db)
    build_demo(db)
    assert load_reviews(db) == before
    assert collection_sizes(db) == SIZES


def test_a_users_trace_with_a_demo_name_gets_no_demo_labels(db):
    own = store_trace(db, "invoice-rounding")
    build_demo(db)
    assert load_reviews(db, traces=[own.id]) == []


def test_a_damaged_install_is_reported(db, tmp_path, monkeypatch):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces" / "cut.json").write_text('{"steps": [')
    monkeypatch.setattr("annotator.workflows.importing.demo.DEMO", tmp_path)
    with pytest.raises(DataError, match=r"damaged.*cut\.json"):
        build_demo(db)


def test_the_experiment_shows_each_thing_that_a_critic_can_do(db, cli):
    build_demo(db)
    pairs = pair_runs(load_runs(db, "baseline"), load_runs(db, "with-critic")).pairs
    cells = sorted(pair.cell for pair in pairs)
    assert cells == ["both-fail", "both-succeed", *["disrupted"] * 3, *["recovered"] * 3]
    fired, mechanisms = {}, set()
    for pair in pairs:
        plain, treated = (load_trace(db, run.trace) for run in (pair.baseline, pair.treatment))
        marks = {n: step.intervention for n, step in enumerate(treated.steps) if step.intervention}
        assert plain.metadata["synthetic"]
        assert treated.metadata["synthetic"]
        assert not any(step.intervention for step in plain.steps)
        assert all(mark.score and mark.feedback for mark in marks.values())
        assert (plain.id == treated.id) == (not marks)
        if marks:
            first = min(marks)
            assert plain.steps[:first] == treated.steps[:first] != []
            assert plain.steps[first].content == (marks[first].rolled_back or treated.steps[first].content)
        fired[pair.task_id] = list(marks)
        mechanisms |= {mark.mechanism for mark in marks.values()}
    assert mechanisms == {"rollback", "append"}
    assert (fired["van-hire"], fired["lease-notice"], fired["service-port"]) == ([1], [1, 3, 5], [])
    assert [pair.task_id for pair in pairs if pair.treatment.no_answer] == ["lease-notice"]
    flaky = cli("reliability", "baseline", "--json").json["flaky"]
    assert [task["task_id"] for task in flaky] == ["march-revenue", "member-count"]


def test_the_demo_with_peoples_additions_is_still_the_demo(db):
    assert not holds_other_work(db)
    build_demo(db)
    store_trace(db, collection="tried-out")
    assert not holds_other_work(db)


@pytest.mark.parametrize("collection", ["main", *SIZES])
def test_a_study_is_someones_own_whatever_its_collection_is_called(db, collection):
    store_trace(db, collection=collection)
    assert holds_other_work(db)


def test_a_newcomer_practises_on_the_commonest_modes_and_then_labels_the_rest(db, traces):
    with demo_session(db, "new") as session:
        course = [each.id for each in session.queue.walk(None, 1)]
        assert traces[course[0]].name == "invoice-rounding"
        assert session.home.sequel.progress("new") == (set(), 7)
        for trace in course:
            session.review(trace).complete()
    keys = load_keys(db, "practice-new").values()
    taught = [each for key in keys for each in key.modes if each.answers and each.taxonomy]
    # The six commonest in Cemri et al.
    assert {each.mode for each in taught} >= {"1.3", "2.6", "1.5", "1.1", "3.3", "3.2"}
    assert all(len(answer.reasons) == 2 for each in taught for answer in each.answers)
    assert {key.basis for key in keys} == {"2 model-labelled reviews"}
    with demo_session(db, "new") as session:
        assert (session.queue.practice, session.total) == (False, 7)
        assert not any(trace in session.queue for trace in course)
    with demo_session(db, "another") as session:
        assert session.queue.round == "practice-another"


def test_someone_with_labels_in_the_demo_goes_on_where_they_were(db, traces):
    store_review(db, next(iter(traces.values())), "ann", [(7, "1.1")])
    with demo_session(db, "ann") as session:
        assert (session.queue.round, len(session.finished), session.total) == (None, 1, 12)
