"""Whether a treatment changes the success rate, from pairs of runs on the same tasks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev
from typing import Literal

from annotator.model.traces.pairing import RunPair

Verdict = Literal["helps", "harms", "inconclusive"]
#: "tango": one pair a task. "t": several. "sign": several, and every task has the same difference.
Method = Literal["tango", "t", "sign"]

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def _share(count: int, total: int) -> float | None:
    return count / total if total else None


def break_even(recovery_rate: float | None, disruption_rate: float | None) -> float | None:
    """The failure rate above which intervening gains more runs than it loses."""
    if recovery_rate is None or disruption_rate is None or recovery_rate + disruption_rate == 0:
        return None
    return disruption_rate / (recovery_rate + disruption_rate)


def expected_effect(failure_rate: float, recovery_rate: float, disruption_rate: float) -> float:
    return failure_rate * recovery_rate - (1 - failure_rate) * disruption_rate


@dataclass(frozen=True, slots=True)
class Cells:
    """Pairs by their two outcomes. A rate with nothing to divide by is None."""

    both_fail: int
    recovered: int
    disrupted: int
    both_succeed: int

    @classmethod
    def of(cls, pairs: Iterable[RunPair]) -> "Cells":
        counts = Counter(pair.cell for pair in pairs)
        return cls(counts["both-fail"], counts["recovered"], counts["disrupted"], counts["both-succeed"])

    @property
    def pairs(self) -> int:
        return self.both_fail + self.flips + self.both_succeed

    @property
    def flips(self) -> int:
        return self.recovered + self.disrupted

    @property
    def failure_rate(self) -> float | None:
        return _share(self.both_fail + self.recovered, self.pairs)

    @property
    def recovery_rate(self) -> float | None:
        return _share(self.recovered, self.both_fail + self.recovered)

    @property
    def disruption_rate(self) -> float | None:
        return _share(self.disrupted, self.disrupted + self.both_succeed)

    @property
    def threshold(self) -> float | None:
        return break_even(self.recovery_rate, self.disruption_rate)

    @property
    def net_effect(self) -> float | None:
        return _share(self.recovered - self.disrupted, self.pairs)

    @property
    def flip_rate(self) -> float | None:
        return _share(self.flips, self.pairs)

    @property
    def baseline_success(self) -> float | None:
        return _share(self.disrupted + self.both_succeed, self.pairs)

    @property
    def treatment_success(self) -> float | None:
        return _share(self.recovered + self.both_succeed, self.pairs)

    @property
    def oracle_success(self) -> float | None:
        """The success rate if the treatment were applied only where the baseline fails."""
        return _share(self.pairs - self.both_fail, self.pairs)


def mcnemar_p(recovered: int, disrupted: int) -> float:
    """Exact and two-sided. It is also the sign test."""
    # Slow to load, so each function takes what it needs.
    from scipy.special import bdtr

    if abs(recovered - disrupted) <= 1:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(recovered, disrupted), recovered + disrupted, 0.5)))


def _tango_upper(gained: float, lost: float, size: int) -> float:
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


def tango_interval(recovered: float, disrupted: float, pairs: int) -> tuple[float, float]:
    """The 95% score interval for (recovered - disrupted) / pairs (Tango 1998)."""
    return -_tango_upper(disrupted, recovered, pairs), _tango_upper(recovered, disrupted, pairs)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[place]))
    return adjusted


@dataclass(frozen=True, slots=True)
class Effect:
    """The change in success rate, each task counting once. `p` is of the test that goes with `method`.

    `spread` is the standard deviation of the tasks' differences. `reason` says why there is no interval.
    """

    cells: Cells
    tasks: int
    method: Method
    net_effect: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None
    spread: float | None = None
    reason: str | None = None

    @property
    def repeated(self) -> bool:
        return self.tasks < self.cells.pairs

    @property
    def verdict(self) -> Verdict:
        return self.verdict_at(self.p)

    def verdict_at(self, p: float | None) -> Verdict:
        """The verdict when `p` has been adjusted for other comparisons."""
        if self.interval is None or p is None or p >= ALPHA:
            return "inconclusive"
        low, high = self.interval
        return "helps" if low > 0 else "harms" if high < 0 else "inconclusive"


def _over_tasks(cells: Cells, differences: list[float]) -> Effect:
    from scipy.special import stdtr, stdtrit

    # Rounded, so that thirds which cancel give exactly 0.
    tasks, mean = len(differences), round(fmean(differences), 14) + 0.0
    if tasks == 1:
        return Effect(cells, tasks, "t", mean, reason="every pair is of one task")
    spread = stdev(differences)
    if spread == 0:
        # A t interval would have no width. Each task stands as one pair, which errs on the wide side.
        interval = tango_interval(tasks * max(mean, 0), tasks * max(-mean, 0), tasks)
        return Effect(cells, tasks, "sign", mean, interval, mcnemar_p(tasks if mean else 0, 0), spread)
    error = spread / math.sqrt(tasks)
    margin = float(stdtrit(tasks - 1, 1 - ALPHA / 2)) * error
    p = 2 * float(stdtr(tasks - 1, -abs(mean) / error))
    return Effect(cells, tasks, "t", mean, (max(mean - margin, -1.0), min(mean + margin, 1.0)), p, spread)


def independent_effect(cells: Cells) -> Effect:
    """Tango's interval and McNemar's test, which take every pair for a task of its own."""
    if not cells.pairs:
        return Effect(cells, 0, "tango", reason="there are no pairs")
    flips = cells.recovered, cells.disrupted
    interval = tango_interval(*flips, cells.pairs)
    return Effect(cells, cells.pairs, "tango", cells.net_effect, interval, mcnemar_p(*flips))


def measure_effect(pairs: Iterable[RunPair]) -> Effect:
    """Pairs of one task are not independent, so where a task has several, tasks are the units."""
    pairs = list(pairs)
    changes: dict[str, list[int]] = defaultdict(list)
    for pair in pairs:
        changes[pair.task_id].append(bool(pair.treatment.success) - bool(pair.baseline.success))
    cells = Cells.of(pairs)
    if len(changes) == len(pairs):
        return independent_effect(cells)
    return _over_tasks(cells, [sum(each) / len(each) for each in changes.values()])
