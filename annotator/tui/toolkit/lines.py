"""A widget that draws a few lines of styled text, and helpers for laying such lines out."""

from collections.abc import Callable, Hashable, Iterable
from itertools import zip_longest
from textwrap import wrap

from rich.cells import chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from annotator.model.text import one_line, printable
from annotator.tui.toolkit.canvas import Canvas


class Lines(Canvas):
    """Draws what `source(width, height)` gives. Text is never markup, and controls are made visible."""

    def __init__(self, source: Callable[[int, int], list[Text]], *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._source = source
        self._lines: list[Text] = []

    def row_keys(self, size: Size) -> list[Hashable]:
        self._lines = self._source(*size)
        return [(line.plain, line.style, *line.spans) for line in self._lines]

    def draw(self, y: int, width: int, base: Style) -> Strip:
        line, console = self._lines[y], self.app.console
        base += console.get_style(line.style)
        segments = [
            Segment(printable(segment.text).replace("\t", " ").replace("\n", " "), base + segment.style)
            for segment in line.render(console)
        ]
        return Strip(segments).adjust_cell_length(width, base)


def fitted(text: Text, width: int) -> Text:
    """A copy cut or padded to a width."""
    text = text.copy()
    text.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return text


def tail_of(name: str, width: int) -> str:
    """A name cut from the front, as its end is what tells it from its neighbours."""
    name = one_line(name[-400:], 400)
    return name if len(name) <= width else "…" + name[1 - width :]


def spread(left: Text, right: Text, width: int) -> Text:
    """One line with a text at each end. The left one gives way."""
    return Text.assemble(fitted(left, width - right.cell_len - 1), " ", right)


def side_by_side(columns: Iterable[list[Text]], width: int, rule: Text | None = None) -> list[Text]:
    """Columns of one width, as lines."""
    rows = zip_longest(*columns, fillvalue=Text())
    return [(rule or Text()).join(fitted(cell, width) for cell in row) for row in rows]


def joined(parts: Iterable[Text], style: Style, separator: str = " · ") -> Text:
    return Text("").join([piece for part in parts if part for piece in (Text(separator, style), part)][1:])


def wrapped(text: str, width: int, style: Style | str = "") -> list[Text]:
    width = max(width, 2)
    lines = [line for paragraph in printable(text).split("\n") for line in wrap(paragraph, width) or [""]]
    return [Text.assemble((piece, style)) for line in lines for piece in chop_cells(line, width) or [""]]


def bar(part: int, whole: int, width: int, done: Style, rest: Style) -> Text:
    filled = width * part // whole if whole else 0
    return Text.assemble(("━" * filled, done), ("─" * (width - filled), rest))
