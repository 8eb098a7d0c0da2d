"""What three rates imply. They carry no sample size, so there is no interval and no verdict."""

from dataclasses import dataclass

from annotator.reports.render.charts import Axis, Guide, Line, LineChart, Mark
from annotator.reports.render.document import Block, Document, Section, Table
from annotator.reports.render.units import Points
from annotator.reports.render.wording import percent
from annotator.stats.paired import break_even
from annotator.stats.paired_power import POWER, pairs_needed

_NO_VERDICT = "rates alone do not say how many runs they rest on"


@dataclass(frozen=True, slots=True)
class WhatIf:
    failure_rate: float
    recovery_rate: float
    disruption_rate: float
    threshold: float | None
    net_effect: float
    tasks_needed: int | None
    reasons: dict[str, str]
    interval: None = None
    verdict: None = None


def measure(failure_rate: float, recovery_rate: float, disruption_rate: float) -> WhatIf:
    gained, lost = failure_rate * recovery_rate, (1 - failure_rate) * disruption_rate
    # Rounded, so that a failure rate at the threshold gives exactly 0.
    effect = round(gained - lost, 12) + 0.0
    threshold, needed = break_even(recovery_rate, disruption_rate), pairs_needed(effect, gained + lost)
    reasons = dict.fromkeys(("interval", "verdict"), _NO_VERDICT)
    if threshold is None:
        reasons["threshold"] = "both the recovery and the disruption rate are 0"
    if needed is None:
        reasons["tasks_needed"] = "the net effect is 0"
    return WhatIf(failure_rate, recovery_rate, disruption_rate, threshold, effect, needed, reasons)


def effect_chart(recovery_rate: float, disruption_rate: float, mark: Mark) -> LineChart:
    threshold = break_even(recovery_rate, disruption_rate)
    guides = [] if threshold is None else [Guide(threshold, f"Threshold {percent(threshold)}")]
    return LineChart(
        "Net effect against failure rate",
        Axis("Baseline failure rate", percent=True, limits=(0, 1), guides=guides),
        Axis("Change in success rate", percent=True, guides=[Guide(0, "No change")]),
        [Line("At these recovery and disruption rates", [(0, -disruption_rate), (1, recovery_rate)])],
        [mark],
    )


def document(result: WhatIf) -> Document:
    effect = result.net_effect
    blocks: list[Block] = [
        "Nothing is recovered or disrupted, so there is no threshold and no effect."
        if result.threshold is None
        else f"At these rates success would change by {Points(effect)}. Intervening pays where more than "
        f"{percent(result.threshold)} of runs fail, and {percent(result.failure_rate)} do.",
        f"This is not a verdict, as {_NO_VERDICT}.",
    ]
    if result.tasks_needed:
        blocks.append(
            f"A study of about {result.tasks_needed:,} tasks, run once in each arm, "
            f"has an {POWER:.0%} chance of showing such an effect."
        )
    figures = {
        "Failure rate p": result.failure_rate,
        "Recovery rate r": result.recovery_rate,
        "Disruption rate d": result.disruption_rate,
        "Threshold d/(r+d)": result.threshold,
    }
    rows = [(name, percent(value)) for name, value in figures.items()]
    table = Table(["Figure", "Value"], [*rows, ("Net effect p·r - (1-p)·d", Points(effect))])
    mark = Mark("Your rates", result.failure_rate, effect)
    chart = effect_chart(result.recovery_rate, result.disruption_rate, mark)
    return Document(
        "What if we intervene?",
        [Section([*blocks, table, chart, "`annotator pilot` measures the rates on your own tasks."])],
    )
