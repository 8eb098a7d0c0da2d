"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from annotator.importers.tables.cells import FORMULA
from annotator.model.taxonomies.naming import ModeTitle
from annotator.model.text import printable, to_json
from annotator.reports.render.document import Bar, Cell, Document, Interval, Number, Table

#: A cell holds 32,767 UTF-16 units.
_LONGEST_CELL = 32_700
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# A short whole number comes back as it was, and a range with two dots is safe.
_CONVERTED = re.compile(
    rf"(?!(?:0|[1-9]\d{{0,10}})$|.*\.\.)(?=.*\d)(?:{_MONTH}|[ap]m|[\d\s.,:/%$()et+-]){{1,60}}", re.I
)


def guarded(text: str) -> str:
    """Text that a spreadsheet will not run. The table reader takes the apostrophe off again."""
    return f"'{text}" if FORMULA.match(text) else text


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        return to_json(value)
    return guarded(value) if isinstance(value, str) else value


def for_spreadsheet(value: Any) -> Any:
    """A cell that is neither too long nor turned into a number or a date. No import undoes this."""
    if not isinstance(value, str):
        return value
    if len(units := value.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        value = units[: 2 * _LONGEST_CELL].decode("utf-16-le", "ignore") + " [… cut; JSON has it whole]"
    return f"'{value}" if _CONVERTED.fullmatch(value) and not FORMULA.match(value) else value


class _Echo:
    def write(self, text: str) -> str:
        return text


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """A header and a record for each row, without line ends. A missing or None value is an empty cell."""
    # The writer quotes only the line breaks that are in its own terminator.
    writer = csv.writer(_Echo(), lineterminator="\r\n")
    yield writer.writerow(map(_cell, columns))[:-2]
    for row in rows:
        yield writer.writerow([_cell(row.get(column)) for column in columns])[:-2]


def _numbered(name: str, seen: Counter[str]) -> str:
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} {seen[name]}"


def _fields(name: str, cell: Cell) -> dict[str, Any]:
    if isinstance(cell, Interval):
        low, high = map(float, cell.bounds) if cell.bounds else (None, None)
        return {f"{name} low": low, f"{name} high": high}
    if isinstance(cell, Number):
        return {name: None if cell.value is None else float(cell.value)}
    if isinstance(cell, Bar):
        return {}
    if isinstance(cell, ModeTitle):
        return {name: printable(cell.with_code)}
    return {name: printable(cell) if isinstance(cell, str) else cell}


def document_csv(document: Document) -> Iterator[str]:
    """Every table's rows under one header, sharing the columns that have one name."""
    columns = {"Table": None}
    records: list[dict[str, Any]] = []
    titles: Counter[str] = Counter()
    for section in document.sections:
        for table in (block for block in section.blocks if isinstance(block, Table)):
            title = _numbered(printable(section.heading or document.title), titles)
            seen = Counter(["Table"])
            names = [_numbered(printable(name), seen) for name in table.columns]
            for row in table.rows:
                record = {"Table": title}
                for name, cell in zip(names, row, strict=True):
                    record.update(_fields(name, cell))
                columns.update(dict.fromkeys(record))
                records.append(record)
    return csv_lines(list(columns), records)
