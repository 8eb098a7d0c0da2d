"""Agreement on several yes-or-no questions at once: any of them, and the whole set with MASI."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotator.stats.ratings import MARKED, MISSING, Flags, Floats, Integers, Ratings, add_up, runs, sum_by

#: The number of the set with no labels.
EMPTY = 0
Bits = NDArray[np.uint8]

_BITS_IN = np.array([byte.bit_count() for byte in range(256)], np.int16)
_PAIRS_AT_ONCE, _PAIRS_IN_CACHE = 500_000, 50_000


def masi_distance(first: Bits, second: Bits) -> Floats:
    """Between sets whose members are packed into the bytes of the first axis."""
    one, other, shared = (
        _BITS_IN.take(each).sum(axis=0, dtype=np.int16) for each in (first, second, first & second)
    )
    return _masi(one, other, shared)


def _masi(one: Integers, other: Integers, shared: Integers) -> Floats:
    """From the sizes of two sets and of their overlap."""
    either = one + other - shared
    thirds = np.int16(1) + (shared == np.minimum(one, other)) + (shared == either)
    distances: Floats = (3 * either - thirds * shared) / (3 * np.maximum(either, 1))
    return distances


def _distance_sums(members: Bits, weights: Floats) -> Floats:
    """Each set's weighted distance to them all. There can be thousands, so distances come from a table."""
    sizes = _BITS_IN.take(members).sum(axis=0, dtype=np.int32)
    width = int(sizes.max(initial=0)) + 1
    other, shared = np.divmod(np.arange(width**2), width)
    # For each byte of a set and each value of it, how many members it shares with each set.
    overlaps = [_BITS_IN.astype(np.uint8)[np.arange(256)[:, None] & byte] for byte in members]
    sums = np.zeros(len(sizes))
    for size in np.unique(sizes):
        table, alike = _masi(np.full_like(other, size), other, shared), np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, 1 + len(alike) * len(sizes) // _PAIRS_IN_CACHE):
            places = np.tile(width * sizes.astype(np.intp), (len(batch), 1))
            for overlap, byte in zip(overlaps, members, strict=True):
                places += overlap[byte[batch]]
            # A matrix product would start threads, which cost more than they save here.
            sums[batch] = np.einsum("ij,j->i", table.take(places), weights)
    return sums


def any_of(modes: Sequence[Ratings]) -> Ratings:
    """Marked if any mode is, and clean if all are. A mode on which nobody has a verdict plays no part."""
    states = np.stack([each.values for each in [each for each in modes if each.rated.any()] or modes])
    return modes[0].with_values(np.where(states.max(axis=0) == MARKED, np.int8(MARKED), states.min(axis=0)))


@dataclass(frozen=True, slots=True)
class LabelSets:
    """Ratings whose categories are sets, and a column of packed `members` for each set."""

    ratings: Ratings
    members: Bits

    def without(self, rater: int) -> "LabelSets":
        values = np.delete(self.ratings.values, rater, axis=0)
        return LabelSets(self.ratings.with_values(values), self.members)


def label_sets(modes: Sequence[Ratings], looked: Flags) -> LabelSets:
    """Each rater's set on each unit, among the modes on which all who looked at that unit have a verdict."""
    states = np.stack([each.values for each in modes])
    looked = looked & (states != MISSING).any(axis=0)
    compared = ((states != MISSING) | ~looked).all(axis=1, keepdims=True)
    looked &= compared.any(axis=0)
    given = (states == MARKED) & compared & looked
    labelled = given.any(axis=0)
    packed = np.packbits(given[:, labelled], axis=0)
    numbers = np.zeros(packed.shape[1], np.int64)
    for byte in packed:
        _, examples, numbers = np.unique(numbers * 256 + byte, return_index=True, return_inverse=True)
    values = np.where(looked, EMPTY, MISSING).astype(np.int32)
    values[labelled] = numbers + 1
    members = np.hstack([np.zeros((len(packed), 1), np.uint8), packed[:, examples]])
    return LabelSets(modes[0].with_values(values), members)


class SetCoincidences:
    """The sums behind alpha with the MASI distance. No matrix of all sets by all sets is ever held."""

    def __init__(self, sets: LabelSets) -> None:
        self._members = sets.members
        self.paired = paired = sets.ratings.paired()
        self._width = width = sets.members.shape[1]
        raters, units = np.nonzero(paired.rated)
        values = paired.values[raters, units]
        keys, self._counts = sum_by(paired.clusters[units] * width + values, paired.weights[units])
        self._clusters, self._sets = np.divmod(keys, width)
        self._totals = add_up(self._sets, self._counts, width)

        # Equal answers are counted together, or the work would grow with the square of the raters.
        labelled = paired.values.max(axis=0, initial=EMPTY)[units] > EMPTY
        keys, counts = np.unique(units[labelled] * width + values[labelled], return_counts=True)
        apart = self._within(keys // width, keys % width, counts, len(paired.sizes))
        self._observed = add_up(paired.clusters, apart / (paired.sizes - 1))
        #: Each set's distance to all the ratings. It stays 0 for a set that nobody gave.
        self._to_all = np.zeros(width)
        given = np.flatnonzero(self._totals)
        self._to_all[given] = _distance_sums(sets.members[:, given], self._totals[given])

    def _within(self, groups: Integers, sets: Integers, counts: Floats | Integers, size: int) -> Floats:
        """For each group, the distances between all its ratings. `groups` are in rising order."""
        cells, inside = np.arange(len(groups)), np.zeros(size)
        later = np.searchsorted(groups, groups, "right") - cells - 1
        for batch in np.array_split(cells, 1 + later.sum() // _PAIRS_AT_ONCE):
            one, other = np.repeat(batch, later[batch]), runs(batch + 1, later[batch])
            distances = masi_distance(*(self._members.take(sets[each], axis=1) for each in (one, other)))
            inside += 2 * add_up(groups[one], counts[one] * counts[other] * distances, size)
        return inside

    def alpha(self) -> float | None:
        if np.count_nonzero(self._totals) < 2:
            return None
        return float(1 - (self._totals.sum() - 1) * self._observed.sum() / (self._totals @ self._to_all))

    def leave_one_out(self) -> Floats:
        """Alpha without each cluster that has a paired unit, in order. NaN where it is undefined."""
        clusters, sets, counts = self._clusters, self._sets, self._counts
        sizes = add_up(clusters, counts)
        inside = self._within(clusters, sets, counts, len(sizes))
        expected = self._totals @ self._to_all - 2 * add_up(clusters, counts * self._to_all[sets]) + inside
        observed = (self._totals.sum() - sizes - 1) * (self._observed.sum() - self._observed)
        # Counting the sets that remain is exact, where `expected` could miss zero by a rounding error.
        emptied = np.bincount(clusters[counts == self._totals[sets]], minlength=len(sizes))
        varied = np.count_nonzero(self._totals) - emptied > 1
        alphas: Floats = 1 - observed / np.where(varied, expected, np.nan)
        return alphas[sizes > 0]
