"""The figures of a comparison, and their JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from annotator.model.traces.pairing import Pairing
from annotator.reports.comparison.detail.result import Detail
from annotator.stats.paired import Cells, Effect, Rate, Verdict, mcnemar_p
from annotator.stats.paired_intervals import Bounds, tango_interval, these_tasks_interval

NO_FAILURE = "no baseline run failed"
NO_SUCCESS = "no baseline run succeeded"
NO_FLIP = "nothing was recovered or disrupted"


@dataclass(frozen=True, slots=True)
class Ceiling:
    """The success rate with perfect hindsight, and the baseline's on the same tasks."""

    tasks: int
    baseline_success: float
    success: float

    @property
    def gain(self) -> float:
        return self.success - self.baseline_success

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "gain": self.gain}


@dataclass(frozen=True, slots=True)
class Comparison:
    """One treatment against the baseline. `adjusted_p` is corrected for the `compared` treatments.

    `noise` has each task's flips with no treatment, against `second_baseline` or else among its own repeats.
    """

    baseline: str
    treatment: str
    pairing: Pairing
    effect: Effect
    compared: int
    adjusted_p: float
    tasks_needed: int | None
    best_of_2: Ceiling | None
    noise: list[Cells]
    second_baseline: str | None
    detail: Detail

    @property
    def verdict(self) -> Verdict:
        return self.effect.verdict_at(self.adjusted_p)

    @property
    def rates(self) -> dict[str, Rate]:
        return {name: self.effect.rate(name) for name in self.effect.shares.rates}

    @property
    def these_tasks_interval(self) -> Bounds | None:
        return these_tasks_interval(self.effect.counts, self.effect.net_effect)

    @property
    def oracle(self) -> Ceiling:
        """If the treatment were applied only where the baseline fails."""
        success = self.effect.baseline_success
        return Ceiling(self.effect.tasks, success, success + self.effect.shares.recovered)

    @property
    def ratios(self) -> dict[str, float | None]:
        """Disrupted to recovered."""
        cells, shares = self.effect.cells, self.effect.shares
        if not shares.recovery_rate:
            return {"counts": None, "rates": None}
        rates = None if shares.disruption_rate is None else shares.disruption_rate / shares.recovery_rate
        return {"counts": cells.disrupted / cells.recovered, "rates": rates}

    @property
    def reasons(self) -> dict[str, str]:
        """Why each undefined figure is so, by its JSON key."""
        cells = self.effect.cells
        reasons: dict[str, str] = {}
        if cells.recovery_rate is None:
            reasons |= dict.fromkeys(("recovery_rate", "recovery_rate_interval", "threshold"), NO_FAILURE)
        elif cells.disruption_rate is None:
            reasons |= dict.fromkeys(("disruption_rate", "disruption_rate_interval", "threshold"), NO_SUCCESS)
        elif cells.threshold is None:
            reasons["threshold"] = NO_FLIP
        if None in self.ratios.values():
            reasons["disrupted_per_recovered"] = NO_SUCCESS if cells.recovered else "nothing was recovered"
        if self.effect.interval is None:
            reasons["interval"] = "every pair is of one task"
        if self.these_tasks_interval is None:
            reasons["these_tasks_interval"] = "an arm ran no task twice"
        if self.verdict != "inconclusive":
            reasons["tasks_needed"] = "there is a verdict"
        elif self.tasks_needed is None:
            reasons["tasks_needed"] = reasons.get("interval", "the net effect is 0")
        for key, figure in (("noise", self.noise), ("best_of_2", self.best_of_2)):
            if not figure:
                reasons[key] = "no paired task has two baseline runs"
        return reasons

    def left_out(self) -> list[dict[str, Any]]:
        found = []
        for reason, runs in sorted(self.pairing.left_out.items()):
            for name, count in Counter(run.collection for run in runs).items():
                tasks = (run.task_id for run in runs if run.collection == name and run.task_id is not None)
                found.append(
                    {"collection": name, "reason": reason, "runs": count, "task_ids": [*dict.fromkeys(tasks)]}
                )
        return found

    def _noise_json(self) -> dict[str, Any]:
        shares = Cells.shares(self.noise)
        return {
            "collection": self.second_baseline,
            "tasks": len(self.noise),
            "cells": Cells.total(self.noise)._asdict(),
            "flip_rate": shares.flips,
            "recovery_rate": shares.recovery_rate,
            "disruption_rate": shares.disruption_rate,
            "oracle_gain": shares.recovered,
        }

    def as_json(self) -> dict[str, Any]:
        effect, cells, rates = self.effect, self.effect.cells, self.rates
        return {
            "baseline": self.baseline,
            "treatment": self.treatment,
            "verdict": self.verdict,
            "pairs": cells.pairs,
            "tasks": effect.tasks,
            "runs": effect.runs,
            **cells._asdict(),
            "baseline_success": effect.baseline_success,
            "treatment_success": effect.treatment_success,
            **{name: rate.share for name, rate in rates.items()},
            **{f"{name}_interval": rate.interval and list(rate.interval) for name, rate in rates.items()},
            "threshold": effect.shares.threshold,
            "disrupted_per_recovered": self.ratios,
            "net_effect": effect.net_effect,
            "interval": effect.interval and list(effect.interval),
            "these_tasks_interval": self.these_tasks_interval and list(self.these_tasks_interval),
            "method": "sign-flip",
            "p": effect.p,
            "adjusted_p": self.adjusted_p,
            "mcnemar_p": mcnemar_p(cells.recovered, cells.disrupted),
            "tango_interval": list(tango_interval(cells.recovered, cells.disrupted, cells.pairs)),
            "tasks_needed": self.tasks_needed,
            "oracle": self.oracle.as_json(),
            "best_of_2": self.best_of_2 and self.best_of_2.as_json(),
            "noise": self._noise_json() if self.noise else None,
            "matched_in_order": self.pairing.by_order,
            "left_out": self.left_out(),
            "reasons": self.reasons,
            **self.detail.as_json(),
        }


def comparisons_json(comparisons: list[Comparison]) -> dict[str, Any]:
    if len(comparisons) == 1:
        return comparisons[0].as_json()
    return {
        "baseline": comparisons[0].baseline,
        "correction": "holm",
        "treatments": {each.treatment: each.as_json() for each in comparisons},
    }
