"""A judge's rate, corrected for its errors by a random sample that people labelled too.

The estimate is power-tuned prediction-powered inference (PPI++; Angelopoulos, Duchi and Zrnic 2023).
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from annotator.stats.proportions import proportion, wilson_interval
from annotator.stats.scores import ratio

#: With fewer human labels, the judge's errors are only roughly known.
ENOUGH_LABELS = 100
#: Errors added to those seen, as a small sample often makes a judge look better than it is.
_UNSEEN_ERRORS = 2

#: For each trace: its task, people's answer (a tie is its share of the votes) and the judge's.
Sample = Sequence[tuple[Hashable, float, bool]]
#: For each trace outside the sample: its task and the judge's answer.
Rest = Sequence[tuple[Hashable, bool]]


@dataclass(frozen=True, slots=True)
class Correction:
    """`prevalence` is the prediction-powered estimate. `judge_rate` is over the `judge_only` items."""

    prevalence: float | None
    reason: str | None
    interval: tuple[float, float] | None
    interval_reason: str | None
    rough: bool
    judge_rate: float | None
    human_rate: float | None
    human_interval: tuple[float, float] | None
    rogan_gladen: float | None
    rogan_gladen_reason: str | None
    sensitivity: float | None
    specificity: float | None
    sample: int
    judge_only: int

    def withheld(self, reason: str) -> "Correction":
        """Only what describes the sample itself, for one that does not stand for the other traces."""
        gone = dict.fromkeys(("prevalence", "interval", "human_interval", "rogan_gladen"), None)
        why = dict.fromkeys(("reason", "interval_reason", "rogan_gladen_reason"), reason)
        return replace(self, **gone, **why)  # type: ignore[arg-type]


def drawn_alike(groups: Sequence[tuple[int, int]]) -> bool:
    """Whether each group's (drawn, size) fits one rate of drawing, by a chi-squared test at 1%."""
    if len(groups) < 2 or all(drawn == size for drawn, size in groups):
        return True
    from scipy.stats import chi2_contingency

    return bool(chi2_contingency([(drawn, size - drawn) for drawn, size in groups]).pvalue >= 0.01)


def _clipped(share: float, bounds: tuple[float, float]) -> float:
    return min(max(share, bounds[0]), bounds[1])


def _rogan_gladen(
    rate: float | None, sensitivity: float | None, specificity: float | None, possible: tuple[float, float]
) -> tuple[float | None, str | None]:
    if rate is None:
        return None, "the judge has no verdict outside the sample"
    if sensitivity is None or specificity is None:
        return None, f"people marked it in {'none' if sensitivity is None else 'all'} of the sample"
    if sensitivity + specificity <= 1:
        return None, "the judge is no better than chance on the sample"
    return _clipped((rate + specificity - 1) / (sensitivity + specificity - 1), possible), None


def _judge_weight(sample: Sample, rest: Rest) -> float:
    """The weight that gives the least variance: 0 for a useless judge, or if it labelled nothing more."""
    human_rate = fmean(human for _, human, _ in sample)
    covariance = fmean((human - human_rate) * judge for _, human, judge in sample)
    total = len(sample) + len(rest)
    marks = sum(judge for _, _, judge in sample) + sum(judge for _, judge in rest)
    if not rest or marks in (0, total):
        return 0
    variance = marks * (total - marks) / (total * (total - 1))
    return _clipped(covariance / variance * len(rest) / total, (0, 1))


def _sum_of_means(*groups: list[tuple[Hashable, float]]) -> tuple[float, float]:
    """The sum of the means of groups of (task, value), and its variance. A task may be in several groups."""
    total = apart = 0.0
    by_task: dict[Hashable, float] = defaultdict(float)
    for group in groups:
        mean = fmean(value for _, value in group)
        total += mean
        for task, value in group:
            by_task[task] += (value - mean) / len(group)
            apart += ((value - mean) / len(group)) ** 2
    return total, max(apart, sum(each**2 for each in by_task.values()))


def _powered(sample: Sample, rest: Rest, weight: float) -> tuple[float, float]:
    """The estimate, and how many times as many human labels it is worth."""
    _, alone = _sum_of_means([(task, human) for task, human, _ in sample])
    estimate, variance = _sum_of_means(
        [(task, human - weight * judge) for task, human, judge in sample],
        [(task, weight * judge) for task, judge in rest],
    )
    return estimate, alone / (variance + _UNSEEN_ERRORS * (weight / len(sample)) ** 2)


def correct_rate(sample: Sample, rest: Rest) -> Correction:
    """The interval is never wider than that of people's labels alone."""
    people = proportion((task, human) for task, human, _ in sample)
    rate = ratio(sum(judge for _, judge in rest), len(rest))
    sensitivity = ratio(sum(human for _, human, judge in sample if judge), people.count)
    cleared = sum(1 - human for _, human, judge in sample if not judge)
    specificity = ratio(cleared, people.total - people.count)
    estimate, interval = people.share, people.interval
    rogan_gladen = reason = None
    rogan_gladen_reason: str | None
    if interval is None:
        reason = rogan_gladen_reason = "no trace of a random, blind sample has a verdict from both"
    else:
        total = len(sample) + len(rest)
        possible = people.count / total, (people.count + len(rest)) / total
        rogan_gladen, rogan_gladen_reason = _rogan_gladen(rate, sensitivity, specificity, possible)
        if weight := _judge_weight(sample, rest):
            estimate, worth = _powered(sample, rest, weight)
            estimate = _clipped(estimate, possible)
            powered = wilson_interval(estimate, people.size * worth) if worth > 1 else interval
            interval = min(interval, powered, key=lambda bounds: bounds[1] - bounds[0])
            estimate = _clipped(estimate, interval)
    return Correction(
        prevalence=estimate,
        reason=reason,
        interval=interval,
        interval_reason=reason,
        rough=0 < len(sample) < ENOUGH_LABELS,
        judge_rate=rate,
        human_rate=people.share,
        human_interval=people.interval,
        rogan_gladen=rogan_gladen,
        rogan_gladen_reason=rogan_gladen_reason,
        sensitivity=sensitivity,
        specificity=specificity,
        sample=len(sample),
        judge_only=len(rest),
    )
