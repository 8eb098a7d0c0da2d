"""Cutting a brief to one screen."""

from collections.abc import Iterable
from dataclasses import replace

from rich.console import Console, Group

from annotator.model.text import counted
from annotator.reports.render.document import Block, Document, Section, Table
from annotator.reports.render.terminal import renderables
from annotator.reports.render.wording import Naming

#: A screen, less the line that points to the rest.
WIDTH, _HEIGHT = 80, 23
_FEWEST_ROWS = 4


def _cut(block: Block, rows: int, noun: str) -> Block:
    if not isinstance(block, Table) or len(block.rows) <= rows:
        return block.short if isinstance(block, Naming) else block
    rest = f"And {counted(len(block.rows) - rows, f'more {noun}')}."
    return replace(block, rows=block.rows[:rows], note=f"{rest} {block.note}".rstrip())


def fitted(title: str, blocks: Iterable[Block], noun: str = "row") -> list[Block]:
    """Lists of names are shortened and the table loses its last rows. No sentence is dropped."""
    whole, rows, console = list(blocks), _HEIGHT, Console(width=WIDTH)
    while True:
        shown = [_cut(block, rows, noun) for block in whole]
        page = Group(*renderables(Document(title, [Section(shown)]), WIDTH))
        excess = len(console.render_lines(page, pad=False)) - _HEIGHT
        if excess <= 0 or rows == _FEWEST_ROWS:
            return shown
        # A row may take up to three lines.
        rows = max(_FEWEST_ROWS, rows - max(1, excess // 3))
