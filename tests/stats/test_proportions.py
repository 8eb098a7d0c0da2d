import random

import numpy as np
import pytest
from scipy import stats

from annotator.stats.proportions import effective_size, newcombe_interval, phi, proportion


def answers(clusters):
    return [(name, at < yes) for name, (yes, size) in enumerate(clusters) for at in range(size)]


@pytest.mark.parametrize(("count", "total"), [(0, 1), (1, 1), (0, 20), (1, 29), (81, 263), (15, 15)])
def test_independent_traces_get_scipys_wilson_interval(count, total):
    figure = proportion((at, at < count) for at in range(total))
    assert figure.interval == pytest.approx(
        tuple(stats.binomtest(count, total).proportion_ci(method="wilson"))
    )
    assert figure.clusters == figure.total


def test_repeated_tasks_follow_statsmodels():
    # OLS on a constant, cov_type="cluster" and plain, gave the design effect; proportion_confint the bounds.
    clusters = [
        (3, 4),
        (0, 4),
        (1, 3),
        (2, 4),
        (0, 2),
        (4, 5),
        (1, 4),
        (0, 4),
        (2, 3),
        (1, 4),
        (3, 4),
        (0, 3),
    ]
    assert effective_size(clusters) == pytest.approx(21.5660582)
    assert proportion(answers(clusters)).interval == pytest.approx((0.21343626, 0.59365324))


@pytest.mark.parametrize("failing", [0, 3, 10])
def test_copies_of_a_run_add_no_certainty(failing):
    figure = proportion(answers([(5 * (task < failing), 5) for task in range(10)]))
    assert figure.interval == pytest.approx(
        tuple(stats.binomtest(failing, 10).proportion_ci(method="wilson"))
    )


@pytest.mark.parametrize("truth", [0.05, 0.3])
def test_the_interval_covers_the_truth_when_runs_of_a_task_are_alike(truth):
    rng, covered = random.Random(0), 0
    for _ in range(500):
        rates = [rng.betavariate(truth, 1 - truth) for _ in range(30)]
        low, high = proportion(
            (task, rng.random() < rates[task]) for task in range(30) for _ in range(5)
        ).interval
        covered += low <= truth <= high
    assert 0.93 <= covered / 500 <= 0.995


def test_a_tie_counts_as_its_share_of_the_votes():
    figure = proportion(enumerate([True] * 20 + [0.5] * 40 + [False] * 140))
    assert (repr(figure.count), figure.share) == ("40", 0.2)
    assert figure.interval == pytest.approx(stats.binomtest(40, 200).proportion_ci(method="wilson"))
    assert proportion(enumerate([0.5, True])).count == 1.5
    assert repr(proportion(("task", 0.1) for _ in range(30)).count) == "3"


def test_phi_is_pearsons_correlation():
    one, other = np.random.default_rng(0).random((2, 50)) < 0.4
    expected = stats.pearsonr(one * 1, other * 1).statistic
    assert phi((one & other).sum(), one.sum(), other.sum(), 50) == pytest.approx(expected)
    assert phi(3, 10, 3, 10) is None


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((56, 70, 48, 80), (0.052431, 0.333873)),
        ((5, 5, 0, 5), (0.385549, 1.0)),
        ((0, 5, 0, 5), (-0.434482, 0.434482)),
        ((1, 3, 7, 9), (-0.75937, 0.118081)),
    ],
)
def test_a_difference_of_shares_has_the_interval_that_statsmodels_gives(counts, expected):
    yes, size, other, other_size = counts
    found = newcombe_interval(yes / size, size, other / other_size, other_size)
    assert found == pytest.approx(expected, abs=1e-6)
