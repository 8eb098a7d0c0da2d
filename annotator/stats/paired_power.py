"""About how many tasks a paired comparison needs to reach a verdict four times in five."""

import math
from bisect import bisect_left
from statistics import NormalDist

from annotator.stats.paired import Effect
from annotator.stats.paired_intervals import ALPHA

POWER = 0.8
#: Above this size, the approximation is as good as the exact sum.
_LARGEST_EXACT = 2000
_quantile = NormalDist().inv_cdf


def _rounded_up(size: float) -> int:
    """To two significant digits, since more would be false precision."""
    step: int = 10 ** max(0, len(str(math.ceil(size))) - 2)
    return math.ceil(size / step) * step


def _exact(gap: float, flip_rate: float, alpha: float, most: int) -> int:
    """The least size at which the exact test reaches the power, summed over every number of flips."""
    import numpy as np
    from scipy.special import bdtr

    against = max(0, (1 - gap / flip_rate) / 2)
    # For each number of flips, the chance that few enough go against the effect.
    significant, allowed = [0.0], -1
    for flips in range(1, most + 1):
        if 2 * bdtr(allowed + 1, flips, 0.5) < alpha:
            allowed += 1
        significant.append(float(bdtr(allowed, flips, against)) if allowed >= 0 else 0.0)

    def power(size: int) -> float:
        chances = np.diff(bdtr(np.arange(size + 1), size, min(flip_rate, 1)), prepend=0)
        return float(chances @ significant[: size + 1])

    return bisect_left(range(most), POWER, lo=1, key=power)


def _single_runs(net_effect: float, flip_rate: float, alpha: float) -> float:
    """Connor's (1987) size for McNemar's test, with a continuity correction as the test is exact."""
    gap = abs(net_effect)
    under_none, under_effect = math.sqrt(flip_rate), math.sqrt(max(0, flip_rate - gap**2))
    reach = _quantile(1 - alpha / 2) * under_none + _quantile(POWER) * under_effect
    size = ((reach + math.sqrt(reach**2 + 4 * gap)) / (2 * gap)) ** 2
    return size if size > _LARGEST_EXACT else _exact(gap, flip_rate, alpha, 2 * math.ceil(size))


def pairs_needed(net_effect: float, flip_rate: float, alpha: float = ALPHA) -> int | None:
    """With one pair a task. None if there is no effect to find."""
    return _rounded_up(_single_runs(net_effect, flip_rate, alpha)) if net_effect else None


def tasks_needed(effect: Effect, alpha: float = ALPHA) -> int | None:
    """In all, if the true effect is the one seen and tasks are repeated as they were.

    None if no effect was seen, or it has no interval.
    """
    if not effect.net_effect or effect.interval is None:
        return None
    changes = [abs(task.difference) for task in effect.counts]
    # Flips of this one size have the mean and the variance of the tasks' differences.
    flip = sum(change**2 for change in changes) / sum(changes)
    size = _single_runs(effect.net_effect / flip, sum(changes) / effect.tasks / flip, alpha)
    return _rounded_up(max(size, effect.tasks + 1))
