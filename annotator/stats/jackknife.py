"""The jackknife: how sure an estimate is, from how it moves when each cluster is left out in turn."""

from itertools import combinations

import numpy as np

from annotator.stats.ratings import Floats, Ratings, add_up


def standard_error(left_out: Floats) -> float:
    return float(np.sqrt((len(left_out) - 1) * left_out.var()))


def coefficient_interval(estimate: float, left_out: Floats) -> tuple[float, float]:
    """The 95% t interval of a coefficient that lies between -1 and 1."""
    # Slow to load, and small studies get no interval.
    from scipy.special import stdtrit

    margin = float(stdtrit(len(left_out) - 1, 0.975)) * standard_error(left_out)
    return max(estimate - margin, -1.0), min(estimate + margin, 1.0)


def ordinal_leave_one_out(paired: Ratings) -> Floats:
    """Ordinal alpha without each cluster, in order; NaN where it is undefined. Meant for a short scale."""
    # Its distances rest on the counts, so they change each time.
    present, clusters = np.unique(paired.clusters, return_inverse=True)
    width, count = int(paired.values.max()) + 1, len(present)

    def without_each(amounts: Floats) -> Floats:
        own = add_up(clusters, amounts, count)
        rest: Floats = own.sum() - own
        return rest

    given = [(paired.values == value).sum(axis=0, dtype=np.float64) for value in range(width)]
    totals = np.array([without_each(each * paired.weights) for each in given])
    ranks = totals.cumsum(axis=0) - totals / 2
    shares = paired.weights / (paired.sizes - 1)
    observed, expected = np.zeros((2, count))
    for low, high in combinations(range(width), 2):
        distance = (ranks[high] - ranks[low]) ** 2
        observed += without_each(given[low] * given[high] * shares) * distance
        expected += totals[low] * totals[high] * distance
    observed *= totals.sum(axis=0) - 1
    alphas: Floats = 1 - observed / np.where(expected > 0, expected, np.nan)
    return alphas
