"""What three rates imply. They carry no sample size, so there is no interval and no verdict."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from annotator.model.errors import UsageError
from annotator.reports.comparison.wording import effect_chart, percent, points
from annotator.reports.render.charts import Mark
from annotator.reports.render.document import Block, Document, Section, Table
from annotator.stats.paired import break_even, expected_effect
from annotator.stats.paired_power import POWER, pairs_needed

_NO_VERDICT = "rates alone do not say how many runs they rest on"


def read_rates(given: Mapping[str, str]) -> list[float]:
    """Shares from what was typed for each option: 0.12, 12% or 12."""
    shares, bare = [], {}
    for option, text in given.items():
        signed = text.strip().endswith("%")
        try:
            number = float(text.strip().removesuffix("%"))
        except ValueError:
            number = -1
        if not 0 <= number <= 100:
            raise UsageError(f"{option} {text}: give a share from 0 to 1, or a percentage up to 100%")
        shares.append(number / 100 if signed or number > 1 else number)
        if number and not signed:
            bare[option] = number
    for option, number in bare.items():
        if number <= 1 < max(bare.values()):
            raise UsageError(
                f"{option} {number:g}: beside a percentage, this could be {number:g}% or {100 * number:g}%; "
                "write it with a % sign"
            )
    return shares


@dataclass(frozen=True, slots=True)
class WhatIf:
    failure_rate: float
    recovery_rate: float
    disruption_rate: float

    def __post_init__(self) -> None:
        for name, rate in asdict(self).items():
            if not 0 <= rate <= 1:
                raise UsageError(f"{name} is {rate}; give a share from 0 to 1")

    @property
    def threshold(self) -> float | None:
        return break_even(self.recovery_rate, self.disruption_rate)

    @property
    def net_effect(self) -> float:
        # Rounded, so that a failure rate at the threshold gives exactly 0.
        return round(expected_effect(self.failure_rate, self.recovery_rate, self.disruption_rate), 12) + 0.0

    @property
    def tasks_needed(self) -> int | None:
        flip_rate = self.failure_rate * self.recovery_rate + (1 - self.failure_rate) * self.disruption_rate
        return pairs_needed(self.net_effect, flip_rate)

    def as_json(self) -> dict[str, Any]:
        reasons = dict.fromkeys(("interval", "verdict"), _NO_VERDICT)
        if self.threshold is None:
            reasons["threshold"] = "both the recovery and the disruption rate are 0"
        if self.tasks_needed is None:
            reasons["tasks_needed"] = "the net effect is 0"
        return {
            **asdict(self),
            "threshold": self.threshold,
            "net_effect": self.net_effect,
            "tasks_needed": self.tasks_needed,
            "interval": None,
            "verdict": None,
            "reasons": reasons,
        }

    def document(self) -> Document:
        effect = self.net_effect
        side = "above" if effect > 0 else "below" if effect < 0 else "at"
        blocks: list[Block] = [
            "Nothing is recovered or disrupted, so there is no threshold and no effect."
            if self.threshold is None
            else f"At these rates success would change by {points(effect)} points: the failure rate of "
            f"{percent(self.failure_rate)} is {side} the threshold of {percent(self.threshold)}.",
            f"This is not a verdict, as {_NO_VERDICT}.",
        ]
        if self.tasks_needed:
            blocks.append(
                f"A study of about {self.tasks_needed:,} tasks, run once in each arm, "
                f"has an {POWER:.0%} chance of showing such an effect."
            )
        figures = {
            "Failure rate p": self.failure_rate,
            "Recovery rate r": self.recovery_rate,
            "Disruption rate d": self.disruption_rate,
            "Threshold d/(r+d)": self.threshold,
            "Net effect p·r - (1-p)·d": effect,
        }
        blocks += [
            Table(["Figure", "Value"], [[name, percent(value)] for name, value in figures.items()]),
            effect_chart(
                self.recovery_rate, self.disruption_rate, Mark("Your rates", self.failure_rate, effect)
            ),
        ]
        return Document("What if we intervene?", [Section(blocks)])
