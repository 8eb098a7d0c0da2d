"""Showing a document in a terminal."""

from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Table as RichTable
from rich.text import Text

from annotator.model.text import printable
from annotator.reports.render.charts import Chart
from annotator.reports.render.document import Bar, Cell, Document, Excerpt, Table, cell_text
from annotator.reports.render.wording import COMMAND_START

_BAR_WIDTH = 10
_GAP = 2
_EASY_WORDS, _LEAST_WORDS = 30, 6


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _cell(cell: Cell) -> Text:
    if isinstance(cell, Bar):
        halves = round(2 * _BAR_WIDTH * cell.length)
        return Text("━" * (halves // 2) + "╸" * (halves % 2), "cyan")
    return _text(cell_text(cell))


def _width(table: Table, column: int) -> int:
    return max(cell_len(table.columns[column]), *(_cell(row[column]).cell_len for row in table.rows))


def _needed(table: Table, columns: list[int], words: int) -> int:
    """The width of the table when its words wrap at `words`."""
    widths = {column: _width(table, column) for column in columns}
    return (
        sum(_GAP + (min(width, words) if table.holds(at, str) else width) for at, width in widths.items())
        - _GAP
    )


def _table(table: Table, width: int) -> RichTable:
    # Bars give way when the words need the room.
    shown = table.shown_columns(bars=_needed(table, table.shown_columns(bars=True), _EASY_WORDS) <= width)
    # Rich would cut figures short to keep them on one line; folding them loses nothing.
    fits = _needed(table, shown, _LEAST_WORDS) <= width
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
    for column in shown:
        grid.add_column(
            _text(table.columns[column]),
            justify="right" if table.is_numeric(column) else "left",
            no_wrap=not table.holds(column, str) and fits,
            overflow="fold",
        )
    for heading, rows in table.groups():
        if heading:
            grid.add_section()
            grid.add_row(_text(heading, "bold"))
        for row in rows:
            grid.add_row(*(_cell(row[column]) for column in shown))
    return grid


def _excerpt(excerpt: Excerpt) -> RenderableType:
    remarks = [Text.assemble(_text(f"{who}: ", "cyan"), _text(what)) for who, what in excerpt.remarks]
    body = Group(_text("".join(text for text, _ in excerpt.pieces), "dim"), *remarks)
    return Group(_text(excerpt.heading, "bold"), Padding(body, (0, 0, 0, _GAP)))


def renderables(document: Document, width: int) -> Iterator[RenderableType]:
    """Charts are left out, as their numbers are in the tables."""
    yield _text(document.title, "bold")
    for section in document.sections:
        blocks = [block for block in section.blocks if not isinstance(block, Chart)]
        if not blocks:
            continue
        yield Text()
        if section.heading:
            yield _text(section.heading, "bold")
        for at, block in enumerate(blocks):
            if at and not (isinstance(block, str) and isinstance(blocks[at - 1], str)):
                yield Text()
            if isinstance(block, str):
                yield _text(block)
            elif isinstance(block, Excerpt):
                yield _excerpt(block)
            else:
                yield _table(block, width)
                if block.note:
                    yield Text()
                    yield _text(block.note, "dim")


def print_document(document: Document, console: Console | None = None) -> None:
    console = console or Console()
    for renderable in renderables(document, console.width):
        # A line break would spoil a command that is copied.
        if isinstance(renderable, Text) and renderable.plain.startswith(COMMAND_START):
            console.print(renderable, soft_wrap=True)
            continue
        for line in console.render_lines(renderable, pad=False):
            length = cell_len("".join(segment.text for segment in line).rstrip())
            console.print(Segments([*Segment.adjust_line_length(line, length), Segment.line()]), end="")
