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
from annotator.tui.reading.reader import Reader, Stretch
from annotator.tui.reading.search import Search
from annotator.tui.text.syntax import StyleRun
from annotator.tui.toolkit.canvas import Canvas, filled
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


def text_segments(reader: Reader, step: int | None, row: ScreenRow) -> list[Segment]:
    """A row's text, which may belong to no step."""
    size = len(row.text)
    spans = [
        (max(start - row.start, 0), min(end - row.start, size), style)
        for start, end, style in _spans(reader, step, row)
        if end > row.start and start < row.start + size
    ]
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


def _spans(reader: Reader, step: int | None, row: ScreenRow) -> Iterator[StyleRun]:
    """The styles that may touch a row, by offsets in its passage, from the lowest layer up."""
    theme, end = reader.document.theme, row.start + len(row.text)
    styles = row.passage.styles(theme, row.start)
    for span in islice(styles, bisect_right(styles, row.start, key=itemgetter(1)), None):
        if span[0] >= end:
            break
        yield span
    if step is not None and row.passage.source:
        parts = reader.document.steps[step].parts
        for part, *quoted in (mark.quoted for mark in reader.document.marks_of(step) if mark.quoted):
            if part < len(parts) and parts[part] is row.passage.source:
                yield from ((*each, theme.quoted) for each in row.passage.on_screen(*quoted))
    if reader.search and step is not None and row.kind == "body":
        yield from _hits(reader, reader.search, step, row)
    yield from ((each.start, each.end, REVERSE) for each in reader.selection if each.passage is row.passage)


def _hits(reader: Reader, search: Search, step: int, row: ScreenRow) -> Iterator[StyleRun]:
    theme, end = reader.document.theme, row.start + len(row.text)
    hit = reader.hit
    for found in search.stretches(row.passage.text, max(row.start - search.reach, 0), end):
        this = (
            hit is not None
            and (hit.step, hit.offset) == (step, found[0])
            and reader.document.body(step).passages[hit.passage] is row.passage
        )
        yield *found, theme.match + _THIS_HIT if this else theme.match


def _expand_tabs(text: str, column: int) -> str:
    shown, *rest = text.split("\t")
    for piece in rest:
        shown += " " * (TAB - (column + cell_len(shown)) % TAB) + piece
    return shown


class ReadingPane(Canvas):
    """Rows of the steps around the current one."""

    ALLOW_SELECT = True
    reader: Reader

    def row_keys(self, size: Size) -> list[Hashable]:
        reader = self.reader
        current, shared = reader.step, (reader.document.look, reader.search, reader.hit, reader.selection)
        ranged = reader.anchor is not None
        return [
            (
                shared,
                step,
                step == current,
                ranged and (reader.in_range(step), reader.in_range(step + 1)),
                reader.document.marks_of(step),
                # Gaps and fold lines are made afresh each time.
                row.text if row.kind in ("gap", "fold") else (row.passage.serial, row.start),
            )
            for (step, _, _), row in reader.window
        ]

    def render_line(self, y: int) -> Strip:
        # Offsets double the cost of a row, and only the mouse, which asks here, needs them.
        return super().render_line(y).apply_offsets(0, y)

    def draw(self, y: int, width: int, base: Style) -> Strip:
        reader, plain = self.reader, base
        place, row = reader.window[y]
        theme = reader.document.theme
        before = gutter(reader, place.step, row)
        text = text_segments(reader, place.step, row)
        if row.kind == "heading" and place.step == reader.step:
            base += theme.cursor
            text = list(Segment.apply_style(text, post_style=UNDIMMED))
        elif row.kind == "heading" and reader.in_range(place.step):
            base += theme.selected
        segments = [Segment(before[0].text, plain + before[0].style)]
        segments += [Segment(each.text, base + each.style) for each in before[1:] + text if each.text]
        return filled(segments, width, base)

    def selection_updated(self, selection: Selection | None) -> None:
        """What the mouse selects is held by its characters, so that it outlasts a tag being added above."""
        if selection:
            self.reader.selection = tuple(
                Stretch(place.step, row.passage, row.start + span[0], row.start + span[1])
                for y, (place, row) in enumerate(self.reader.window)
                if (span := self._selected(selection, y))
            )
        self.refresh()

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
            reader.selection = ()
            self.refresh()
            if row.kind == "fold":
                reader.document.set_open(place.step, True)
            if place.step != reader.step or row.kind == "fold":
                reader.go_to(place.step)
