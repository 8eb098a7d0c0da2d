"""Shares with 95% intervals, and how two yes-or-no facts go together."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
#: With fewer clusters on either side, the spread between them is too often underestimated.
_FEWEST_CLUSTERS = 5


def whole_if_near(count: float) -> float:
    """An int where a sum of fractions is whole, but for rounding errors."""
    return round(count) if math.isclose(count, round(count)) else count


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """`size` may be an effective sample size, so it need not be whole."""
    pull = _Z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return 0.0 if share == 0 else centre - margin, 1.0 if share == 1 else centre + margin


def newcombe_interval(share: float, size: int, other: float, other_size: int) -> tuple[float, float]:
    """For one share less another, of independent samples (Newcombe 1998, method 10)."""
    (low, high), (other_low, other_high) = wilson_interval(share, size), wilson_interval(other, other_size)
    below, above = math.hypot(share - low, other_high - other), math.hypot(high - share, other - other_low)
    return share - other - below, share - other + above


def modified_wilson(share: float, size: float) -> tuple[float, float]:
    """With Poisson's bound where 2 answers or fewer go one way (Brown, Cai and DasGupta 2001)."""
    from scipy.special import gammaincinv

    low, high = wilson_interval(share, size)
    yes, no = (gammaincinv(n, 0.05) / size if 0 < n <= 2 else 1 for n in (share * size, (1 - share) * size))
    return min(low, float(yes)), max(high, 1 - float(no))


def effective_size(clusters: Sequence[tuple[float, float]]) -> float:
    """How many independent answers the clusters, each (yes, total), are worth (Korn and Graubard).

    It is at most their number, and at least what they would be worth if each cluster always answered as one.
    That least value also stands in when too few clusters say yes, or no, to estimate from.
    """
    count, total = sum(yes for yes, _ in clusters), sum(size for _, size in clusters)
    least = total**2 / sum(size**2 for _, size in clusters)
    rarer = min(sum(yes > 0 for yes, _ in clusters), sum(yes < size for yes, size in clusters))
    if least >= total or rarer < _FEWEST_CLUSTERS:
        return least
    # Slow to load, and needed only when tasks repeat.
    from scipy.special import stdtrit

    share, freedom = count / total, len(clusters) - 1
    variance = (
        len(clusters) / freedom * math.fsum((yes - share * size) ** 2 for yes, size in clusters) / total**2
    )
    design_effect = max(variance / (share * (1 - share) / (total - 1)), 1)
    few_clusters = float(stdtrit(total - 1, 0.975) / stdtrit(freedom, 0.975)) ** 2
    return max(total / design_effect * few_clusters, least)


@dataclass(frozen=True, slots=True)
class Proportion:
    #: The sum of the answers, and an int if that is whole.
    count: float
    total: int
    clusters: int
    share: float | None = None
    interval: tuple[float, float] | None = None
    #: How many independent answers they are worth.
    size: float = 0


def proportion(answers: Iterable[tuple[Hashable, float]]) -> Proportion:
    """The share of yes among (cluster, answer). With one answer a cluster, the interval is plain Wilson.

    An answer may lie between 0 and 1, as a tie does. Such answers vary less than yes and no with the same
    mean, so the interval errs on the wide side.
    """
    clusters: dict[Hashable, list[float]] = defaultdict(list)
    for cluster, answer in answers:
        clusters[cluster].append(answer)
    if not clusters:
        return Proportion(0, 0, 0)
    counts = [(sum(each), len(each)) for each in clusters.values()]
    count, total = whole_if_near(sum(yes for yes, _ in counts)), sum(size for _, size in counts)
    share, size = count / total, effective_size(counts)
    return Proportion(count, total, len(clusters), share, wilson_interval(share, size), size)


def phi(both: int, first: int, second: int, total: int) -> float | None:
    """The correlation of two facts, from how often each holds and both do. None if one never varies."""
    spread = first * (total - first) * second * (total - second)
    return (both * total - first * second) / math.sqrt(spread) if spread else None
