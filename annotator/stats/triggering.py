"""In which runs a critic would fire, and what acting on that might gain."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotator.stats.scores import ratio

THRESHOLDS = (*(number / 20 for number in range(1, 20)), 0.99)


class ScoredRun(NamedTuple):
    """`scores` are by step."""

    failed: bool
    scores: Mapping[int, float]


@dataclass(frozen=True, slots=True)
class Trigger:
    """A critic fires in a run if any step from `min_step` on scores above `threshold`."""

    threshold: float
    min_step: int
    fires_in_failing: float | None
    fires_in_succeeding: float | None
    net_effect: float | None
    """The change in the success rate, if the rates hold wherever it fires and nothing else changes."""


def minimum_steps(last_step: int) -> list[int]:
    """0, 1, 2, 4, 8 and so on, as far as the last step."""
    return [0, *(2**power for power in range(last_step.bit_length()))]


def _peaks(runs: Iterable[ScoredRun], min_step: int) -> list[float]:
    return sorted(
        max((score for step, score in run.scores.items() if step >= min_step), default=0) for run in runs
    )


def sweep(
    runs: Sequence[ScoredRun], min_steps: Iterable[int], rates: tuple[float, float] | None = None
) -> list[Trigger]:
    """Every threshold at each minimum step. `rates` are those of recovery and of disruption."""
    triggers = []
    for min_step in min_steps:
        failing = _peaks((run for run in runs if run.failed), min_step)
        succeeding = _peaks((run for run in runs if not run.failed), min_step)
        for threshold in THRESHOLDS:
            caught, needless = (
                len(peaks) - bisect_right(peaks, threshold) for peaks in (failing, succeeding)
            )
            shares = ratio(caught, len(failing)), ratio(needless, len(succeeding))
            # Rounded, so that equal effects tie and an even trade is exactly 0.
            effect = round((caught * rates[0] - needless * rates[1]) / len(runs), 12) + 0.0 if rates else None
            triggers.append(Trigger(threshold, min_step, *shares, effect))
    return triggers


def best_trigger(triggers: Iterable[Trigger]) -> Trigger | None:
    """None if none beats never firing. A tie goes to the higher threshold, then to the earlier step."""
    gaining = (each for each in triggers if (each.net_effect or 0) > 0)
    return max(gaining, key=lambda each: (each.net_effect, each.threshold, -each.min_step), default=None)
