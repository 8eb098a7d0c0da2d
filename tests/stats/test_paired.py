import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from annotator.model.traces.pairing import pair_runs
from annotator.model.traces.trace import Run
from annotator.stats import sign_flip
from annotator.stats.paired import holm, mcnemar_p, measure_effect
from annotator.stats.paired_intervals import tango_interval, these_tasks_interval
from annotator.stats.paired_power import tasks_needed
from annotator.stats.sign_flip import TaskCounts, sign_flip_p

counts = st.integers(0, 300)


def effect_of(tasks):
    """A task is its successes and runs in the baseline, and then in the treatment."""
    arms = (
        [
            Run("", str(at), run, run < task[side])
            for at, task in enumerate(tasks)
            for run in range(task[side + 1])
        ]
        for side in (0, 2)
    )
    return measure_effect(pair_runs(*arms).tasks)


def single_runs(both_fail, recovered, disrupted, both_succeed):
    cells = {(0, 0): both_fail, (0, 1): recovered, (1, 0): disrupted, (1, 1): both_succeed}
    return [TaskCounts(before, 1, after, 1) for (before, after), count in cells.items() for _ in range(count)]


def some_tasks(rng, even):
    tasks, lift = [], rng.random()
    for _ in range(rng.randint(2, 12)):
        runs = [rng.randint(1, 7)] * 2 if even else [rng.randint(1, 7), rng.randint(1, 7)]
        after = sum(rng.random() < lift for _ in range(runs[1]))
        tasks.append(TaskCounts(rng.randint(0, runs[0]), runs[0], after, runs[1]))
    return tasks


@given(counts, counts)
def test_mcnemar_is_the_binomial_test(gained, lost):
    expected = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1
    assert mcnemar_p(gained, lost) == pytest.approx(expected)
    assert sign_flip_p(single_runs(1, gained, lost, 3)) == pytest.approx(expected)


def test_the_sign_flip_test_is_scipys_exact_permutation_test():
    rng = random.Random(0)
    for _ in range(30):
        tasks = some_tasks(rng, even=True)
        whole = [round(420 * task.difference) for task in tasks]
        expected = stats.permutation_test([whole], np.sum, permutation_type="samples", n_resamples=np.inf)
        assert sign_flip_p(tasks) == pytest.approx(expected.pvalue)


def test_a_lone_run_that_beats_the_mean_on_easy_tasks_is_no_verdict():
    # Each of ten tasks fails 2 runs of 21, and the treatment's one run is never among them.
    assert sign_flip_p([TaskCounts(18, 20, 1, 1)] * 10) == pytest.approx(2 * (19 / 21) ** 10)


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("rounded", [False, True])
def test_better_outcomes_never_weaken_the_evidence(even, rounded, monkeypatch):
    if rounded:
        monkeypatch.setattr(sign_flip, "_MOST_WORK", 0)
    rng, tried = random.Random(0), 0
    for _ in range(200):
        tasks = some_tasks(rng, even)
        if sum(task.difference for task in tasks) <= 0:
            continue
        first, *others = tasks
        better = [
            [first._replace(after=min(first.after + 1, first.runs_after)), *others],
            [first._replace(before=max(first.before - 1, 0)), *others],
            [*tasks, first._replace(before=0, after=first.runs_after)],
            [*tasks, first._replace(before=0, after=0)],
        ]
        tried += 1
        assert max(map(sign_flip_p, better)) <= sign_flip_p(tasks) + 1e-12
    assert tried > 50


@pytest.mark.parametrize("even", [True, False])
def test_the_interval_and_the_rates_agree_with_the_verdict_and_the_effect(even):
    rng, verdicts = random.Random(1), set()
    for _ in range(300):
        effect = effect_of(some_tasks(rng, even))
        low, high = effect.interval
        assert -1 <= low <= effect.net_effect <= high <= 1
        assert effect.verdict == ("helps" if low > 0 else "harms" if high < 0 else "inconclusive")
        failure, recovery, disruption = (effect.rate(name).share or 0 for name in effect.shares.rates)
        assert failure * recovery - (1 - failure) * disruption == pytest.approx(effect.net_effect)
        verdicts.add(effect.verdict)
    assert len(verdicts) == 3


def test_many_runs_of_one_task_get_welchs_interval():
    expected = stats.ttest_ind([1] * 600 + [0] * 400, [1] * 250 + [0] * 250, equal_var=False)
    interval = these_tasks_interval([TaskCounts(250, 500, 600, 1000)], 0.1)
    assert interval == pytest.approx(expected.confidence_interval(), abs=0.001)


@given(counts, counts, counts)
def test_tango_holds_the_estimate_and_agrees_with_the_score_test(gained, lost, same):
    size = gained + lost + same or 1
    low, high = tango_interval(gained, lost, size)
    assert -1 <= low <= (gained - lost) / size <= high <= 1
    assert (low > 0 or high < 0) == ((gained - lost) ** 2 > stats.chi2.ppf(0.95, 1) * (gained + lost))


def test_holm_steps_down_and_never_falls():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


@pytest.mark.parametrize("alpha", [0.05, 0.0125])
@pytest.mark.parametrize(
    "table", [(118, 16, 9, 7), (35, 7, 11, 47), (12, 1, 7, 1), (15, 5, 0, 0), (19, 10, 9, 12)]
)
def test_the_tasks_needed_give_about_80_percent_power(table, alpha):
    size = tasks_needed(effect_of(single_runs(*table)), alpha)
    _, gained, lost, _ = np.random.default_rng(0).multinomial(size, np.divide(table, sum(table)), 10_000).T
    significant = 2 * stats.binom.cdf(np.minimum(gained, lost), gained + lost, 0.5) < alpha
    assert 0.785 <= significant.mean() <= 0.84


def test_the_tasks_needed_with_repeats_give_about_80_percent_power():
    rng = random.Random(0)
    pilot = [
        TaskCounts(before, 4, after, 4) for before, after in [(0, 2), (1, 2), (2, 1), (0, 0), (1, 4), (4, 3)]
    ]
    size = tasks_needed(effect_of(pilot))
    assert 0.77 <= np.mean([sign_flip_p(rng.choices(pilot, k=size)) < 0.05 for _ in range(500)]) <= 0.9
