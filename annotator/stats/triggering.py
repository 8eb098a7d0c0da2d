"""In which runs a critic would fire, how early, and what acting on that might gain."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from annotator.stats.scores import ratio

THRESHOLDS = (*(number / 20 for number in range(1, 20)), 0.99)


class ScoredRun(NamedTuple):
    """`scores` are by step. `actions` are the agents' steps, in order; there is at least one."""

    failed: bool
    scores: Mapping[int, float]
    actions: Sequence[int]


@dataclass(frozen=True, slots=True)
class Trigger:
    """A critic fires in a run if any step from `min_step` on scores above `threshold`."""

    threshold: float
    min_step: int
    fires_in_failing: float | None
    fires_in_succeeding: float | None
    net_effect: float | None
    """The change in the success rate, if the rates hold wherever it fires and nothing else changes."""
    too_late: int
    """Failing runs where it first fires with no agent step left. None of them recovers."""
    first_step: float | None
    """The median step of the first firing, in the failing runs where it fires."""
    first_share: float | None
    """The median share of those runs' agent steps that are taken by then."""
    steps_left: float | None
    """The median number of agent steps that follow it."""


def minimum_steps(last_step: int) -> list[int]:
    """0, 1, 2, 4, 8 and so on, as far as the last step."""
    return [0, *(2**power for power in range(last_step.bit_length()))]


def sweep(
    runs: Sequence[ScoredRun], min_steps: Iterable[int], rates: tuple[float, float] | None = None
) -> list[Trigger]:
    """Every threshold at each minimum step. `rates` are those of recovery and of disruption."""
    rows = [
        (number, run.failed, step, score, bisect_right(run.actions, step), len(run.actions))
        for number, run in enumerate(runs)
        for step, score in sorted(run.scores.items())
    ]
    numbers, failed, steps, scores, taken, length = map(np.array, zip(*rows, strict=True))
    failing, timing = sum(run.failed for run in runs), (steps, taken / length, length - taken)

    def trigger(min_step: int, threshold: float) -> Trigger:
        above = np.flatnonzero((steps >= min_step) & (scores > threshold))
        first = above[np.diff(numbers[above], prepend=-1) > 0]
        caught = first[failed[first]]
        needless, late = len(first) - len(caught), int((taken[caught] == length[caught]).sum())
        shares = ratio(len(caught), failing), ratio(needless, len(runs) - failing)
        effect = None
        if rates:
            # Rounded, so that equal effects tie and an even trade is exactly 0.
            effect = round(((len(caught) - late) * rates[0] - needless * rates[1]) / len(runs), 12) + 0.0
        step, share, left = (float(np.median(each[caught])) if len(caught) else None for each in timing)
        return Trigger(threshold, min_step, *shares, effect, late, step, share, left)

    return [trigger(min_step, threshold) for min_step in min_steps for threshold in THRESHOLDS]


def always(runs: Sequence[ScoredRun], min_step: int, rates: tuple[float, float]) -> Trigger:
    """Firing at every run's first agent step from `min_step` on, whether or not a critic scored it."""
    certain = [run._replace(scores=dict.fromkeys(run.actions, 1.0)) for run in runs]
    return replace(sweep(certain, [min_step], rates)[0], threshold=0.0)


def best_trigger(triggers: Iterable[Trigger]) -> Trigger | None:
    """None if none beats never firing. A tie goes to the higher threshold, then to the earlier step."""
    gaining = (each for each in triggers if (each.net_effect or 0) > 0)
    return max(gaining, key=lambda each: (each.net_effect, each.threshold, -each.min_step), default=None)
