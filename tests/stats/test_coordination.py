from fractions import Fraction

import pytest
from scipy import integrate

from annotator.stats.coordination import area, buckets, difficulty, retention


def test_models_weigh_the_same_in_difficulty():
    assert difficulty([("a", True), ("a", True), ("a", True), ("b", False)]) == Fraction(1, 2)
    assert difficulty([]) is None


def test_buckets_are_scaled_and_exact_at_their_edges():
    assert buckets([Fraction(n, 20) for n in (5, 8, 12, 15)]) == [0, 3, 7, 9]
    assert buckets([Fraction(1, 2)] * 2) == [0, 0]


def test_area_is_that_of_trapezoids_between_the_buckets_with_runs():
    expected = integrate.trapezoid([0.9, 0.5, 0.1], [0.05, 0.35, 0.95])
    assert area({9: 0.1, 0: 0.9, 3: 0.5}) == pytest.approx(expected)
    assert retention({0: 0, 9: 0}, {0: 1, 9: 0}) is None
