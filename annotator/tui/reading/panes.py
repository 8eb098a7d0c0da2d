"""The outline and the reading pane as one widget, driven by method calls."""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from annotator.model.text import counted, one_line
from annotator.model.traces.trace import Trace
from annotator.tui.reading.document import TraceText
from annotator.tui.reading.outline import Outline
from annotator.tui.reading.passages import StepMark
from annotator.tui.reading.reader import Reader
from annotator.tui.reading.reading_pane import ReadingPane
from annotator.tui.reading.search import Search
from annotator.tui.toolkit.theme import theme_for

_BORDERS = 2
# The borders, the gutter, and one cell on the right.
_AROUND_TEXT = 5
_OUTLINE_NEEDS = 60
_WHEEL_ROWS = 3


class TracePanes(Widget):
    """Shows a trace. Every method takes effect at once, whether or not anything has been painted."""

    DEFAULT_CSS = """
    TracePanes { layout: horizontal; width: 1fr; height: 1fr; }
    TracePanes > Outline, TracePanes > ReadingPane {
        height: 1fr;
        background: $background;
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
    }
    TracePanes > ReadingPane {
        width: 1fr;
        border: round $primary;
        border-title-color: $primary;
        border-title-style: bold;
    }
    """

    def __init__(self, outline: bool = True) -> None:
        super().__init__()
        self.marks_of: Callable[[int], Sequence[StepMark]] = lambda step: ()
        self.on_move: Callable[[], None] = lambda: None
        self.size_hint: Callable[[], tuple[int, int]] = lambda: (80, 20)
        #: Stays in the reading pane's border.
        self.warning = ""
        self._wants_outline = outline
        self._outline_width = -1
        self._laid_out: tuple[int, int] | None = None
        self._shown: Reader | None = None
        self._prepared: tuple[str, Reader] | None = None
        self._outline = Outline(lambda: self._reader, self._pick)
        self._pane = ReadingPane(lambda: self._reader, self._pick)

    def compose(self) -> ComposeResult:
        yield self._outline
        yield self._pane

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._fit())

    def on_resize(self, event: events.Resize) -> None:
        if event.size.area:
            self._laid_out = (event.size.width, event.size.height)
            self._fit()

    @property
    def _reader(self) -> Reader:
        if self._shown is None:
            self._shown = Reader(self._document(Trace([])))
        return self._shown

    def _document(self, trace: Trace) -> TraceText:
        return TraceText(trace.steps, theme_for(self.app), lambda step: self.marks_of(step))

    @property
    def step(self) -> int:
        return self._shown.step if self._shown else 0

    @property
    def seen(self) -> set[int]:
        """The steps whose text has been in the reading pane."""
        return self._reader.seen

    def _new_reader(self, trace: Trace) -> Reader:
        document, before = self._document(trace), self._reader.document
        document.raw, document.all_open = before.raw, before.all_open
        return Reader(document)

    def prepare(self, trace: Trace) -> None:
        """Draw a stored trace's first screen out of sight, in case it is shown next."""
        shown, marks_of, reader = self._reader, self.marks_of, self._new_reader(trace)
        self._shown, self.marks_of = reader, lambda step: ()
        try:
            reader.configure(shown.document.width, shown.height, shown.document.theme)
            self._outline.draw_ahead()
            self._pane.draw_ahead()
        finally:
            self._shown, self.marks_of = shown, marks_of
        self._prepared = (trace.id, reader)

    def _reader_for(self, trace: Trace) -> Reader:
        prepared, self._prepared = self._prepared, None
        if prepared and prepared[0] == trace.id:
            reader, before = prepared[1], self._reader.document
            if (reader.document.raw, reader.document.all_open) == (before.raw, before.all_open):
                reader.document.marks_changed()
                return reader
        return self._new_reader(trace)

    def show(self, trace: Trace, step: int = 0, seen: set[int] | None = None) -> None:
        """Open a trace, adding to `seen` as it is read. The search, raw text and unfolding all carry over."""
        reader = self._reader_for(trace)
        reader.document.current = max(min(step, len(trace.steps) - 1), 0)
        # What was drawn out of sight has not been seen.
        reader.seen, reader.window, reader.search = set() if seen is None else seen, [], self._reader.search
        self._shown = reader
        self._outline.entitle(counted(len(trace.steps), "step"))
        self._fit()
        if not reader.window:
            self.go_to(step)

    def go_to(self, step: int) -> None:
        self._reader.go_to(step)
        self._changed()

    def scroll_rows(self, rows: int) -> None:
        """Scroll, unfolding the current step. The current step is always one that is on screen."""
        self._reader.scroll(rows)
        self._changed()

    def page(self, direction: int) -> None:
        """Read on (1) or back (-1) through the current step, then move to its neighbour."""
        self._reader.page(direction)
        self._changed()

    def toggle_fold(self) -> None:
        self._reader.toggle_fold()
        self._changed()

    def toggle_all_folds(self) -> None:
        self._reader.toggle_all_folds()
        self._changed()

    def toggle_raw(self) -> None:
        """Switch between readable and exact text, which comes with each step's locator and metadata."""
        self._reader.toggle_raw()
        self._changed()

    def toggle_outline(self) -> None:
        self._wants_outline = not self._wants_outline
        self._fit()

    def set_range(self, anchor: int | None) -> None:
        """Highlight the steps from `anchor` to the current one."""
        if anchor != self._reader.anchor:
            self._reader.anchor = anchor
            self._changed()

    def set_search(self, text: str) -> None:
        self._reader.search, self._reader.hit = Search(text) if text else None, None
        self._changed()

    def find(self, direction: int, include_current: bool = False) -> bool:
        """Go to the next hit, wrapping round; with `include_current`, start with the current step."""
        found = self._reader.find(direction, include_current)
        self._changed()
        return found

    def marks_changed(self) -> None:
        self._reader.document.marks_changed()
        self._reader.refresh()
        self._changed()

    def _fit(self) -> None:
        width, height = self._laid_out or self.size_hint()
        outline = min(width * 3 // 8, 72) if self._wants_outline and width >= _OUTLINE_NEEDS else 0
        if outline != self._outline_width:
            self._outline_width = outline
            self._outline.display = outline > 0
            self._outline.styles.width = outline
        text_width = max(width - outline - _AROUND_TEXT, 10)
        if self._reader.configure(text_width, max(height - _BORDERS, 3), theme_for(self.app)):
            self._changed()

    def _changed(self) -> None:
        self._pane.entitle(*self._describe())
        if self._pane.is_mounted and self._pane.text_selection:
            self.screen.clear_selection()
        self._outline.follow()
        self._pane.refresh()

    def _describe(self) -> tuple[str, str]:
        reader = self._reader
        document = reader.document
        if not document.steps:
            return "", ""
        agent = one_line(document.steps[reader.step].agent, 30)
        states = [self.warning] if self.warning else []
        if reader.anchor is not None:
            states.append("steps {}-{}".format(*sorted((reader.anchor, reader.step))))
        if reader.search:
            states.append(f"/{one_line(reader.search.text, 20)}")
        states += ["raw"] * document.raw + ["unfolded"] * document.all_open
        return f"step {reader.step} of 0-{len(document.steps) - 1} · {agent}", " · ".join(states)

    def _pick(self, step: int) -> None:
        self._by_mouse(self.go_to, step)

    def on_mouse_scroll_down(self) -> None:
        self._by_mouse(self.scroll_rows, _WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._by_mouse(self.scroll_rows, -_WHEEL_ROWS)

    def _by_mouse(self, move: Callable[[int], None], amount: int) -> None:
        before = self.step
        move(amount)
        if self.step != before:
            self.on_move()
