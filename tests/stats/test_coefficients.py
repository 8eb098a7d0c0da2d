"""Expected values are from publications, or from scikit-learn, statsmodels, irrCAC, nltk and scipy."""

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from annotator.stats.agreement import UNEQUAL_RATINGS, choice_agreement, mode_agreement, set_agreement
from annotator.stats.coincidences import Coincidences
from annotator.stats.jackknife import ordinal_leave_one_out
from annotator.stats.label_sets import SetCoincidences, label_sets, masi_distance
from annotator.stats.rater_pairs import cohen_kappas, largest_matching, near_misses
from annotator.stats.ratings import Ratings
from tests.stats.test_agreement import by_trace, near, ratings

# Both, first only, second only, neither; then same answer, Cohen, Fleiss, alpha, AC1, positive, negative.
TABLES = {
    "cohen": ((20, 5, 10, 15), (0.7, 0.4, 0.393939, 0.4, 0.405941, 0.727273, 0.666667)),
    "paradox": ((118, 5, 2, 0), (0.944, -0.023392, -0.028807, -0.024691, 0.940776, 0.971193, 0)),
    "never shared": ((0, 3, 2, 195), (0.975, -0.012146, -0.012658, -0.010127, 0.974367, 0, 0.987342)),
    "no variation": ((0, 0, 0, 3), (1, None, None, None, 1, None, 1)),
    # AgentRewardBench: all 106 doubly labelled items, then the 100 of GPT-4o on WebArena.
    "success": ((33, 6, 6, 60), (0.885714, 0.755245, 0.755245, 0.75641, 0.785605, 0.846154, 0.909091)),
    "side effect": ((4, 1, 3, 98), (0.962264, 0.647255, 0.646667, 0.648333, 0.957752, 0.666667, 0.98)),
    "looping": ((31, 7, 4, 64), (0.896226, 0.770382, 0.770178, 0.771262, 0.810791, 0.849315, 0.920863)),
    "success 100": ((33, 6, 4, 56), (0.89899, 0.786546, 0.786454, 0.787532, 0.808325, 0.868421, 0.918033)),
    "side effect 100": ((4, 1, 3, 92), (0.96, 0.646018, 0.64539, 0.647163, 0.954914, 0.666667, 0.978723)),
    "looping 100": ((28, 6, 4, 62), (0.9, 0.77396, 0.773858, 0.774989, 0.820724, 0.848485, 0.925373)),
}


@pytest.mark.parametrize(("counts", "expected"), TABLES.values(), ids=TABLES)
def test_every_coefficient_of_a_two_by_two_table(counts, expected):
    rated = by_trace(np.repeat(["11", "10", "01", "00"], counts))
    figure, pair = mode_agreement(rated), cohen_kappas(rated)[0, 1]
    assert (pair.both, pair.first_only, pair.second_only, pair.neither) == counts
    chance_corrected = (pair.kappa, figure.fleiss_kappa, figure.alpha, figure.ac1)
    specific = (figure.positive_agreement, figure.negative_agreement)
    assert (figure.percent_agreement, *chance_corrected, *specific) == near(expected)


def test_nothing_is_defined_without_a_unit_rated_twice():
    rated = ratings("10..", "..10")
    figure = mode_agreement(rated)
    assert (figure.percent_agreement, figure.fleiss_kappa, figure.ac1) == (None, None, None)
    assert cohen_kappas(rated) == {}


def test_gaps_leave_ac1_but_not_fleiss_kappa():
    example = Coincidences(ratings("123321412...", "1233224125.3", ".3332342251.", "12332441251."))
    assert (example.gwet_ac1(5), example.fleiss_kappa()) == near((0.775152, None))
    assert mode_agreement(ratings("10", "10", "1.")).fleiss_reason == UNEQUAL_RATINGS


