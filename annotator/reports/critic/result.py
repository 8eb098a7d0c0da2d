"""What is found about a critic."""

from dataclasses import asdict, dataclass
from typing import Any

from annotator.stats.calibration import Calibration
from annotator.stats.triggering import Trigger

#: The name of the one split when nothing says how rows are split.
ALL = "all"


@dataclass(frozen=True, slots=True)
class Figures:
    """One split's labelled rows. `reason` says why AUROC or its interval is undefined."""

    rows: int
    failures: int
    tasks: int
    auroc: float | None
    interval: tuple[float, float] | None
    reason: str | None
    calibration: Calibration

    def as_json(self) -> dict[str, Any]:
        figures = asdict(self)
        calibration = figures.pop("calibration")
        return {**figures, **calibration}


@dataclass(frozen=True, slots=True)
class Temperature:
    """`after` is the calibration of the test split, rescaled."""

    value: float | None
    reason: str | None
    after: Calibration | None = None


@dataclass(frozen=True, slots=True)
class Benefit:
    """`best` has its counts from the assessed runs, wherever it was chosen. None is "never fire"."""

    recovery_rate: float
    disruption_rate: float
    chosen_on: str
    best: Trigger | None
    assumptions: list[str]

    def of(self, trigger: Trigger) -> float:
        return trigger.net_effect(self.recovery_rate, self.disruption_rate)


@dataclass(frozen=True, slots=True)
class CriticAssessment:
    target: str
    labels_from: str
    rows: int
    unknown: int
    contradictions: int | None
    assessed_on: str
    splits: dict[str, Figures]
    temperature: Temperature
    triggers: list[Trigger]
    unknown_outcomes: int
    benefit: Benefit | None
    warnings: list[str]

    @property
    def figures(self) -> Figures:
        return self.splits[self.assessed_on]

    def _trigger_json(self, trigger: Trigger) -> dict[str, Any]:
        return {
            "threshold": trigger.threshold,
            "min_step": trigger.min_step,
            "fires_in_failing": trigger.share_of_failing,
            "fires_in_succeeding": trigger.share_of_succeeding,
            "net_effect": self.benefit.of(trigger) if self.benefit else None,
        }

    def as_json(self) -> dict[str, Any]:
        figures, benefit = self.figures, self.benefit
        first = self.triggers[0] if self.triggers else None
        return {
            "target": self.target,
            "labels_from": self.labels_from,
            "rows": self.rows,
            "unknown": self.unknown,
            "contradictions": self.contradictions,
            "assessed_on": self.assessed_on,
            "auroc": figures.auroc,
            "interval": figures.interval,
            "reason": figures.reason,
            "brier": figures.calibration.brier,
            "ece": figures.calibration.ece,
            "splits": {name: each.as_json() for name, each in self.splits.items()},
            "temperature": asdict(self.temperature),
            "runs": {
                "failing": first.failing if first else 0,
                "succeeding": first.succeeding if first else 0,
                "unknown": self.unknown_outcomes,
            },
            "sweep": [self._trigger_json(trigger) for trigger in self.triggers],
            "effect": benefit
            and {**asdict(benefit), "best": benefit.best and self._trigger_json(benefit.best)},
            "warnings": self.warnings,
        }
