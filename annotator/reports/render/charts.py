"""What a chart shows, apart from how it is drawn. Its numbers are always in a table as well."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

ChartFormat = Literal["pdf", "svg", "png"]
UNDEFINED = "–"
ROUGH = "~"


@dataclass(frozen=True, slots=True)
class Estimate:
    """`series` tells apart several estimates with one label."""

    label: str
    value: float | None
    interval: tuple[float, float] | None = None
    series: str = ""


@dataclass(frozen=True, slots=True)
class Guide:
    """A labelled reference line."""

    value: float
    label: str


@dataclass(frozen=True, slots=True)
class IntervalChart:
    """A row for each label, with its estimates and their intervals. With `percent`, values are shares."""

    title: str
    axis: str
    estimates: Sequence[Estimate]
    guides: Sequence[Guide] = ()
    percent: bool = False


@dataclass(frozen=True, slots=True)
class Ratio:
    """A share with its denominator. A `rough` one rests on too little to be relied on."""

    share: float | None = None
    count: float = 0
    total: int = 0
    rough: bool = False

    def __str__(self) -> str:
        if self.share is None:
            return UNDEFINED
        return f"{ROUGH * self.rough}{self.share:.0%} ({self.count:,g}/{self.total:,})"


@dataclass(frozen=True, slots=True)
class HeatMap:
    """Counts or shares, by row and then by column."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[int | Ratio]]
    row_axis: str = ""
    column_axis: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    """Points as (x, y), joined in order. With `dots`, each is drawn as well."""

    label: str
    points: Sequence[tuple[float, float]]
    dots: bool = False


@dataclass(frozen=True, slots=True)
class Mark:
    """A point that stands out. Marks with one label look alike; those with none are left off the legend."""

    label: str
    x: float
    y: float
    x_interval: tuple[float, float] | None = None
    y_interval: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Axis:
    """With `percent`, values are shares. Without `limits`, the axis fits the data."""

    label: str
    percent: bool = False
    limits: tuple[float, float] | None = None
    guides: Sequence[Guide] = ()


@dataclass(frozen=True, slots=True)
class LineChart:
    """`diagonal` names the line y = x, which is drawn only if it has a name."""

    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    marks: Sequence[Mark] = ()
    diagonal: str = ""


Chart = IntervalChart | HeatMap | LineChart


def is_empty(chart: Chart) -> bool:
    if isinstance(chart, LineChart):
        return not (chart.marks or any(line.points for line in chart.lines))
    return not (chart.rows and chart.columns if isinstance(chart, HeatMap) else chart.estimates)
