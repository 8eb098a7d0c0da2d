import random

import pytest
from scipy import stats

from annotator.stats.correction import correct_rate


def sample(both, missed, extra, neither, ties=0):
    answers = [(1, True)] * both + [(1, False)] * missed + [(0, True)] * extra + [(0, False)] * neither
    answers += [(0.5, True), (0.5, False)] * ties
    return [(f"s{task}", *each) for task, each in enumerate(answers)]


def rest(marked, size):
    return [(f"r{task}", task < marked) for task in range(size)]


def width(bounds):
    return bounds[1] - bounds[0]


@pytest.mark.parametrize(
    ("table", "others", "expected"),
    [
        ((12, 4, 6, 78), (207, 900), 0.18351195),
        ((18, 2, 2, 78), (4, 5), 0.22246914),
        ((18, 2, 2, 78), (0, 5), 0.19143529),
        ((30, 0, 5, 95, 10), (90, 200), 0.32197761),
    ],
)
def test_the_estimate_is_that_of_ppi_py(table, others, expected):
    assert correct_rate(sample(*table), rest(*others)).prevalence == pytest.approx(expected)


def test_a_large_sample_gets_the_interval_of_ppi_py():
    figure = correct_rate(sample(120, 40, 60, 780), rest(2070, 9000))
    assert figure.interval == pytest.approx((0.16539874, 0.20166752), abs=0.002)


@pytest.mark.parametrize(
    ("table", "others"), [((18, 2, 2, 78), (0, 0)), ((0, 0, 0, 5), (1, 9)), ((2, 8, 30, 10), (400, 900))]
)
def test_a_judge_that_adds_nothing_leaves_peoples_own_figures(table, others):
    figure = correct_rate(sample(*table), rest(*others))
    own = stats.binomtest(sum(table[:2]), sum(table))
    assert figure.prevalence == figure.human_rate == own.statistic
    assert figure.interval == figure.human_interval == pytest.approx(own.proportion_ci(method="wilson"))


def test_the_estimates_are_possible_and_the_interval_is_never_wider_than_peoples():
    rng = random.Random(0)
    for _ in range(500):
        drawn = sample(*(rng.choice([0, 1, 3, 20]) for _ in range(3)), rng.randint(1, 60), rng.randint(0, 2))
        size = rng.choice([0, 1, 5, 200])
        figure = correct_rate(drawn, rest(rng.randint(0, size), size))
        assert width(figure.interval) <= width(figure.human_interval)
        assert figure.interval[0] <= figure.prevalence <= figure.interval[1]
        found, total = sum(human for _, human, _ in drawn), len(drawn) + size
        for estimate in {figure.prevalence, figure.rogan_gladen} - {None}:
            assert found / total <= estimate <= (found + size) / total


def test_the_judge_on_copies_of_the_sampled_runs_adds_no_certainty():
    drawn = sample(18, 2, 2, 78)
    figure = correct_rate(drawn, [(task, judge) for task, _, judge in drawn] * 9)
    assert figure.interval == figure.human_interval


@pytest.mark.parametrize(
    ("table", "others", "figure", "reason", "words"),
    [
        ((0, 0, 0, 0), (1, 2), "prevalence", "reason", "no trace"),
        ((0, 0, 0, 0), (1, 2), "interval", "interval_reason", "no trace"),
        ((12, 4, 6, 78), (0, 0), "rogan_gladen", "rogan_gladen_reason", "outside the sample"),
        ((0, 0, 0, 5), (1, 9), "rogan_gladen", "rogan_gladen_reason", "none of the sample"),
        ((0, 1, 1, 0), (1, 9), "rogan_gladen", "rogan_gladen_reason", "chance"),
    ],
)
def test_what_is_undefined_has_a_reason(table, others, figure, reason, words):
    result = correct_rate(sample(*table), rest(*others))
    assert getattr(result, figure) is None
    assert words in getattr(result, reason)
