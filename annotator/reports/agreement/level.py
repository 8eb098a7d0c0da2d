"""Figures that set raters against each other at one level, step or trace, from each marked mode's ratings."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from annotator.stats.label_sets import LabelSets, SetCoincidences
from annotator.stats.rater_pairs import Kappa, cohen_kappas, confusions, lone_votes
from annotator.stats.ratings import Ratings


class Standing(NamedTuple):
    """One person against the rest. `alpha_without` is the label-set alpha of the others."""

    marks: int
    marked_alone: int
    missed_alone: int
    alpha_without: float | None


class RaterPair(NamedTuple):
    annotators: tuple[str, str]
    modes: dict[str, Kappa]


@dataclass(frozen=True, slots=True)
class Confusion:
    modes: tuple[str, str]
    count: int


def rater_pairs(marked: dict[str, Ratings], annotators: list[str]) -> list[RaterPair]:
    pairs: dict[tuple[str, str], dict[str, Kappa]] = defaultdict(dict)
    for mode, ratings in marked.items():
        for (first, second), kappa in cohen_kappas(ratings).items():
            pairs[annotators[first], annotators[second]][mode] = kappa
    return [RaterPair(pair, pairs[pair]) for pair in sorted(pairs)]


def confused_modes(marked: dict[str, Ratings]) -> list[Confusion]:
    """The commonest first."""
    if not marked:
        return []
    counts = confusions(list(marked.values()))
    found = [
        Confusion((first, second), int(counts[row, column]))
        for (row, first), (column, second) in combinations(enumerate(marked), 2)
        if counts[row, column]
    ]
    return sorted(found, key=lambda each: -each.count)


def standings(marked: dict[str, Ratings], sets: LabelSets, annotators: list[str]) -> dict[str, Standing]:
    """Of those who share a unit with someone."""
    votes = sum(map(lone_votes, marked.values()), np.zeros((3, len(annotators)), np.int64))
    present = sets.ratings.paired().rated.any(axis=1) | (votes[0] > 0)
    return {
        annotators[row]: Standing(marks, alone, missed, SetCoincidences(sets.without(row)).alpha())
        for row, (marks, alone, missed) in enumerate(votes.T.tolist())
        if present[row]
    }
