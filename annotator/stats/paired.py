"""Whether a treatment changes the success rate, from runs of the same tasks."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import Literal, NamedTuple

from annotator.model.shape import Inline, Unlisted, derived
from annotator.model.traces.pairing import RunPair, TaskArms
from annotator.stats.paired_intervals import ALPHA, Bounds, agreeing_with_test, new_tasks_interval
from annotator.stats.proportions import effective_size, modified_wilson, whole_if_near, wilson_interval
from annotator.stats.scores import ratio
from annotator.stats.sign_flip import TaskCounts, sign_flip_p

Verdict = Literal["helps", "harms", "inconclusive"]


def break_even(recovery_rate: float | None, disruption_rate: float | None) -> float | None:
    """The failure rate above which intervening gains more runs than it loses."""
    if recovery_rate is None or disruption_rate is None or recovery_rate + disruption_rate == 0:
        return None
    return disruption_rate / (recovery_rate + disruption_rate)


class Cells(NamedTuple):
    """Pairs by their two outcomes, as counts or as shares. A rate with nothing to divide by is None."""

    both_fail: float
    recovered: float
    disrupted: float
    both_succeed: float

    @classmethod
    def of(cls, pairs: Iterable[RunPair]) -> "Cells":
        counts = Counter(pair.cell for pair in pairs)
        return cls(counts["both-fail"], counts["recovered"], counts["disrupted"], counts["both-succeed"])

    @classmethod
    def averaged(cls, task: TaskCounts) -> "Cells":
        """The mean over every way to match the runs of the smaller arm with runs of the larger."""
        before, after = (
            (task.runs_before - task.before, task.before),
            (task.runs_after - task.after, task.after),
        )
        return cls(
            *(one * other / max(task.runs_before, task.runs_after) for one in before for other in after)
        )

    @classmethod
    def among(cls, outcomes: Sequence[bool]) -> "Cells":
        """Every two runs of one task, with the earlier as the baseline."""
        passed, failed = sum(outcomes), len(outcomes) - sum(outcomes)
        disrupted = sum(
            earlier for earlier, won in zip(accumulate(outcomes), outcomes, strict=True) if not won
        )
        return cls(math.comb(failed, 2), passed * failed - disrupted, disrupted, math.comb(passed, 2))

    @classmethod
    def total(cls, tasks: Sequence["Cells"]) -> "Cells":
        return cls(*(whole_if_near(sum(cell)) for cell in zip(*tasks, strict=True)))

    @classmethod
    def shares(cls, tasks: Sequence["Cells"]) -> "Cells":
        """Each task counts once, however many pairs it has."""
        return cls(*(fmean(task[cell] / task.pairs for task in tasks) for cell in range(4)))

    @property
    def pairs(self) -> int:
        return round(sum(self))

    @property
    def flips(self) -> float:
        return self.recovered + self.disrupted

    @property
    def rates(self) -> dict[str, tuple[float, float]]:
        """What each rate counts, and out of how many."""
        failures = self.both_fail + self.recovered
        return {
            "failure_rate": (failures, sum(self)),
            "recovery_rate": (self.recovered, failures),
            "disruption_rate": (self.disrupted, self.disrupted + self.both_succeed),
        }

    @property
    def recovery_rate(self) -> float | None:
        return ratio(*self.rates["recovery_rate"])

    @property
    def disruption_rate(self) -> float | None:
        return ratio(*self.rates["disruption_rate"])

    @property
    def threshold(self) -> float | None:
        return break_even(self.recovery_rate, self.disruption_rate)


def mcnemar_p(recovered: float, disrupted: float) -> float:
    """Exact and two-sided."""
    # Slow to load.
    from scipy.special import betainc

    if abs(recovered - disrupted) <= 1:
        return 1.0
    return min(1.0, 2 * float(betainc(max(recovered, disrupted), min(recovered, disrupted) + 1, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[place]))
    return adjusted


class Rate(NamedTuple):
    share: float | None
    interval: Bounds | None


@dataclass(frozen=True)
class Effect:
    """The change in success rate, each task counting once. `interval` and `p` are about new tasks.

    `cells` and `shares` sum up `by_task`. One task that was repeated has no interval.
    """

    counts: Unlisted[list[TaskCounts]]
    by_task: Unlisted[list[Cells]]
    cells: Inline[Cells]
    shares: Unlisted[Cells]
    net_effect: float
    interval: Bounds | None
    p: float

    @derived
    def pairs(self) -> int:
        return self.cells.pairs

    @derived
    def tasks(self) -> int:
        return len(self.counts)

    @derived
    def runs(self) -> int:
        return sum(task.runs_before + task.runs_after for task in self.counts)

    @property
    def repeated(self) -> bool:
        return self.runs > 2 * self.tasks

    @derived
    def baseline_success(self) -> float:
        return fmean(task.before / task.runs_before for task in self.counts)

    @derived
    def treatment_success(self) -> float:
        return fmean(task.after / task.runs_after for task in self.counts)

    @property
    def verdict(self) -> Verdict:
        return self.verdict_at(self.p)

    def verdict_at(self, p: float) -> Verdict:
        """The verdict when `p` has been adjusted for other comparisons."""
        return "inconclusive" if p >= ALPHA else "helps" if self.net_effect > 0 else "harms"

    def rate(self, name: str) -> Rate:
        """One of `Cells.rates`, with Wilson's interval by task."""
        if (share := ratio(*self.shares.rates[name])) is None:
            return Rate(None, None)
        usual = 1 / fmean(1 / task.pairs for task in self.by_task)
        tasks = [(*task.rates[name], usual / task.pairs) for task in self.by_task]
        size = effective_size([(count * weight, total * weight) for count, total, weight in tasks if total])
        return Rate(share, (modified_wilson if self.repeated else wilson_interval)(share, size))


def measure_effect(tasks: Sequence[TaskArms]) -> Effect:
    """Every run counts. If any task's arms differ in size, no figure depends on how runs are matched."""
    counts = list(map(TaskCounts.of, tasks))
    even = all(task.runs_before == task.runs_after for task in counts)
    by_task = [Cells.of(task.pairs) for task in tasks] if even else list(map(Cells.averaged, counts))
    differences = [task.difference for task in counts]
    # Rounded, so that thirds which cancel give exactly 0.
    mean, p = round(fmean(differences), 14) + 0.0, sign_flip_p(counts)
    lone = len(counts) == 1 and counts[0].runs_before + counts[0].runs_after > 2
    interval = None if lone else agreeing_with_test(new_tasks_interval(differences), mean, p)
    return Effect(counts, by_task, Cells.total(by_task), Cells.shares(by_task), mean, interval, p)
