"""Something long to read, in Textual's own scrolling container."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from textual.containers import VerticalScroll
from textual.widgets import Static

Source = Callable[[int], Iterable[RenderableType]]


@dataclass
class _Fitted:
    source: Source

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return self.source(options.max_width)


class Page(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    Page { border: round $primary; scrollbar-size-vertical: 1; scrollbar-background: transparent; }
    Page > Static { padding: 0 1; }
    """

    def __init__(self, *, classes: str | None = None) -> None:
        self._text = Static()
        super().__init__(self._text, classes=classes)

    def show(self, source: Source) -> None:
        """`source` is given the width. What it gives must be printable already."""
        self._text.update(_Fitted(source))
        self.scroll_y = 0

    def move(self, rows: int = 0, pages: int = 0) -> None:
        self.scroll_to(y=self.scroll_y + rows + pages * (self.size.height - 2), animate=False, immediate=True)
