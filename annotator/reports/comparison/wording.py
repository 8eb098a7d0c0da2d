"""Phrases and the chart that a measured comparison and a what-if share."""

from collections.abc import Iterable

from annotator.model.text import one_line
from annotator.model.traces.pairing import Unpaired
from annotator.reports.render.charts import Axis, Guide, Line, LineChart, Mark
from annotator.reports.render.document import Interval, Number
from annotator.stats.paired import break_even

LEFT_OUT: dict[Unpaired, str] = {
    "no_task_id": "no task id",
    "duplicate": "same task and repeat number as another run",
    "unknown_outcome": "outcome unknown",
    "no_partner": "no usable run of that task in the other collection",
}
_EXAMPLES = 3


def examples(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(one_line(name, 40) for name in distinct[:_EXAMPLES])
    return f"{shown} and {len(distinct) - _EXAMPLES:,} more" if len(distinct) > _EXAMPLES else shown


def percent(share: float | None) -> Number:
    return Number(share, 1, percent=True)


def percent_range(bounds: tuple[float, float] | None) -> Interval:
    return Interval(bounds, digits=1, percent=True)


def pair_count(count: float) -> int | Number:
    """A mean over matchings need not be whole."""
    return count if isinstance(count, int) else Number(count, 1)


def points(change: float) -> str:
    return f"{100 * change:+z.1f}"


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
