import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.stats import agreement
from annotator.stats.agreement import choice_agreement, mode_agreement
from annotator.stats.coincidences import Coincidences
from annotator.stats.jackknife import coefficient_interval, standard_error
from annotator.stats.ratings import Ratings


def near(value):
    return pytest.approx(value, abs=1e-5)


def ratings(*rows, clusters=None):
    """A string per rater and a digit per unit; "." is missing."""
    values = np.array([[-1 if digit == "." else int(digit) for digit in row] for row in rows])
    clusters = np.arange(values.shape[1]) if clusters is None else np.array(clusters)
    return Ratings(values, clusters, clusters, np.ones_like(clusters))


def by_trace(traces):
    clusters = [number for number, trace in enumerate(traces) for _ in trace[0]]
    return ratings(*map("".join, zip(*traces, strict=True)), clusters=clusters)


def package_alpha(values):
    return krippendorff.alpha(np.where(values < 0, np.nan, values), level_of_measurement="nominal")


def test_the_example_of_krippendorff_2011():
    example = ratings("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    figure = choice_agreement(example)
    assert (figure.units, figure.alpha, figure.percent_agreement) == (11, near(0.743421), near(0.818182))
    assert Coincidences(example).alpha("ordinal") == near(0.815388)
    assert Coincidences(example).alpha("interval") == near(0.849107)


def test_the_fourteen_raters_of_the_fleiss_example():
    counts = [
        *([0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]),
        *([7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]),
    ]
    figure = choice_agreement(ratings(*np.array([np.repeat(range(5), unit) for unit in counts]).T))
    assert (figure.alpha, figure.percent_agreement) == near((0.215574, 0.378022))


@pytest.mark.parametrize(
    ("both", "first", "second", "neither", "alpha", "positive"),
    [(20, 5, 10, 15, 0.4, 0.727273), (118, 5, 2, 0, -0.024691, 0.971193), (0, 3, 2, 195, -0.010127, 0)],
    ids=["cohen", "kappa paradox", "rare label never shared"],
)
def test_two_by_two_tables(both, first, second, neither, alpha, positive):
    figure = mode_agreement(by_trace(["11"] * both + ["10"] * first + ["01"] * second + ["00"] * neither))
    assert (figure.alpha, figure.positive_agreement) == near((alpha, positive))
    assert figure.marked == both + first + second


def test_not_looked_at_is_not_no():
    figure = mode_agreement(ratings("100101001010", "100101......"))
    assert (figure.alpha, figure.units, figure.marked) == (1, 6, 3)


@pytest.mark.parametrize(
    ("rows", "reason", "positive"),
    [
        (("000", "000"), agreement.NEVER_MARKED, None),
        (("111", "111"), agreement.NO_VARIATION, 1),
        (("10..", "..10"), agreement.NOT_PAIRED, None),
        (("001", "00."), agreement.NEVER_MARKED, None),
    ],
)
def test_an_undefined_alpha_says_why(rows, reason, positive):
    figure = mode_agreement(ratings(*rows))
    assert (figure.alpha, figure.interval) == (None, None)
    assert (figure.reason, figure.positive_agreement) == (reason, positive)


def test_jackknife_by_trace():
    first = ["0100", "00110", "000", "10001", "0010", "011000", "0000", "101"]
    second = ["0100", "00100", "000", "10001", "0001", "011000", "0100", "101"]
    table = Coincidences(by_trace(list(zip(first, second, strict=True))))
    alpha, left_out = table.alpha("nominal"), table.leave_one_out()
    assert alpha == near(0.720833)
    assert left_out == near([0.687831, 0.754663, 0.709524, 0.660714, 0.843915, 0.65625, 0.772786, 0.668478])
    assert standard_error(left_out) == near(0.163942)
    assert coefficient_interval(alpha, left_out) == near((0.333172, 1))


@pytest.mark.parametrize(
    ("cases", "given", "rough"), [(9, False, False), (10, True, True), (19, True, True), (20, True, False)]
)
def test_an_interval_needs_enough_traces_with_the_mode(cases, given, rough):
    figure = mode_agreement(by_trace([("110", "100")] + [("110", "110")] * (cases - 1) + [("00", "00")] * 30))
    assert (figure.cases, figure.traces) == (cases, cases + 30)
    assert (figure.interval is not None, figure.interval_reason is None, figure.rough) == (
        given,
        given,
        rough,
    )


@pytest.mark.parametrize(
    ("traces", "reason"),
    [
        ([("10", "10")] * 12, agreement.NO_SPREAD),
        ([("1100", "1000", "0100")] * 12, agreement.NO_SPREAD),
        ([("1", "1")] * 11 + [("1", "0")], agreement.RESTS_ON_ONE_CASE),
    ],
)
def test_no_interval_where_the_jackknife_breaks_down(traces, reason):
    figure = mode_agreement(by_trace(traces))
    assert figure.alpha is not None
    assert (figure.interval, figure.interval_reason) == (None, reason)


@pytest.mark.parametrize(("marked", "clean"), [("1", "0"), ("1" + "0" * 19, "0" * 20), ("0", "1")])
def test_the_interval_allows_for_shared_marks_that_twelve_cases_could_miss(marked, clean):
    figure = mode_agreement(by_trace([(marked, clean)] * 6 + [(clean, marked)] * 6 + [(clean, clean)] * 88))
    # The Wilson interval of 0 in 12 reaches 24%, which is nearly 3 shared cases.
    possible = by_trace([(marked, marked)] * 3 + [(marked, clean)] * 9 + [(clean, clean)] * 88)
    assert figure.interval[0] <= figure.alpha < 0
    assert figure.interval[1] == pytest.approx(package_alpha(possible.values), abs=0.03)


@given(st.integers(0, 10_000), st.integers(2, 5), st.sampled_from([2, 3, 40]))
def test_leaving_a_cluster_out_equals_the_package_on_the_rest(seed, raters, categories):
    random = np.random.default_rng(seed)
    values, clusters = random.integers(-1, categories, (raters, 40)), random.integers(0, 6, 40) * 3
    table = Coincidences(Ratings(values, clusters, clusters, np.ones_like(clusters)))
    present = np.unique(clusters[(values >= 0).sum(axis=0) > 1])
    assert table.alpha("nominal") == near(package_alpha(values))
    assert table.leave_one_out() == near([package_alpha(values[:, clusters != each]) for each in present])


def test_many_categories_give_the_same_alpha_without_the_package(monkeypatch):
    random = np.random.default_rng(0)
    values = np.where(random.random((3, 300)) < 0.7, np.arange(300) % 150, random.integers(-1, 150, (3, 300)))
    expected = package_alpha(values)
    monkeypatch.delattr(krippendorff, "alpha")
    assert choice_agreement(Ratings(values, np.arange(300), np.arange(300), np.ones(300, int))).alpha == near(
        expected
    )
