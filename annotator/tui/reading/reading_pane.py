"""The widget that draws a reader's window."""

from collections.abc import Callable, Hashable

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Size
from textual.selection import Selection
from textual.strip import Strip

from annotator.tui.reading.paint import gutter, text_segments
from annotator.tui.reading.reader import Reader
from annotator.tui.reading.wrap import TAB, cells
from annotator.tui.toolkit.canvas import Canvas
from annotator.tui.toolkit.theme import UNDIMMED

_SELECTED = Style(reverse=True)


class ReadingPane(Canvas):
    """Rows of the steps around the current one. It holds no state but the mouse's selection."""

    def __init__(self, reader: Callable[[], Reader], pick: Callable[[int], None]) -> None:
        super().__init__()
        self._reader = reader
        self._pick = pick
        self._selection: Selection | None = None

    def row_keys(self, size: Size) -> list[Hashable]:
        reader = self._reader()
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
        reader, plain = self._reader(), base
        place, row = reader.window[y]
        theme, selection = reader.document.theme, self._selection
        span = self._selected(selection, y) if selection else None
        before = gutter(reader, place.step, row)
        text = text_segments(reader, place.step, row, (*span, _SELECTED) if span else None)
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
        reader = self._reader()
        place, row = reader.window[y]
        margin = sum(len(segment.text) for segment in gutter(reader, place.step, row))
        columns = [margin + len(row.text[:index].expandtabs(TAB)) for index in range(len(row.text))]
        start, end = (len(columns) if edge < 0 else sum(column < edge for column in columns) for edge in span)
        return start, end

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        """The selected text as it was written: rows that were wrapped are joined again."""
        copied = ending = ""
        for y, (_, row) in enumerate(self._reader().window):
            if span := self._selected(selection, y):
                copied += ending + row.text[span[0] : span[1]]
                ending = "" if row.runs_on else "\n"
        return copied, "\n"

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        reader, offset = self._reader(), event.get_content_offset(self)
        if offset is not None and offset.y < len(reader.window) and not self.screen.get_selected_text():
            place, row = reader.window[offset.y]
            if row.kind == "fold":
                reader.document.set_open(place.step, True)
            if place.step != reader.step or row.kind == "fold":
                self._pick(place.step)
