"""Many actions' rows as arrays, so that words are looked up once however often a model is fitted."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from annotator.learning.signals import FIELDS, Row
from annotator.stats.ratings import Flags, Floats, Integers


@dataclass(frozen=True, slots=True)
class WordTable:
    """Row by row, the `columns` of the words that it has, up to each of the `ends`. Both are in order.

    Making a sparse matrix of them takes longer than scoring a row, so only training does.
    """

    words: list[str]
    columns: Integers
    ends: Integers

    @classmethod
    def of(cls, words: list[str], present: csr_array) -> Self:
        return cls(words, present.indices, present.indptr)

    @property
    def present(self) -> csr_array:
        """It has a 1 where a row has the word of that column."""
        entries = np.ones(len(self.columns)), self.columns, self.ends
        return csr_array(entries, shape=(len(self.ends) - 1, len(self.words)))

    def sums(self, *values: Floats) -> Floats:
        """For each list of a value for every word, the sum in every row."""
        size = len(self.ends) - 1
        rows = np.arange(size).repeat(self.ends[1:] - self.ends[:-1])
        return np.array([np.bincount(rows, each[self.columns], size) for each in values], dtype=np.float64)


class _Collector:
    def __init__(self) -> None:
        self._columns: dict[str, int] = defaultdict(count().__next__)
        self._entries, self._ends = array("i"), array("i", [0])

    def add(self, words: Iterable[str]) -> None:
        self._entries.extend(map(self._columns.__getitem__, words))
        self._ends.append(len(self._entries))

    def table(self) -> WordTable:
        # A set's order differs between runs of Python, and sums in another order would give another file.
        words = sorted(self._columns)
        renumbered = np.array([self._columns[word] for word in words]).argsort()
        ends = np.asarray(self._ends)
        offsets = (np.arange(len(ends) - 1) * len(words)).repeat(ends[1:] - ends[:-1])
        places = offsets + renumbered[np.asarray(self._entries)]
        places.sort()
        places -= offsets
        return WordTable(words, places.astype(np.int32), ends)


@dataclass(frozen=True, slots=True)
class Table:
    """`signals` are on a log scale, so that one very long step or run does not outweigh the rest."""

    signals: Floats
    fields: dict[str, WordTable]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        collectors, signals, size = [_Collector() for _ in FIELDS], array("d"), 0
        for row in rows:
            signals.extend(row.signals)
            size += 1
            for collector, words in zip(collectors, row.words, strict=True):
                collector.add(words)
        fields = {name: collector.table() for name, collector in zip(FIELDS, collectors, strict=True)}
        return cls(np.log1p(np.asarray(signals).reshape(size, -1 if size else 0)), fields)

    def only(self, rows: Flags | Integers) -> Self:
        fields = {name: WordTable.of(each.words, each.present[rows]) for name, each in self.fields.items()}
        return type(self)(self.signals[rows], fields)
