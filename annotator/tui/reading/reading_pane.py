"""The widget that draws a reader's window."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator
from itertools import islice, pairwise
from operator import itemgetter

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.selection import Selection
from textual.strip import Strip

from annotator.tui.reading.layout import TAB, ScreenRow
from annotator.tui.reading.reader import Reader
from annotator.tui.reading.syntax import StyleRun
from annotator.tui.toolkit.canvas import Canvas, cells
from annotator.tui.toolkit.theme import REVERSE, UNDIMMED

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


class ReadingPane(Canvas):
    """Rows of the steps around the current one. It holds no state but the mouse's selection."""

    ALLOW_SELECT = True
    reader: Reader
    _selection: Selection | None = None

    def row_keys(self, size: Size) -> list[Hashable]:
        reader = self.reader
        # A view that has just closed may be in one more frame.
        selection = self._selection = self.text_selection if self.is_attached else None
        current, shared = reader.step, (reader.document.look, reader.search, reader.hit)
        ranged = reader.anchor is not None
        return [
            (
                shared,
                step,
                step == current,
                ranged and (reader.in_range(step), reader.in_range(step + 1)),
                selection and selection.get_span(y),
                # Gaps and fold lines are made afresh each time.
                row.text if row.kind in ("gap", "fold") else (row.passage, row.start),
            )
            for y, ((step, _, _), row) in enumerate(reader.window)
        ]

    def render_line(self, y: int) -> Strip:
        # Offsets double the cost of a row, and only the mouse, which asks here, needs them.
        return super().render_line(y).apply_offsets(0, y)

    def draw(self, y: int, width: int, base: Style) -> Strip:
        reader, plain = self.reader, base
        place, row = reader.window[y]
        theme, selection = reader.document.theme, self._selection
        span = self._selected(selection, y) if selection else None
        before = gutter(reader, place.step, row)
        text = text_segments(reader, place.step, row, (*span, REVERSE) if span else None)
        if row.kind == "heading" and place.step == reader.step:
            base += theme.cursor
            text = list(Segment.apply_style(text, post_style=UNDIMMED))
        elif row.kind == "heading" and reader.in_range(place.step):
            base += theme.selected
        segments = [Segment(before[0].text, plain + before[0].style)]
        segments += [Segment(each.text, base + each.style) for each in before[1:] + text if each.text]
        spare = width - sum(cells(each.text) for each in segments)
        if spare < 0:
            return Strip(segments).adjust_cell_length(width, base)
        return Strip([*segments, Segment(" " * spare, base)] if spare else segments, width)

    def _selected(self, selection: Selection, y: int) -> tuple[int, int] | None:
        """The selected part of a row's own text, without its gutter."""
        if (span := selection.get_span(y)) is None:
            return None
        place, row = self.reader.window[y]
        margin = sum(len(segment.text) for segment in gutter(self.reader, place.step, row))
        columns = [margin + len(row.text[:index].expandtabs(TAB)) for index in range(len(row.text))]
        start, end = (len(columns) if edge < 0 else sum(column < edge for column in columns) for edge in span)
        return start, end

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        """The selected text as it was written: rows that were wrapped are joined again."""
        copied = ending = ""
        for y, (_, row) in enumerate(self.reader.window):
            if span := self._selected(selection, y):
                copied += ending + row.text[span[0] : span[1]]
                ending = "" if row.runs_on else "\n"
        return copied, "\n"

    def pick(self, y: int) -> None:
        """Go to the step that a row belongs to, and unfold it if the row is its fold line."""
        reader = self.reader
        if y < len(reader.window) and not self.screen.get_selected_text():
            place, row = reader.window[y]
            if row.kind == "fold":
                reader.document.set_open(place.step, True)
            if place.step != reader.step or row.kind == "fold":
                reader.go_to(place.step)
