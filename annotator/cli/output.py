"""Printing long lists as they are read."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from annotator.cli.options import terminal_json
from annotator.model.text import one_line

_ROWS_MEASURED = 500


def print_json_list(items: Iterable[Any]) -> None:
    """A JSON array with an item on each line."""
    opening = "["
    for item in items:
        print(opening, terminal_json(item), sep="\n  ", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def print_columns(header: Sequence[str], rows: Iterable[Sequence[str]]) -> int:
    """Aligned columns, and how many rows there were. A terminal gets the last column cut to fit."""
    from rich.cells import cell_len, set_cell_size

    lines = ([one_line(cell) for cell in row] for row in rows)
    first = list(islice(lines, _ROWS_MEASURED))
    if not first:
        return 0
    widths = [max(map(cell_len, column)) for column in zip(header, *first, strict=True)][:-1]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    count = -1
    for *cells, last in chain([header], first, lines):
        start = "".join(
            cell + " " * max(width - cell_len(cell) + 2, 2) for cell, width in zip(cells, widths, strict=True)
        )
        left = max(room - cell_len(start), 12)
        print((start + (last if cell_len(last) <= left else set_cell_size(last, left - 1) + "…")).rstrip())
        count += 1
    return count
