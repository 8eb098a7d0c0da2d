"""Who gave which answer on which unit: the input of every agreement figure."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

MISSING, CLEAN, MARKED = -1, 0, 1


def numbered(keys: Iterable[Hashable]) -> Integers:
    """Equal keys get equal numbers, counting from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def add_up(keys: Integers, weights: Integers | Floats, length: int = 0) -> Floats:
    """The sum of the weights of each key from 0 up."""
    return np.bincount(keys, weights, length).astype(np.float64, copy=False)


def sum_by(keys: Integers, weights: Integers | Floats) -> tuple[Integers, Floats]:
    """The distinct keys in order, and the sum of each one's weights, which are positive."""
    if keys.max(initial=0) > 4 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, add_up(places, weights)
    sums = add_up(keys, weights)
    present = np.flatnonzero(sums)
    return present, sums[present]


def runs(starts: Integers, lengths: Integers) -> Integers:
    """start, start + 1, ... for each start and length, end to end."""
    offsets: Integers = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return offsets + np.arange(len(offsets))


@dataclass(frozen=True)
class Ratings:
    """`values` has a row per rater and a column per unit, and holds categories from 0 up, or MISSING.

    `traces` numbers each unit's trace, and `clusters` what it was sampled with: its task, else its trace.
    A column whose ratings are all equal may stand for several units, and `weights` says how many.
    """

    values: Integers
    traces: Integers
    clusters: Integers
    weights: Integers

    @cached_property
    def rated(self) -> Flags:
        return self.values > MISSING

    @cached_property
    def sizes(self) -> Integers:
        """How many ratings each unit has."""
        sizes: Integers = self.rated.sum(axis=0, dtype=np.int32)
        return sizes

    def select(self, units: Flags) -> "Ratings":
        if units.all():
            return self
        return Ratings(
            self.values.compress(units, axis=1), self.traces[units], self.clusters[units], self.weights[units]
        )

    def with_values(self, values: Integers) -> "Ratings":
        """Other answers on the same units."""
        return Ratings(values, self.traces, self.clusters, self.weights)

    def paired(self) -> "Ratings":
        """Only the units with two ratings or more, which are all that agreement can be measured on."""
        return self.select(self.sizes >= 2)
