from hypothesis import given
from hypothesis import strategies as st

from annotator.model.traces.pairing import pair_runs
from annotator.model.traces.trace import Run


def paired(baseline, treatment):
    """A run is (task, repeat, success)."""
    return pair_runs([Run("a", *run) for run in baseline], [Run("b", *run) for run in treatment])


def cells(pairing):
    return [(pair.task_id, pair.cell) for pair in pairing.pairs]


def test_runs_pair_by_task_and_repeat_in_any_order():
    pairing = paired(
        [("x", 0, False), ("x", 1, True), ("y", 0, True), ("z", 0, False)],
        [("z", 0, False), ("y", 0, True), ("x", 1, False), ("x", 0, True)],
    )
    assert cells(pairing) == [
        ("x", "recovered"),
        ("x", "disrupted"),
        ("y", "both-succeed"),
        ("z", "both-fail"),
    ]
    assert not pairing.by_order


def test_repeats_numbered_apart_are_matched_in_order():
    pairing = paired([("x", 1, True), ("x", 0, False)], [("x", 10, False), ("x", 9, True)])
    assert cells(pairing) == [("x", "recovered"), ("x", "disrupted")]
    assert pairing.by_order


def test_runs_without_a_number_are_separate_attempts():
    pairing = paired([("x", None, True), ("x", None, False)], [("x", None, False)] * 3)
    assert cells(pairing) == [("x", "disrupted"), ("x", "both-fail")]
    assert (len(pairing.tasks[0].treatment), pairing.left_out, pairing.by_order) == (3, {}, True)


def test_a_shared_repeat_number_comes_before_the_order():
    pairing = paired([("x", 0, True), ("x", 1, True), ("x", 2, False)], [("x", 2, True), ("x", 7, True)])
    assert [(pair.baseline.repeat, pair.treatment.repeat) for pair in pairing.pairs] == [(0, 7), (2, 2)]


def test_nothing_is_guessed():
    pairing = paired(
        [(None, 0, True), ("twice", 0, True), ("twice", 0, False), ("open", 0, None)],
        [(None, 0, True), ("twice", 0, True), ("open", 0, True), ("alone", 0, True)],
    )
    assert not pairing.pairs
    counts = {reason: len(runs) for reason, runs in pairing.left_out.items()}
    assert counts == {"no_task_id": 2, "duplicate": 2, "unknown_outcome": 1, "no_partner": 3}


runs = st.lists(st.tuples(*map(st.sampled_from, ([None, "x", "y"], [None, 0, 1, 2], [None, True, False]))))


@given(runs, runs)
def test_every_run_is_accounted_for_once(baseline, treatment):
    pairing = paired(baseline, treatment)
    seen = [run for task in pairing.tasks for run in (*task.baseline, *task.treatment)]
    seen += [run for each in pairing.left_out.values() for run in each]
    assert len(seen) == len(set(map(id, seen))) == len(baseline) + len(treatment)
    matched = {id(run) for pair in pairing.pairs for run in (pair.baseline, pair.treatment)}
    assert len(matched) == 2 * sum(min(len(task.baseline), len(task.treatment)) for task in pairing.tasks)
