"""The panes of one trace, as one widget."""

from collections.abc import Callable, Sequence

from textual.geometry import Region
from textual.widget import Widget

from annotator.model.text import one_line
from annotator.model.traces.trace import Trace
from annotator.tui.panes.arrangement import arrange
from annotator.tui.panes.outline import Outline
from annotator.tui.panes.pinned import PinnedPane
from annotator.tui.panes.reading_pane import ReadingPane
from annotator.tui.panes.side_pane import SidePane
from annotator.tui.panes.trace_map import TraceMap
from annotator.tui.panes.why_pane import WhyPane
from annotator.tui.reading.document import TraceText
from annotator.tui.reading.reader import Reader
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.theme import theme_for

_BORDERS = 2
# The borders, the gutter, and one cell on the right.
_AROUND_TEXT = 5
_WHEEL_ROWS = 3


class TracePanes(Widget):
    """Shows a trace. Its `reader` moves at once, whether or not anything has been painted.

    `on_move` is called when the mouse has changed the step. `room` gives the size, before it is laid out.
    """

    DEFAULT_CSS = """
    TracePanes { width: 1fr; height: 1fr; }
    TracePanes > Canvas {
        position: absolute;
        background: $background;
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
    }
    TracePanes > ReadingPane {
        border: round $primary;
        border-title-color: $primary;
        border-title-style: bold;
    }
    TracePanes > SidePane { padding: 0 1; }
    TracePanes > TraceMap { border: none; padding: 0 1; }
    """

    def __init__(
        self,
        marks_of: Callable[[int], Sequence[StepMark]],
        on_move: Callable[[], None],
        room: Callable[[], tuple[int, int]],
    ) -> None:
        self._outline, self._pane = Outline(), ReadingPane()
        self.why, self.pin, self.map = WhyPane(), PinnedPane(), TraceMap()
        self._all = (self._outline, self._pane, self.why, self.pin, self.map)
        super().__init__(*self._all)
        self._marks_of, self._moved, self.size_hint = marks_of, on_move, room
        #: These stay in the reading pane's border, first and last.
        self.warning = self.aside = ""
        self.outlined, self.laned, self.mapped = True, False, False
        self._regions: Sequence[Region | None] = [None] * len(self._all)
        self._prepared: dict[tuple[str, bool, bool], Reader] = {}
        self._use(Reader(TraceText([], theme_for(self.app))))
        self._outline.scrolled = lambda direction: self._outline.slide(direction * _WHEEL_ROWS)
        self._pane.scrolled = lambda direction: self._by_mouse(self.reader.scroll, direction * _WHEEL_ROWS)
        self.why.scrolled = lambda direction: self.why.scroll(direction * _WHEEL_ROWS)
        self.pin.scrolled = lambda direction: self.pin.scroll(direction * _WHEEL_ROWS)
        self._outline.clicked = lambda column, row: self._by_mouse(self._outline.pick, row)
        self._pane.clicked = lambda column, row: self._by_mouse(self._pane.pick, row)
        self.why.clicked = lambda column, row: self._by_mouse(self.why.pick, row)
        self.map.clicked = lambda column, row: self._by_mouse(self.map.pick, column)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.fit())

    def _use(self, reader: Reader) -> None:
        self.reader = reader
        for pane in self._all:
            pane.reader = reader

    def _new_reader(self, trace: Trace) -> Reader:
        document, before = TraceText(trace.steps, theme_for(self.app)), self.reader.document
        document.raw, document.all_open = before.raw, before.all_open
        return Reader(document)

    def prepare(self, trace: Trace) -> None:
        """Draw a stored trace's first screen out of sight, in case it is shown next."""
        shown, reader = self.reader, self._new_reader(trace)
        self._use(reader)
        try:
            reader.configure(shown.document.width, shown.height, shown.document.theme)
            self._outline.draw_ahead()
            self._pane.draw_ahead()
        finally:
            self._use(shown)
        self._prepared = {(trace.id, shown.document.raw, shown.document.all_open): reader}

    def show(self, trace: Trace, step: int, seen: set[int]) -> None:
        """Open a trace, adding to `seen` as it is read. The search, folding and most panes carry over."""
        before, prepared, self._prepared = self.reader.document, self._prepared, {}
        reader = prepared.get((trace.id, before.raw, before.all_open)) or self._new_reader(trace)
        reader.document.current = max(min(step, len(trace.steps) - 1), 0)
        reader.document.mark(self._marks_of)
        # What was drawn out of sight has not been seen.
        reader.seen, reader.window = seen, []
        reader.search, reader.on_change = self.reader.search, self._changed
        self._use(reader)
        self.why.trace, self.pin.is_open = trace, False
        self.fit()
        if not reader.window:
            reader.move(0)

    def open_side(self, pane: SidePane, wanted: bool) -> None:
        pane.is_open = wanted
        self.fit()

    def marks_changed(self) -> None:
        self.reader.document.mark(self._marks_of)
        self.reader.refresh()

    def fit(self) -> None:
        """Follow a change of size or theme, or of which panes are open."""
        wanted = {"outline": self.outlined, "lanes": self.laned, "map": self.mapped}
        regions = arrange(*self.size_hint(), why=self.why.is_open, pinned=self.pin.is_open, **wanted)
        for pane, before, region in zip(self._all, self._regions, regions, strict=True):
            if region != before:
                pane.display = region.area > 0
                pane.styles.offset, (pane.styles.width, pane.styles.height) = region.offset, region.size
        self._regions = regions
        self._outline.configure(regions.outline.height - _BORDERS, lanes=self.laned)
        width, height = regions.reading.size
        self.reader.configure(max(width - _AROUND_TEXT, 10), max(height - _BORDERS, 3), theme_for(self.app))
        self._changed()

    def _changed(self) -> None:
        self._pane.entitle(*self._describe())
        if self._pane.is_mounted and self._pane.text_selection:
            self.screen.clear_selection()
        self._outline.follow()
        self._pane.refresh()
        for pane, region in zip(self._all, self._regions, strict=True):
            if isinstance(pane, SidePane) and region:
                pane.fit(region.size)
        if self.mapped:
            self.map.refresh()

    def _describe(self) -> tuple[str, str]:
        reader, document = self.reader, self.reader.document
        if not document.steps:
            return "", ""
        agent = one_line(document.steps[reader.step].agent, 30)
        states = [self.warning] if self.warning else []
        if document.shown.hidden:
            states.append(f"{document.shown.hidden:,} hidden")
        if reader.anchor is not None:
            states.append("steps {}-{}".format(*sorted((reader.anchor, reader.step))))
        if reader.search:
            states.append(f"/{one_line(reader.search.text, 20)}")
        states += ["raw"] * document.raw + ["unfolded"] * document.all_open + [self.aside] * bool(self.aside)
        return f"step {reader.step} of 0-{len(document.steps) - 1} · {agent}", " · ".join(states)

    def _by_mouse(self, move: Callable[[int], None], amount: int) -> None:
        before = self.reader.step
        move(amount)
        if self.reader.step != before:
            self._moved()
