"""Difficulty and retention, after CooperBench (arXiv 2601.13295)."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

BUCKETS = 10


def difficulty(solo_runs: Iterable[tuple[Hashable, bool]]) -> Fraction | None:
    """1 minus the mean solo success over models, from (model, success). Exact, for the buckets' edges."""
    by_model: dict[Hashable, list[bool]] = defaultdict(list)
    for model, success in solo_runs:
        by_model[model].append(success)
    if not by_model:
        return None
    return 1 - Fraction(sum(Fraction(sum(own), len(own)) for own in by_model.values()), len(by_model))


def buckets(difficulties: Sequence[Fraction]) -> list[int]:
    """The bucket of each, from 0, once they are scaled to run from 0 to 1."""
    low, high = min(difficulties, default=0), max(difficulties, default=0)
    if low == high:
        return [0] * len(difficulties)
    return [min(int((each - low) * BUCKETS / (high - low)), BUCKETS - 1) for each in difficulties]


def area(success: dict[int, float]) -> float:
    """Under a curve of success by bucket, by trapezoids between the middles of the buckets that have runs."""
    sides = pairwise(sorted(success.items()))
    return sum((right - left) / BUCKETS * (first + second) / 2 for (left, first), (right, second) in sides)


def retention(solo: dict[int, float], coop: dict[int, float]) -> float | None:
    """The share of the area under the solo curve that cooperating agents keep."""
    solo_area = area(solo)
    return area(coop) / solo_area if solo_area else None
