"""The two models whose mean is a critic's score, as plain numbers. Using them needs no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from annotator.learning.signals import FIELDS
from annotator.learning.table import Table
from annotator.stats.ratings import Floats

#: How much a signal one standard deviation from its mean weighs, beside a step's words.
_SIGNAL_WEIGHT = 0.3
_FURTHEST = 4
#: How many levels of the trees are walked between looks for those that have ended.
_STRIDE = 4


def standardised(signals: Floats, means: list[float], spreads: list[float]) -> Floats:
    return _SIGNAL_WEIGHT * np.clip((signals - means) / spreads, -_FURTHEST, _FURTHEST)


def inverse_lengths(squares: Floats) -> Floats:
    """What brings each row of TF-IDF to a length of 1, given its sum of squares."""
    lengths: Floats = np.sqrt(squares)
    return 1 / np.where(lengths > 0, lengths, 1)


@dataclass(frozen=True)
class WordWeights:
    """For each word: its inverse document frequency, and its weight for each output."""

    words: list[str]
    rarity: list[float]
    weights: list[list[float]]

    @cached_property
    def _lookup(self) -> tuple[dict[str, int], Floats]:
        # The last column is for the words that it does not know.
        values = np.pad(np.array([self.rarity, *self.weights], dtype=np.float64), ((0, 0), (0, 1)))
        return {word: column for column, word in enumerate(self.words)}, values

    def of(self, words: list[str]) -> tuple[Floats, Floats]:
        """These words' rarity, and what each adds to each output before a row's length is allowed for."""
        columns, values = self._lookup
        chosen = values[:, [columns.get(word, -1) for word in words]]
        return chosen[0], (chosen[0] * chosen[1:]).T


@dataclass(frozen=True)
class Linear:
    """Logistic regressions on the signals and the words' TF-IDF. `weights` has a list for each output."""

    means: list[float]
    spreads: list[float]
    intercepts: list[float]
    weights: list[list[float]]
    fields: dict[str, WordWeights]

    def logits(self, table: Table) -> Floats:
        """A row for each of the table's, and a column for each output."""
        signals = standardised(table.signals, self.means, self.spreads)
        # Not a matrix product, whose last digits depend on how many rows there are.
        total: Floats = np.column_stack([(signals * each).sum(axis=1) for each in self.weights])
        for name, field in table.fields.items():
            rarity, weights = self.fields[name].of(field.words)
            sums = field.sums(rarity**2, *weights.T)
            total += (FIELDS[name] * inverse_lengths(sums[0]) * sums[1:]).T
        return total + self.intercepts


@dataclass(frozen=True)
class Forest:
    """Decision trees on the signals, end to end. A node's children come after it, and a leaf has 0 for both.

    A row goes to `low` unless its `signal` is above the node's `value`. A leaf's `value` is its score.
    """

    roots: list[int]
    signal: list[int]
    value: list[float]
    low: list[int]
    high: list[int]

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        children = np.column_stack([self.low, self.high])
        # A leaf leads to itself.
        onward = np.where(children > 0, children, np.arange(len(children))[:, None]).ravel()
        return *map(np.array, (self.roots, self.signal, self.value)), onward, children[:, 0] > 0

    def scores(self, signals: Floats) -> Floats:
        roots, signal, value, onward, is_fork = self._arrays
        # One walk for each tree and row, all at once. Those that have reached a leaf drop out.
        nodes, flat = roots.repeat(len(signals)), signals.ravel()
        walking = np.arange(len(nodes))
        while len(walking):
            here, starts = nodes[walking], walking % len(signals) * signals.shape[1]
            for _ in range(_STRIDE):
                here = onward[here + here + (flat[starts + signal[here]] > value[here])]
            nodes[walking] = here
            walking = walking[is_fork[here]]
        scores: Floats = value[nodes].reshape(len(roots), -1).mean(axis=0)
        return scores


@dataclass(frozen=True)
class Scorer:
    linear: Linear
    forest: Forest

    def scores(self, table: Table) -> Floats:
        chances = (1 + np.tanh(self.linear.logits(table)[:, 0] / 2)) / 2
        scores: Floats = np.round((chances + self.forest.scores(table.signals)) / 2, 6)
        return scores


@dataclass(frozen=True)
class ModeGuesser:
    """`modes` names each output. None stands for all those with too few cases to learn."""

    modes: list[str | None]
    linear: Linear

    def guesses(self, table: Table) -> list[str | None]:
        return [self.modes[best] for best in self.linear.logits(table).argmax(axis=1)]
