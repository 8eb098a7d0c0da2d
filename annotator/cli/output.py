"""Printing: data on standard output, and everything else on standard error."""

import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from annotator.model.errors import UsageError
from annotator.model.progress import WATCHER
from annotator.model.shape import json_of
from annotator.model.text import counted, one_line, printable, to_json
from annotator.reports.registry import Measured
from annotator.reports.render.charts import ChartFormat
from annotator.reports.render.document import Document

_ROWS_MEASURED = 500
# JSON escapes the C0 controls itself; a terminal obeys these as well.
_C1_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


def say(*lines: str) -> None:
    """Print lines of a command's result."""
    for line in lines:
        print(printable(line))


def tell(*lines: str) -> None:
    """Print progress, a warning or an error, which never mix with data."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def warn(*messages: str) -> None:
    tell(*(f"warning: {message}" for message in messages))


def _terminal_json(value: Any, *, indent: bool = False) -> str:
    text = to_json(value, indent=indent)
    return text if text.isprintable() else text.translate(_C1_ESCAPES)


def print_json(result: Any) -> None:
    print(_terminal_json(json_of(result), indent=True))


def print_json_line(value: Any) -> None:
    print(_terminal_json(value))


def show_progress(line: str, *, due: bool) -> None:
    """For a command that words its own progress. Off a terminal, the lines that are `due` are printed."""
    if watcher := WATCHER.get():
        watcher.doing = line
    elif due:
        tell(line)


def answer(result: Any, as_json: bool, shown: Iterable[str] | Document) -> None:
    """Print a result as JSON, or else what describes it."""
    if as_json:
        print_json(result)
    elif isinstance(shown, Document):
        from annotator.reports.render.terminal import print_document

        print_document(shown)
    else:
        say(*shown)


def first_of(lines: Sequence[str], most: int, noun: str) -> list[str]:
    more = f"... and {counted(len(lines) - most, f'more {noun}')}; --json lists them all"
    return [*lines[:most], *[more] * (len(lines) > most)]


def print_json_list(items: Iterable[Any]) -> None:
    """A JSON array with an item on each line."""
    opening = "["
    for item in items:
        print(opening, _terminal_json(item), sep="\n  ", end="")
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


def save_page(page: str, path: Path) -> None:
    from annotator.reports.render.html import write_page

    write_page(page, path)
    tell(f"Wrote {path}")


@dataclass(frozen=True, slots=True)
class Output:
    """The forms that a report was asked for in."""

    json: bool = False
    csv: bool = False
    markdown: bool = False
    latex: bool = False
    html: Path | None = None
    charts: Path | None = None
    chart_format: ChartFormat | None = None
    full: bool = False

    def __post_init__(self) -> None:
        chosen = [f"--{form}" for form in ("json", "csv", "markdown", "latex") if getattr(self, form)]
        if len(chosen) > 1:
            raise UsageError(f"{' and '.join(chosen)} cannot share standard output; choose one")
        if self.chart_format and self.charts is None:
            raise UsageError("--chart-format goes with --charts DIR")

    def emit(self, measured: Measured, page: Callable[[], Document] | None = None, **layout: Any) -> None:
        """Print a report. `page` is a fuller document for --html and --charts."""
        from annotator.reports.render import csv, latex, markdown, terminal

        if self.json or self.csv or self.latex:
            # The other forms have the warnings in their text.
            warn(*measured.warnings)
        whole = cache(page or partial(measured.document, **layout))
        if self.html is not None:
            from annotator.reports.render.html import document_html

            save_page(document_html(whole()), self.html)
        if self.charts is not None:
            from annotator.reports.render.chart_files import write_charts

            paths = write_charts(whole(), measured.name, self.charts, self.chart_format or "pdf", warn)
            tell(*(f"Wrote {path}" for path in paths))
        if self.json:
            print_json(measured.result)
        elif self.csv:
            print(*csv.document_csv(measured.document(**layout)), sep="\n")
        elif self.markdown:
            print(markdown.document_markdown(measured.document(**layout)))
        elif self.latex:
            print(latex.document_latex(measured.document(**layout)))
        else:
            document = measured.document(**layout)
            terminal.print_document(shown := document if self.full else document.in_brief())
            if shown is not document:
                tell("--full shows the rest.")
