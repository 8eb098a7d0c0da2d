"""Drawing charts, for a page or for print. The same chart always gives the same bytes."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterable
from itertools import product
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, PercentFormatter

from annotator.model.text import one_line
from annotator.reports.render.charts import Chart, HeatMap, IntervalChart, LineChart, Ratio

_INK, _MUTED, _RULE = "#1c2430", "#5b6675", "#e3e7ec"
# Told apart by shape as well, for grey print and colour-blind readers.
_COLOURS = ("#1f5f9e", "#d55e00", "#009e73", "#a8569a", "#8a6d00", "#444444")
_MARKERS = "osD^v"
_DASHES = (0, (4, 3))
_LONGEST_LABEL = 46
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    # That of a plot, without its labels.
    "figure.figsize": (5.4, 3.2),
    "text.color": _INK,
    "axes.labelcolor": _MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.spines.bottom": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 8,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
}
# Small enough to be set in one column of a paper without shrinking much. Type 42 is TrueType.
_PRINT = {"font.size": 8, "figure.figsize": (2.4, 1.9), "pdf.fonttype": 42, "savefig.dpi": 300}
_UNDATED = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",), "png": ()}


def _width() -> float:
    return float(matplotlib.rcParams["figure.figsize"][0])


def _labels(texts: Iterable[str]) -> list[str]:
    """None is much wider than the plot."""
    return [textwrap.fill(one_line(text, _LONGEST_LABEL), int(11 * _width())) for text in texts]


def _ticks() -> MaxNLocator:
    return MaxNLocator(round(_width() / 2) + 4, steps=[1, 2, 5, 10])


def _axes(width: float, height: float) -> tuple[Figure, Axes]:
    """The plot has this size in inches, and its labels add to it."""
    figure = Figure(figsize=(width, height))
    return figure, figure.add_axes((0, 0, 1, 1))


def _scale(chart: IntervalChart, axes: Axes) -> None:
    values = [guide.value for guide in chart.guides]
    for estimate in chart.estimates:
        if estimate.value is not None:
            values += [estimate.value, *(estimate.interval or ())]
    low, high = min([0, *values]), max([0.05 if chart.percent else 1, *values])
    axes.set_xlim(low - (high - low) / 40, high + (high - low) / 40)
    axes.xaxis.set_major_locator(_ticks())
    if chart.percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel(one_line(chart.axis))
    axes.grid(axis="x", color=_RULE)
    for number, guide in enumerate(reversed(chart.guides)):
        axes.axvline(guide.value, color=_MUTED, linewidth=0.8, linestyle=_DASHES)
        # A guide names the band that starts at it. Each has a line of its own, as they may be close.
        place, label = axes.get_xaxis_transform(), one_line(guide.label) + "\n" * number
        axes.text(guide.value, 1, label, transform=place, va="bottom", color=_MUTED)


def _interval_chart(chart: IntervalChart) -> Figure:
    rows = {label: row for row, label in enumerate(dict.fromkeys(each.label for each in chart.estimates))}
    series = list(dict.fromkeys(each.series for each in chart.estimates))
    height = len(rows) * (0.16 + 0.12 * len(series))
    figure, axes = _axes(_width(), height)
    handles = []
    for number, name in enumerate(series):
        colour, shift = _COLOURS[number % len(_COLOURS)], 0.8 * ((number + 0.5) / len(series) - 0.5)
        values, places = [], []
        for each in chart.estimates:
            if each.series == name and each.value is not None:
                values.append(each.value)
                places.append(rows[each.label] + shift)
                if each.interval:
                    axes.plot(each.interval, [places[-1]] * 2, color=colour, linewidth=1.6, alpha=0.55)
        handles += axes.plot(values, places, _MARKERS[number % len(_MARKERS)], color=colour, markersize=5)
    for row in range(0, len(rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f7f9", linewidth=0, zorder=0)
    axes.set_yticks(range(len(rows)), _labels(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    _scale(chart, axes)
    if len(series) > 1:
        above = (0.5, 1 + 0.16 * len(chart.guides) / height)
        axes.legend(
            handles, _labels(series), loc="lower center", bbox_to_anchor=above, ncols=3, frameon=False
        )
    return figure


def _depth(cell: int | Ratio) -> float:
    """How dark a cell is. A share that is unknown or rough gets no colour at all."""
    if isinstance(cell, Ratio):
        return math.nan if cell.share is None or cell.rough else cell.share
    return cell


def _heat_map(chart: HeatMap) -> Figure:
    columns = [one_line(column, _LONGEST_LABEL) for column in chart.columns]
    are_shares = isinstance(chart.cells[0][0], Ratio)
    words = [
        [str(cell).replace(" ", "\n") if are_shares else f"{cell:,}" for cell in row] for row in chart.cells
    ]
    longest = max(len(line) for row in words for cell in row for line in cell.splitlines())
    cell_width = min(
        0.85, max(0.36, longest * matplotlib.rcParams["font.size"] / 110, _width() / len(columns))
    )
    figure, axes = _axes(cell_width * len(columns), (0.38 if are_shares else 0.3) * len(chart.rows))
    depths = [list(map(_depth, row)) for row in chart.cells]
    most = max((depth for row in depths for depth in row if depth > 0), default=1)
    shades = LinearSegmentedColormap.from_list("", ["#eef2f6", "#8fb8de", "#17497a"])
    axes.pcolormesh(depths, cmap=shades, vmin=0, vmax=most, edgecolors="white", linewidth=1.5)
    for row, column in product(range(len(chart.rows)), range(len(columns))):
        if chart.cells[row][column]:
            depth = depths[row][column]
            colour = _MUTED if math.isnan(depth) else "white" if depth > 0.68 * most else _INK
            axes.text(column + 0.5, row + 0.5, words[row][column], ha="center", va="center", color=colour)
    slanted = max(map(len, columns)) > 12 * cell_width
    middles = [at + 0.5 for at in range(max(len(columns), len(chart.rows)))]
    rotation, side = (40, "right") if slanted else (0, "center")
    axes.set_xticks(middles[: len(columns)], columns, rotation=rotation, ha=side, rotation_mode="anchor")
    axes.set_yticks(middles[: len(chart.rows)], _labels(chart.rows))
    axes.set(xlabel=one_line(chart.column_axis), ylabel=one_line(chart.row_axis))
    axes.invert_yaxis()
    return figure


def _frame(chart: LineChart, axes: Axes) -> None:
    for axis, drawn, limit in ((chart.x, axes.xaxis, axes.set_xlim), (chart.y, axes.yaxis, axes.set_ylim)):
        drawn.set_label_text(one_line(axis.label))
        drawn.set_major_locator(_ticks())
        if axis.percent:
            drawn.set_major_formatter(lambda value, _: f"{round(100 * value, 6):zg}%")
        if axis.limits:
            low, high = axis.limits
            limit(low - (high - low) / 40, high + (high - low) / 40)
    axes.grid(color=_RULE)
    for guide in chart.x.guides:
        axes.axvline(guide.value, color=_MUTED, linewidth=0.8, linestyle=_DASHES)
        place = axes.get_xaxis_transform()
        axes.text(guide.value, 1.02, one_line(guide.label), transform=place, ha="center", color=_MUTED)
    for guide in chart.y.guides:
        axes.axhline(guide.value, color=_MUTED, linewidth=0.8, linestyle=_DASHES)
        place = axes.get_yaxis_transform()
        axes.text(1.01, guide.value, one_line(guide.label), transform=place, va="center", color=_MUTED)


def _line_chart(chart: LineChart) -> Figure:
    figure, axes = _axes(*matplotlib.rcParams["figure.figsize"])
    names = list(
        dict.fromkeys([*(line.label for line in chart.lines), *(mark.label for mark in chart.marks)])
    )
    looks = {
        name: (_COLOURS[at % len(_COLOURS)], _MARKERS[at % len(_MARKERS)]) for at, name in enumerate(names)
    }
    legend: dict[str, Line2D] = {}
    for line in chart.lines:
        colour, marker = looks[line.label]
        xs, ys = [x for x, _ in line.points], [y for _, y in line.points]
        [legend[line.label]] = axes.plot(
            xs, ys, color=colour, marker=marker if line.dots else "", markersize=4
        )
    for mark in chart.marks:
        colour, marker = looks[mark.label]
        if mark.x_interval:
            axes.plot(mark.x_interval, [mark.y] * 2, color=colour, linewidth=1.6, alpha=0.55)
        if mark.y_interval:
            axes.plot([mark.x] * 2, mark.y_interval, color=colour, linewidth=1.6, alpha=0.55)
        legend.setdefault(
            mark.label, *axes.plot(mark.x, mark.y, marker, color=colour, markersize=6, zorder=3)
        )
    if chart.diagonal:
        legend[chart.diagonal] = axes.axline((0, 0), slope=1, color=_MUTED, linewidth=0.8, linestyle=":")
    _frame(chart, axes)
    legend.pop("", None)
    if legend:
        below = (0.5, -0.5 / figure.get_figheight())
        axes.legend(
            legend.values(), _labels(legend), loc="upper center", bbox_to_anchor=below, ncols=2, frameon=False
        )
    return figure


def _figure(chart: Chart) -> Figure:
    if isinstance(chart, LineChart):
        return _line_chart(chart)
    return _heat_map(chart) if isinstance(chart, HeatMap) else _interval_chart(chart)


def _drawn(chart: Chart, format: str, style: dict[str, Any], *, transparent: bool) -> tuple[bytes, set[str]]:
    """The file, and the characters in it that the font lacks."""
    out = io.BytesIO()
    with matplotlib.style.context(["default", {**_STYLE, **style}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, metadata = _figure(chart), dict.fromkeys(_UNDATED[format])
        figure.savefig(out, format=format, bbox_inches="tight", transparent=transparent, metadata=metadata)
        font = get_font(findfont("DejaVu Sans"))
    text = "".join(each.get_text() for each in figure.findobj(Text)).replace("\n", "")
    # In SVG the viewer sets the text, with its own fonts.
    return out.getvalue(), {each for each in text if format != "svg" and not font.get_char_index(ord(each))}


def chart_file(chart: Chart, format: str) -> tuple[bytes, set[str]]:
    """A file to print, and the characters that it cannot show."""
    return _drawn(chart, format, {**_PRINT, "svg.hashsalt": chart.title}, transparent=False)


def chart_svg(chart: Chart, name: str) -> str:
    """`name` keeps the ids inside this chart apart from those of others on the page."""
    svg = _drawn(chart, "svg", {"svg.hashsalt": name}, transparent=True)[0].decode()
    # A page needs no prolog or namespaces, and the groups' ids would repeat from chart to chart.
    opening, body = svg[svg.index("<svg") :].split(">", 1)
    return re.sub(r' xmlns[:\w]*="[^"]*"', "", opening) + ">" + re.sub(r'<g id="[^"]*"', "<g", body)
