"""The figures of a comparison, and their JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from annotator.model.traces.pairing import Pairing
from annotator.reports.comparison.detail.result import Detail
from annotator.stats.paired import Effect, Verdict, independent_effect
from annotator.stats.paired_noise import Noise
from annotator.stats.proportions import Proportion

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

    `second_baseline` is the collection that `noise` comes from, if not from the baseline's own repeats.
    """

    baseline: str
    treatment: str
    pairing: Pairing
    effect: Effect
    compared: int
    adjusted_p: float | None
    tasks_needed: int | None
    treatment_success: float
    rates: dict[str, Proportion]
    oracle: Ceiling
    best_of_2: Ceiling | None
    noise: Noise | None
    second_baseline: str | None
    detail: Detail

    @property
    def verdict(self) -> Verdict:
        return self.effect.verdict_at(self.adjusted_p)

    @property
    def pooled(self) -> Effect:
        return independent_effect(self.effect.cells)

    @property
    def ratios(self) -> dict[str, float | None]:
        """Disrupted to recovered."""
        cells = self.effect.cells
        if not cells.recovery_rate:
            return {"counts": None, "rates": None}
        rates = None if cells.disruption_rate is None else cells.disruption_rate / cells.recovery_rate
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
        if self.effect.reason:
            reasons |= dict.fromkeys(("interval", "p", "adjusted_p"), self.effect.reason)
        if self.verdict != "inconclusive":
            reasons["tasks_needed"] = "there is a verdict"
        elif self.tasks_needed is None:
            reasons["tasks_needed"] = self.effect.reason or "the net effect is 0"
        for key, figure in (("noise", self.noise), ("best_of_2", self.best_of_2)):
            if figure is None:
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

    def as_json(self) -> dict[str, Any]:
        effect, pooled = self.effect, self.pooled
        return {
            "baseline": self.baseline,
            "treatment": self.treatment,
            "verdict": self.verdict,
            "pairs": effect.cells.pairs,
            "tasks": effect.tasks,
            **asdict(effect.cells),
            "baseline_success": self.oracle.baseline_success,
            "treatment_success": self.treatment_success,
            **{name: rate.share for name, rate in self.rates.items()},
            **{f"{name}_interval": _listed(rate.interval) for name, rate in self.rates.items()},
            "threshold": effect.cells.threshold,
            "disrupted_per_recovered": self.ratios,
            "net_effect": effect.net_effect,
            "interval": _listed(effect.interval),
            "method": effect.method,
            "p": effect.p,
            "adjusted_p": self.adjusted_p,
            "mcnemar_p": pooled.p,
            "tango_interval": _listed(pooled.interval),
            "tasks_needed": self.tasks_needed,
            "oracle": self.oracle.as_json(),
            "best_of_2": self.best_of_2 and self.best_of_2.as_json(),
            "noise": self.noise and {"collection": self.second_baseline, **asdict(self.noise)},
            "matched_in_order": self.pairing.by_order,
            "left_out": self.left_out(),
            "reasons": self.reasons,
            **self.detail.as_json(),
        }


def _listed(bounds: tuple[float, float] | None) -> list[float] | None:
    return None if bounds is None else list(bounds)


def comparisons_json(comparisons: list[Comparison]) -> dict[str, Any]:
    if len(comparisons) == 1:
        return comparisons[0].as_json()
    return {
        "baseline": comparisons[0].baseline,
        "correction": "holm",
        "treatments": {each.treatment: each.as_json() for each in comparisons},
    }