def test_fleiss_kappa_of_fourteen_raters():
    counts = [
        *([0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]),
        *([7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]),
    ]
    table = Coincidences(ratings(*np.array([np.repeat(range(5), unit) for unit in counts]).T))
    assert (table.fleiss_kappa(), table.gwet_ac1(5)) == near((0.209931, 0.225614))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[18, 5, 0, 0], [15, 11, 4, 0], [1, 4, 6, 6], [0, 2, 4, 29]], (0.609524, 0.469182, 0.825888)),
        ([[15, 5, 0, 0], [15, 11, 3, 0], [1, 4, 5, 5], [0, 2, 4, 29]], (0.606061, 0.461069, 0.821899)),
    ],
)
def test_optimality_in_agentrewardbench_is_ordinal(table, expected):
    rated = ratings(*np.divmod(np.repeat(range(16), np.ravel(table)), 4))
    ordinal = choice_agreement(rated, ordinal=True)
    assert (ordinal.percent_agreement, choice_agreement(rated).alpha, ordinal.alpha) == near(expected)


@given(st.integers(0, 10_000))
def test_ordinal_alpha_without_a_cluster_equals_the_package_on_the_rest(seed):
    random = np.random.default_rng(seed)
    values, clusters = random.integers(-1, 3, (3, 40)), random.integers(0, 4, 40) * 2
    paired = Ratings(values, clusters, clusters, np.ones(40, int)).paired()
    gaps = np.where(values < 0, np.nan, values)
    assert ordinal_leave_one_out(paired) == near(
        [
            krippendorff.alpha(gaps[:, clusters != each], level_of_measurement="ordinal")
            for each in np.unique(paired.clusters)
        ]
    )


@pytest.mark.parametrize(
    ("first", "second", "distance"),
    [(0b11, 0b11, 0), (0b11, 0b1111, 0.666667), (0b11, 0b110, 0.888889), (1, 2, 1), (0, 1, 1), (0, 0, 0)],
)
def test_masi_distances(first, second, distance):
    assert masi_distance(np.array([first], np.uint8), np.array([second], np.uint8)) == near(distance)


def sets_of(rows, clusters=None):
    """A string of letters for each rater and unit, or None."""
    looked = np.array([[unit is not None for unit in row] for row in rows])
    modes = [
        ratings(
            *(["." if unit is None else int(mode in unit) for unit in row] for row in rows), clusters=clusters
        )
        for mode in "abcdefghijk"
    ]
    return label_sets(modes, looked)


def test_alpha_on_label_sets_tells_clean_from_not_looked_at():
    rows = [
        ["a", "ab", "", "c", "de", "", "fg", None],
        ["a", "a", "", "h", "dc", "i", "fg", "j"],
        ["a", None, "", "ch", None, "", "f", None],
    ]
    assert set_agreement(sets_of(rows)).alpha == near(0.47605)


@given(st.integers(0, 10_000))
def test_set_alpha_without_a_cluster_equals_alpha_on_the_rest(seed):
    random = np.random.default_rng(seed)
    rows = random.choice(np.array([None, "", "", "a", "ak", "k", "bk", "abk"]), (3, 8))
    clusters = random.integers(0, 3, 8) * 2
    table = SetCoincidences(sets_of(rows, clusters))
    rests = [rows[:, clusters != each] for each in np.unique(table.paired.clusters)]
    expected = [SetCoincidences(sets_of(rest)).alpha() if rest.size else None for rest in rests]
    assert [None if np.isnan(alpha) else alpha for alpha in table.leave_one_out()] == near(expected)


def test_near_misses_are_not_paired_nearest_first():
    rows = [[int(step in marks) for step in range(16)] for marks in ([3, 4, 9, 15], [4, 5, 12])]
    found = near_misses(ratings(*rows, clusters=[0] * 16), np.arange(16), [0, 1, 3]).values()
    assert [each.matches for each in found] == [1, 2, 3]
    assert [each.f1 for each in found] == near([0.285714, 0.571429, 0.857143])


def test_no_match_joins_two_traces():
    found = near_misses(by_trace([("01", "00"), ("00", "10")]), np.arange(4), [1, 10**30])
    assert [each.matches for each in found.values()] == [0, 0]


@given(st.sets(st.integers(0, 30), min_size=1), st.sets(st.integers(0, 30), min_size=1), st.integers(0, 4))
def test_the_matching_is_as_large_as_scipy_finds(first, second, within):
    first, second = np.array(sorted(first)), np.array(sorted(second))
    partners = maximum_bipartite_matching(csr_array(abs(first[:, None] - second) <= within))
    assert largest_matching(first, second, within) == (partners >= 0).sum()
