"""How well scores find the faulty steps, across runs and within each, and whether one set beats another."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import comb
from typing import Self

import numpy as np
from scipy.special import stdtrit

from annotator.stats.calibration import FEWEST_TASKS, auroc, auroc_interval, auroc_without_each
from annotator.stats.jackknife import standard_error
from annotator.stats.proportions import proportion
from annotator.stats.ratings import Flags, Floats, Integers, numbered

Bounds = tuple[float, float]


@dataclass(frozen=True, slots=True)
class LabelledSteps:
    """For each scored step: whether it is faulty, its number, and the numbers of its run and its task.

    `missed` has the task of each run whose fault is on no scored step, so that no guess can find it.
    """

    faulty: Flags
    steps: Integers
    runs: Integers
    tasks: Integers
    missed: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls, faulty: Sequence[bool], steps: Sequence[int], runs: Sequence[Hashable], tasks: Sequence[str]
    ) -> Self:
        """Tasks are numbered in sorted order, so that the order of the steps changes no fold."""
        task = np.unique(list(tasks), return_inverse=True)[1]
        return cls(np.array(faulty, dtype=bool), np.array(steps, dtype=np.intp), numbered(runs), task)

    def only(self, kept: Flags) -> Self:
        """A task that loses all its steps takes its missed runs with it."""
        gone = set(np.setdiff1d(self.tasks, self.tasks[kept]).tolist())
        missed = [task for task in self.missed if task not in gone]
        return type(self)(self.faulty[kept], self.steps[kept], self.runs[kept], self.tasks[kept], missed)

    def tasks_with(self, faulty: bool) -> int:
        return len(np.unique(self.tasks[self.faulty == faulty]))


@dataclass(frozen=True, slots=True)
class Ranking:
    """Intervals are 95% ones over tasks."""

    auroc: float | None
    interval: Bounds | None
    top1: float | None
    """Of the runs with a faulty step, the share where the highest score is on one. Null for outcomes."""
    top1_interval: Bounds | None
    top3: float | None
    """The same for the three highest. Tied steps count as if taken in a random order."""
    top3_interval: Bounds | None


def _found(scores: Floats, known: LabelledSteps, guesses: int) -> list[tuple[int, float]]:
    """For each run with a fault: its task, and the chance that its highest scores include one."""
    size = int(known.runs.max(initial=0)) + 1
    best, task = np.full(size, -np.inf), np.zeros(size, dtype=np.intp)
    np.maximum.at(best, known.runs[known.faulty], scores[known.faulty])
    task[known.runs] = known.tasks
    level = scores == best[known.runs]
    above, tied, hits = (
        np.bincount(known.runs[rows], minlength=size).tolist()
        for rows in (scores > best[known.runs], level, level & known.faulty)
    )
    found = []
    for run in np.unique(known.runs[known.faulty]).tolist():
        left = min(max(guesses - above[run], 0), tied[run])
        found.append((int(task[run]), 1 - comb(tied[run] - hits[run], left) / comb(tied[run], left)))
    return found + [(each, 0.0) for each in known.missed]


def ranking(scores: Floats, known: LabelledSteps) -> Ranking:
    # Where each run has one label throughout, as with outcomes, no guess could be wrong.
    can_err = known.missed or np.isin(known.runs[known.faulty], known.runs[~known.faulty]).any()
    top1, top3 = (proportion(_found(scores, known, guesses) if can_err else ()) for guesses in (1, 3))
    area, interval = auroc(scores, known.faulty), auroc_interval(scores, known.faulty, known.tasks.tolist())
    return Ranking(area, interval, top1.share, top1.interval, top3.share, top3.interval)


def merit(scores: Floats, known: LabelledSteps, *, within_runs: bool) -> tuple[float, Floats]:
    """AUROC, or `within_runs` the mean of `top1` and `top3`; and the same without each task in turn.

    There must be two tasks with each label.
    """
    if not within_runs:
        return auroc_without_each(scores, known.faulty, np.unique(known.tasks, return_inverse=True)[1])
    tasks, chances = zip(*_found(scores, known, 1), *_found(scores, known, 3), strict=True)
    task = numbered(tasks)
    sums, sizes = np.bincount(task, chances), np.bincount(task)
    return float(sums.sum() / sizes.sum()), (sums.sum() - sums) / (sizes.sum() - sizes)


def can_be_compared(known: LabelledSteps) -> bool:
    return min(known.tasks_with(True), known.tasks_with(False)) >= FEWEST_TASKS


def lead(scores: Floats, rival: Floats, known: LabelledSteps, *, within_runs: bool) -> tuple[float, Bounds]:
    """How far the `merit` of the scores is above a rival's, with a paired jackknife's 95% t interval."""
    (own, own_without), (other, other_without) = (
        merit(each, known, within_runs=within_runs) for each in (scores, rival)
    )
    margin = float(stdtrit(len(own_without) - 1, 0.975)) * standard_error(own_without - other_without)
    return own - other, (own - other - margin, own - other + margin)
