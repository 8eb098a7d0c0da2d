"""How well probabilities of failure rank the failures, and whether they mean what they say."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtrit

from annotator.stats.jackknife import standard_error
from annotator.stats.ratings import Flags, Floats, Integers, numbered

BINS = 10
#: An interval needs this many tasks with each label.
FEWEST_TASKS = 5
#: A score of 0 or 1 has no logit. This is about as close as single precision gets to 1.
_CLOSEST = 1e-7
_COLDEST, _HOTTEST = 0.01, 100.0


def _below(scores: Floats, others: Floats) -> Floats:
    """How many of `others` lie below each score, ties counting half."""
    ordered = np.sort(others)
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / 2


def auroc(scores: Floats, failed: Flags) -> float | None:
    """The chance that a failure outscores a success. None unless there are both."""
    pairs = int(failed.sum()) * int((~failed).sum())
    return float(_below(scores[failed], scores[~failed]).sum() / pairs) if pairs else None


def auroc_without_each(scores: Floats, failed: Flags, task: Integers) -> tuple[float, Floats]:
    """AUROC, and the same without each task. Tasks are numbered from 0, and two must have each label."""
    count = int(task.max()) + 1
    failures, successes = (np.bincount(task[side], minlength=count) for side in (failed, ~failed))
    wins = _below(scores[failed], scores[~failed])
    losses = failures.sum() - _below(scores[~failed], scores[failed])
    # Ordered by task and then by score, so that one search counts the wins within every task.
    keys = (task * len(scores) + np.unique(scores, return_inverse=True)[1]).astype(np.float64)
    within = _below(keys[failed], keys[~failed]) - (successes.cumsum() - successes)[task[failed]]
    dropped = np.bincount(task[failed], wins - within, count) + np.bincount(task[~failed], losses, count)
    left_out = (wins.sum() - dropped) / ((failures.sum() - failures) * (successes.sum() - successes))
    return float(wins.sum() / (failures.sum() * successes.sum())), left_out


def auroc_interval(scores: Floats, failed: Flags, tasks: Sequence[Hashable]) -> tuple[float, float] | None:
    """A 95% t interval on the logit scale, from leaving out one task at a time.

    None with too few tasks, or when no task moves the estimate.
    """
    task = numbered(tasks)
    if min(len(np.unique(task[side])) for side in (failed, ~failed)) < FEWEST_TASKS:
        return None
    estimate, left_out = auroc_without_each(scores, failed, task)
    if np.ptp(left_out) == 0:
        return None
    margin = stdtrit(len(left_out) - 1, 0.975) * standard_error(left_out) / (estimate * (1 - estimate))
    return float(expit(logit(estimate) - margin)), float(expit(logit(estimate) + margin))


@dataclass(frozen=True, slots=True)
class Bin:
    """The scores above `low` and up to `high`; the first bin also holds 0."""

    low: float
    high: float
    rows: int
    mean_score: float
    failure_rate: float


@dataclass(frozen=True, slots=True)
class Calibration:
    brier: float
    ece: float
    bins: list[Bin]


def calibration(scores: Floats, failed: Flags) -> Calibration:
    """For at least one score. Empty bins are left out."""
    places = np.searchsorted(np.arange(1, BINS) / BINS, scores)
    bins = []
    for place in map(int, np.unique(places)):
        inside = places == place
        means = float(scores[inside].mean()), float(failed[inside].mean())
        bins.append(Bin(place / BINS, (place + 1) / BINS, int(inside.sum()), *means))
    gap = sum(each.rows * abs(each.mean_score - each.failure_rate) for each in bins)
    return Calibration(float(np.mean((scores - failed) ** 2)), gap / len(scores), bins)


def _logits(scores: Floats) -> Floats:
    return np.asarray(logit(np.clip(scores, _CLOSEST, 1 - _CLOSEST)))


def tempered(scores: Floats, temperature: float) -> Floats:
    return np.asarray(expit(_logits(scores) / temperature))


def fit_temperature(scores: Floats, failed: Flags) -> tuple[float | None, str | None]:
    """The temperature with the least log loss, or None and why there is none."""
    if failed.all() or not failed.any():
        return None, "every row has the same label"
    logits = _logits(scores)

    # Log loss is convex in 1/T, so its slope has at most one root.
    def slope(sharpness: float) -> float:
        return float(np.sum((expit(sharpness * logits) - failed) * logits))

    if slope(1 / _HOTTEST) >= 0:
        return None, f"the scores do no better than a constant 0.5 at any temperature up to {_HOTTEST:g}"
    if slope(1 / _COLDEST) <= 0:
        return None, f"0.5 separates the labels so well that the best temperature is below {_COLDEST:g}"
    return 1 / float(brentq(slope, 1 / _HOTTEST, 1 / _COLDEST)), None
