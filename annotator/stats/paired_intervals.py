"""95% intervals for a change in success rate."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from annotator.stats.sign_flip import TaskCounts

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
#: Flips added to those seen, as a few tasks or runs often vary less than the rest would.
_UNSEEN_AMONG_TASKS, _UNSEEN_IN_AN_ARM = 0.5, 2
Bounds = tuple[float, float]


def _tango_upper(gained: float, lost: float, size: float) -> float:
    inside, outside = (gained - lost) / size, 1.0
    for _ in range(60):
        effect = (inside + outside) / 2
        linear = (2 * size - gained + lost) * effect - lost - gained
        root = math.sqrt(max(0, linear**2 + 8 * size * lost * effect * (1 - effect)))
        variance = size * ((root - linear) / (2 * size) + effect * (1 - effect))
        if (gained - lost - size * effect) ** 2 <= _Z**2 * variance:
            inside = effect
        else:
            outside = effect
    return inside


def tango_interval(recovered: float, disrupted: float, pairs: float) -> Bounds:
    """The 95% score interval for (recovered - disrupted) / pairs (Tango 1998)."""
    return -_tango_upper(disrupted, recovered, pairs), _tango_upper(recovered, disrupted, pairs)


def new_tasks_interval(differences: Sequence[float], weights: Sequence[int] | None = None) -> Bounds:
    """For the mean of the tasks' differences: Tango's, at the number of single pairs that they are worth.

    With one pair a task, that is the number of tasks.
    """
    weights = weights or [1] * len(differences)
    scale = sum(weights) / sum(weight**2 for weight in weights)
    tasks = [(change, scale * weight) for change, weight in zip(differences, weights, strict=True)]
    size, mean = scale * sum(weights), fmean(differences, weights)
    gained, lost = (sum(weight * max(sign * change, 0) for change, weight in tasks) for sign in (1, -1))
    spread = sum((weight * (change - mean)) ** 2 for change, weight in tasks)
    worth = (gained + lost - size * mean**2 + _UNSEEN_AMONG_TASKS) / (spread + _UNSEEN_AMONG_TASKS)
    return tango_interval(worth * gained, worth * lost, worth * size)


def agreeing_with_test(interval: Bounds, effect: float, p: float) -> Bounds:
    """An interval that leaves out 0 just when `p` is below ALPHA.

    Where the two differ, the end nearer to 0 comes from the standard error that `p` implies.
    """
    low, high = interval
    if (low > 0 or high < 0) == (p < ALPHA):
        return interval
    near = max(abs(effect) * (1 + _Z / NormalDist().inv_cdf(min(max(p / 2, 1e-300), 0.49))), -1.0)
    return (near, high) if effect > 0 else (low, -near)


def these_tasks_interval(tasks: Sequence[TaskCounts], effect: float) -> Bounds | None:
    """For running the same tasks again. None if an arm ran no task twice."""
    variance = 0.0
    for arm in ([task[:2] for task in tasks], [task[2:] for task in tasks]):
        if all(runs == 1 for _, runs in arm):
            return None
        # A lone run says nothing of how its task varies, so it is taken to vary as much as any can.
        variance += sum(won * (runs - won) / runs**2 / (runs - 1) if runs > 1 else 0.25 for won, runs in arm)
        variance += _UNSEEN_IN_AN_ARM * fmean(1 / runs**2 for _, runs in arm)
    margin = _Z * math.sqrt(variance) / len(tasks)
    return max(effect - margin, -1.0), min(effect + margin, 1.0)
