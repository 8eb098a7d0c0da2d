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
    """`present` has a 1 where a row has the word of that column. The words are in order."""

    words: list[str]
    present: csr_array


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
        renumbered = np.argsort([self._columns[word] for word in words]).astype(np.int32)
        entries = np.ones(len(self._entries)), renumbered[np.asarray(self._entries)], np.asarray(self._ends)
        present = csr_array(entries, shape=(len(self._ends) - 1, len(words)))
        present.sort_indices()
        return WordTable(words, present)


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
        fields = {name: WordTable(each.words, each.present[rows]) for name, each in self.fields.items()}
        return type(self)(self.signals[rows], fields)
