"""Turning a row of a step into styled segments."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice, pairwise
from operator import itemgetter

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from annotator.tui.reading.layout import ScreenRow
from annotator.tui.reading.reader import Reader
from annotator.tui.reading.syntax import StyleRun
from annotator.tui.reading.wrap import TAB

_THIS_HIT = Style(bold=True, underline=True, italic=True)


def gutter(reader: Reader, step: int, row: ScreenRow) -> list[Segment]:
    """What comes before a row's text: the mark of the current step or range, nesting, and the rule."""
    theme = reader.document.theme
    bar = "▌ " if step == reader.step else "┃ " if reader.in_range(step) else "  "
    if row.kind == "gap" and not (reader.in_range(step) and reader.in_range(step + 1)):
        bar = "  "
    lines = "╎ " * reader.document.depth(step) + row.passage.rule + " " * row.indent
    return [Segment(bar, theme.accent), Segment(lines, theme.dim)]


def text_segments(reader: Reader, step: int, row: ScreenRow, selected: StyleRun | None) -> list[Segment]:
    """A row's text. `selected` is what the mouse has selected, by offsets in the row."""
    size = len(row.text)
    spans = [
        (max(start - row.start, 0), min(end - row.start, size), style)
        for start, end, style in _spans(reader, step, row)
        if end > row.start and start < row.start + size
    ]
    if selected:
        spans.append(selected)
    if not spans and "\t" not in row.text:
        return [Segment(row.text, row.passage.style)]
    segments: list[Segment] = []
    column = 0
    for start, end in pairwise(sorted({0, size, *(edge for span in spans for edge in span[:2])})):
        style = row.passage.style
        for first, last, added in spans:
            if first <= start < last:
                style += added
        text = row.text[start:end]
        if "\t" in row.text:
            text = _expand_tabs(text, column)
            column += cell_len(text)
        segments.append(Segment(text, style))
    return segments


def _spans(reader: Reader, step: int, row: ScreenRow) -> Iterator[StyleRun]:
    """The styles that may touch a row, by offsets in its passage; search hits come last."""
    theme, end = reader.document.theme, row.start + len(row.text)
    styles = row.passage.styles(theme, row.start)
    for span in islice(styles, bisect_right(styles, row.start, key=itemgetter(1)), None):
        if span[0] >= end:
            break
        yield span
    if reader.search is None or row.kind != "body":
        return
    reach, hit = len(reader.search.text) - 1, reader.hit
    for found in reader.search.pattern.finditer(row.passage.text, max(row.start - reach, 0), end + reach):
        this = (
            hit is not None
            and (hit.step, hit.offset) == (step, found.start())
            and reader.document.body(step).passages[hit.passage] is row.passage
        )
        yield *found.span(), theme.match + _THIS_HIT if this else theme.match


def _expand_tabs(text: str, column: int) -> str:
    shown, *rest = text.split("\t")
    for piece in rest:
        shown += " " * (TAB - (column + cell_len(shown)) % TAB) + piece
    return shown
