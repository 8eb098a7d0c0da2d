"""Figures that compare raters two at a time, on the units that both rated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from annotator.stats.agreement import NEVER_MARKED, NO_VARIATION
from annotator.stats.ratings import CLEAN, MARKED, MISSING, Integers, Ratings
from annotator.stats.scores import cohen_kappa


@dataclass(frozen=True, slots=True)
class Kappa:
    """Cohen's kappa, or the reason why there is none, and the table behind it."""

    kappa: float | None
    reason: str | None
    both: int
    first_only: int
    second_only: int
    neither: int


@dataclass(frozen=True, slots=True)
class Matching:
    """`matches` are pairs of `marks`. F1 is None if there are no marks."""

    f1: float | None
    matches: int
    marks: int


def _kappa(both: int, first: int, second: int, neither: int) -> Kappa:
    kappa = cohen_kappa({(1, 1): both, (1, 0): first, (0, 1): second, (0, 0): neither})
    reason = None if kappa is not None else NO_VARIATION if both else NEVER_MARKED
    return Kappa(kappa, reason, both, first, second, neither)


def cohen_kappas(ratings: Ratings) -> dict[tuple[int, int], Kappa]:
    """For each two raters who share a unit, by their rows."""
    states = np.vstack([ratings.values == MARKED, ratings.values == CLEAN]).astype(np.float64)
    raters = len(ratings.values)
    tables = ((states * ratings.weights) @ states.T).astype(np.int64).reshape(2, raters, 2, raters)
    return {
        (first, second): _kappa(*tables[:, first, :, second].ravel().tolist())
        for first, second in np.argwhere(np.triu(tables.any(axis=(0, 2)), 1)).tolist()
    }


def _walk(first: list[int], second: list[int], within: int) -> int:
    matches = one = other = 0
    while one < len(first) and other < len(second):
        gap = first[one] - second[other]
        matches += abs(gap) <= within
        one += gap <= within
        other += gap >= -within
    return matches


def largest_matching(first: Integers, second: Integers, within: int) -> int:
    """How many one-to-one pairs at most `within` apart two rising lists of steps can form."""
    steps = np.sort(np.concatenate([first, second]))
    # No pair spans a wider gap, and between two such gaps a lone mark always finds a partner.
    starts = steps[1:][np.diff(steps) > within]
    first_groups, second_groups = (np.searchsorted(starts, each, "right") for each in (first, second))
    fewest = np.minimum(
        *(np.bincount(each, minlength=len(starts) + 1) for each in (first_groups, second_groups))
    )
    crowded = fewest > 1
    walked = _walk(first[crowded[first_groups]].tolist(), second[crowded[second_groups]].tolist(), within)
    return int(np.count_nonzero(fewest == 1)) + walked


def _rated_by_both(values: Integers) -> Iterator[tuple[Integers, Integers, Integers]]:
    """For each two raters who share any: their units, and each one's ratings of them."""
    for first, second in combinations(values, 2):
        if len(units := np.flatnonzero((first != MISSING) & (second != MISSING))):
            yield units, first[units], second[units]


def near_misses(ratings: Ratings, places: Integers, tolerances: Sequence[int]) -> dict[int, Matching]:
    """Matching F1, summed over pairs of raters. `places` number the marked units in rising order."""
    marked = (ratings.values == MARKED).any(axis=0)
    places, traces = places[marked], ratings.traces[marked]
    longest = int(places.max(initial=0))
    # Traces are moved so far apart that no match can join two.
    places = places + traces * (longest + 1)
    pairs = [
        (places[units[first == MARKED]], places[units[second == MARKED]])
        for units, first, second in _rated_by_both(ratings.values.compress(marked, axis=1))
    ]
    marks = sum(len(first) + len(second) for first, second in pairs)
    found = {k: sum(largest_matching(*pair, min(k, longest)) for pair in pairs) for k in tolerances}
    return {k: Matching(2 * count / marks if marks else None, count, marks) for k, count in found.items()}


def share_within(steps: Ratings, within: int) -> float | None:
    """The share of a unit's pairs of answers that are at most `within` apart, averaged over units."""
    steps = steps.paired()
    close = np.zeros(len(steps.sizes))
    for units, first, second in _rated_by_both(steps.values):
        close[units] += np.abs(first - second) <= within
    return float((2 * close / (steps.sizes * (steps.sizes - 1))).mean()) if len(close) else None


def confusions(modes: Sequence[Ratings]) -> Integers:
    """For two modes, how often one rater gave only the one where another gave only the other. Symmetric."""
    states = np.stack([each.values for each in modes])
    disputed = ((states == MARKED).any(axis=1) & (states == CLEAN).any(axis=1)).sum(axis=0) > 1
    counts = np.zeros((len(modes), len(modes)))
    for first, second in combinations(states.compress(disputed, axis=2).swapaxes(0, 1), 2):
        first_only, second_only = (first == MARKED) & (second == CLEAN), (second == MARKED) & (first == CLEAN)
        swapped = first_only.any(axis=0) & second_only.any(axis=0)
        counts += first_only[:, swapped].astype(np.float64) @ second_only[:, swapped].T
    return (counts + counts.T).astype(np.int64)


def lone_votes(ratings: Ratings) -> Integers:
    """Three rows of counts by rater: marks on paired units; lone marks; lone clean verdicts."""
    marked, clean = ratings.values == MARKED, ratings.values == CLEAN
    yes, no = marked.sum(axis=0, dtype=np.int32), clean.sum(axis=0, dtype=np.int32)
    kinds = (marked & (yes + no > 1), marked & ((yes == 1) & (no > 1)), clean & ((no == 1) & (yes > 1)))
    return np.array([[np.count_nonzero(row) for row in kind] for kind in kinds], np.int64)
