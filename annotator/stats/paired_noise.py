"""How often outcomes flip between two runs of the baseline, with no treatment at all."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annotator.stats.paired import Cells


@dataclass(frozen=True, slots=True)
class Noise:
    """`cells` counts every pair. In the rates each task counts once, however many pairs it has."""

    tasks: int
    cells: Cells
    flip_rate: float
    recovery_rate: float | None
    disruption_rate: float | None
    oracle_gain: float


def among_repeats(outcomes: Sequence[bool]) -> Cells:
    """Every two runs of one task, with the earlier as the baseline."""
    failed = passed = recovered = disrupted = 0
    for success in outcomes:
        if success:
            recovered, passed = recovered + failed, passed + 1
        else:
            disrupted, failed = disrupted + passed, failed + 1
    return Cells(math.comb(failed, 2), recovered, disrupted, math.comb(passed, 2))


def measure_noise(by_task: Iterable[Cells]) -> Noise | None:
    """None if no task has a pair."""
    tasks = [cells for cells in by_task if cells.pairs]
    if not tasks:
        return None
    shares = Cells.shares(tasks)
    rates = shares.flips, shares.recovery_rate, shares.disruption_rate
    return Noise(len(tasks), Cells.total(tasks), *rates, oracle_gain=shares.recovered)
