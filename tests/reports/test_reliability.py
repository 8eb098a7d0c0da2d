from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.model.identity import stable_id
from annotator.model.traces.trace import Run
from annotator.stats.reliability import pass_at_k, pass_hat_k
from annotator.store.traces.runs import add_run
from tests.support import store_trace

# Sierra Research's tau-bench, gpt-4o on airline: a word for each task, a digit for each trial.
AIRLINE = """
0000 0100 0010 0000 0000 0100 1000 0010 0000 0000 0000 1000 1111 0110 0000 0011 0001
0001 1111 0000 1111 0111 0000 0000 1111 0000 1010 0110 0000 1000 0101 1001 0000 0000
1101 1111 1111 0111 1111 1000 1101 0101 1111 1000 1010 1001 0110 0100 1111 1111
"""


def store_runs(db, rows):
    for number, row in enumerate(rows):
        add_run(db, Run("main", *row, id=stable_id(number)))


def test_the_airline_trials_give_the_published_curve(db, cli):
    trials = enumerate(AIRLINE.split())
    store_runs(db, [(str(task), n, digit == "1") for task, word in trials for n, digit in enumerate(word)])
    report = cli("reliability", "main", "--json").json
    assert report["pass_hat_k"] == pytest.approx({"1": 0.42, "2": 0.273333, "3": 0.22, "4": 0.2}, abs=1e-6)
    assert report["pass_at_k"] == pytest.approx({"1": 0.42, "2": 0.566667, "3": 0.66, "4": 0.72}, abs=1e-6)
    assert report["tasks_used"] == dict.fromkeys("1234", 50)


def test_the_real_airline_file_gives_the_published_curve(cli, corpus):
    cli("import", corpus / "tau_bench" / "gpt-4o-airline.json", "--collection", "airline")
    curve = cli("reliability", "airline", "--json").json["pass_hat_k"]
    assert [round(value, 3) for value in curve.values()] == [0.420, 0.273, 0.220, 0.200]


@given(st.lists(st.lists(st.booleans(), max_size=6), max_size=5), st.integers(1, 7))
def test_the_figures_match_counting_every_subset(tasks, k):
    counts = [(sum(runs), len(runs)) for runs in tasks]
    for figure, passes in ((pass_hat_k, all), (pass_at_k, any)):
        shares = [fmean(map(passes, combinations(runs, k))) for runs in tasks if len(runs) >= k]
        assert figure(counts, k) == (pytest.approx(fmean(shares)) if shares else None)


def test_unequal_repeats_count_and_doubtful_runs_do_not(db, cli):
    unnumbered = [("a", None, True), ("a", None, True), ("a", None, False)]
    doubled = [("b", 0, True), ("b", 0, False), ("b", 1, True)]
    store_runs(db, [*unnumbered, *doubled, ("b", 2, None), (None, 0, True)])
    report = cli("reliability", "main", "--json").json
    assert report["pass_hat_k"] == pytest.approx({"1": 5 / 6, "2": 1 / 3, "3": 0})
    assert report["tasks_used"] == {"1": 2, "2": 1, "3": 1}
    assert report["left_out"] == {"no_task_id": 1, "duplicate": 2, "unknown_outcome": 1}
    assert report["flaky"] == [{"task_id": "a", "successes": 2, "runs": 3, "traces": []}]
    text = cli("reliability", "main", "--markdown").out
    assert "2 runs sharing a task and a repeat number" in text
    assert "cover different tasks" in text
    assert "no traces to label" in cli("reliability", "main", "--label", code=1).err


def test_with_no_known_outcome_the_figures_are_null(db, cli):
    store_runs(db, [("a", 0, None)])
    report = cli("reliability", "main", "--json").json
    assert report["pass_hat_k"] == report["pass_at_k"] == {"1": None}
    assert report["reason"]
    assert "unknown outcome" in cli("reliability", "main").out
    assert "none is flaky" in cli("reliability", "main", "--label", code=1).err


def test_many_repeats_give_the_usual_k_and_the_largest(db, cli):
    store_runs(db, [("a", n, n > 0) for n in range(40)])
    curve = cli("reliability", "main", "--json").json["pass_hat_k"]
    assert list(curve)[-4:] == ["20", "25", "32", "40"]
    assert curve["32"] == pytest.approx(8 / 40)


def test_labelling_takes_a_flaky_tasks_runs_together(db, cli, monkeypatch):
    for repeat in (1, 0):
        for task in "abc":
            success = task == "b" or bool(repeat)
            store_trace(db, f"{task}{repeat}", task_id=task, repeat=repeat, success=success)
    seen = []

    def read_all(session, greeting):
        opened = map(session.open, session.home.walk(None, 1))
        seen.extend((each.trace.name, each.editor.review.selection) for each in opened)
        session.saver.close()

    monkeypatch.setattr("annotator.tui.launch.label", read_all)
    assert "0 of 4 traces" in cli("reliability", "main", "--label").err
    assert seen == [(name, "flaky") for name in ("a0", "a1", "c0", "c1")]
    cli("reliability", "main", "--label", "--json", code=2)
