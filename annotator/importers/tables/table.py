"""Tables as people really save them: CSV, TSV, JSON Lines, a JSON array, Parquet or a workbook.

Every cell comes out as stripped text, whatever the format; `cells` turns it into values.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from annotator.importers.files.json_records import JsonRecord, json_records, split_lines
from annotator.importers.files.limits import HEADER_WITHIN_LINES, MAX_RECORD_CHARACTERS
from annotator.importers.files.source import STANDARD_INPUT, UNREADABLE, Source, named_file, unreadable
from annotator.importers.tables.cells import unguarded
from annotator.model.errors import DataError
from annotator.model.text import counted, one_line, storable, to_json

_LONGEST_HEADER = 50_000
_FAULTS_SHOWN = 1000
_LINES_SHOWN = 20
_DELIMITERS = ",;\t|"
_OPENS_JSON = re.compile(r'\s*(\[\s*[{\]]|\{\s*["}])')
# Numbers keep their spelling, so that the mode 1.10 is not read as 1.1.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)


class TableRow(NamedTuple):
    """`cells` has the non-empty cells by column name: lower case, with underscores between words.

    `original` has the file's own keys and values, if the table `keeps_originals`.
    """

    line: int
    cells: dict[str, str]
    original: dict[str, Any] | None = None


class Faults:
    """What is wrong with a file, gathered so that it can all be mended in one go."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._lines: dict[str, list[int]] = {}

    def add(self, line: int, message: str) -> None:
        self._lines.setdefault(message, []).append(line)

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """A DataError ends the block, and becomes a fault of this line."""
        try:
            yield
        except DataError as error:
            self.add(line, str(error))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return iter(sorted((line, message) for message, lines in self._lines.items() for line in lines))

    def raise_if_any(self, undone: str = "imported") -> None:
        if not self._lines:
            return
        total = sum(map(len, self._lines.values()))
        report = [f"{self._where}: {counted(total, 'fault')}; nothing was {undone}"]
        for message, lines in sorted(self._lines.items(), key=lambda item: item[1])[:_FAULTS_SHOWN]:
            places = ", ".join(f"line {line}" for line in lines[:_LINES_SHOWN])
            more = f" and {len(lines) - _LINES_SHOWN:,} more" if len(lines) > _LINES_SHOWN else ""
            report.append(f"  {places}{more}: {message}")
        if len(self._lines) > _FAULTS_SHOWN:
            report.append(f"  and {len(self._lines) - _FAULTS_SHOWN:,} other kinds of fault")
        raise DataError("\n".join(report))


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    return "_".join(re.findall(r"[^\s_\-\ufeff]+", text.casefold()))


def _json_cell(value: Any) -> str:
    if isinstance(value, str):
        return storable(value.strip())
    return "" if value is None else to_json(value)


def _check_quotes(lines: list[str], delimiter: str) -> None:
    """A quote left open swallows the rows after it, so a record of several lines must be well formed."""
    spaces_after_quote = re.compile(f'" +(?={re.escape(delimiter)}|$)')
    tidied = [spaces_after_quote.sub('"', line) for line in lines]
    list(csv.reader(tidied, delimiter=delimiter, skipinitialspace=True, strict=True))


def _is_header(cells: dict[str, str]) -> bool:
    for name, cell in cells.items():
        # The first test is only quicker.
        if name[-1] not in cell.casefold() or column_name(cell[:100]) != name:
            return False
    return True


def _header_cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), [])


def header_candidates(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each opening line as a header: its number, a delimiter, and the names that this gives."""
    declared = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE)
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for delimiter in (declared[1].strip('" ') if declared else "") + _DELIMITERS:
            yield number, delimiter, [column_name(cell) for cell in _header_cells(line, delimiter)]


class SourceTable:
    """A table's rows. A row that cannot be read goes to `faults`, to which the caller adds its own.

    The header is the first line that has the `required` columns. JSON has no header, so `columns` is only
    complete once the rows have been read. The text comes in `pieces`. In a sheet, a row is one line whatever
    its cells hold.
    """

    def __init__(
        self, pieces: Iterable[str], where: str, required: Sequence[str], is_sheet: bool = False
    ) -> None:
        self.where = where
        self.columns: set[str] = set()
        self.faults = Faults(where)
        self.keeps_originals = False
        self._pieces, self._required, self._is_sheet = pieces, required, is_sheet

    def under(self, required: Sequence[str]) -> "SourceTable":
        """The same text, with another header."""
        return SourceTable(self._pieces, self.where, required, self._is_sheet)

    def __iter__(self) -> Iterator[TableRow]:
        pieces = iter(self._pieces)
        start = next((piece for piece in pieces if not piece.isspace()), "")
        if not start:
            raise DataError(f"{self.where}: the file is empty")
        read = self._json_rows if _OPENS_JSON.match(start) else self._delimited_rows
        yield from read(chain([start], pieces))

    def _json_rows(self, pieces: Iterator[str]) -> Iterator[TableRow]:
        for found in json_records(pieces, json.JSONDecoder() if self.keeps_originals else _JSON):
            if not isinstance(found, JsonRecord):
                # A table is taken whole or not at all, so a last line that is cut off is a fault too.
                self.faults.add(found.line or 1, found.message.removesuffix(", so it was left out"))
                continue
            line, item = found.line, found.value
            if not isinstance(item, dict):
                self.faults.add(line, "a row must be a JSON object")
                continue
            cells = {column_name(key): _json_cell(value) for key, value in item.items()}
            self.columns.update(cells)
            if len(cells) < len(item):
                self.faults.add(line, "two keys differ only in case or spacing")
            elif filled := {name: cell for name, cell in cells.items() if cell}:
                yield TableRow(line, filled, item if self.keeps_originals else None)

    def _find_header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """The header's line number, its delimiter and its names. Titles and `sep=` lines come before it."""
        closest: list[str] = []
        missing = list(self._required)
        for number, delimiter, names in header_candidates(lines):
            absent = [name for name in self._required if name not in names]
            if any(names) and not absent:
                return number, delimiter, names
            if len(absent) < len(missing):
                closest, missing = names, absent
        found = f"; the closest line has: {one_line(', '.join(closest))}" if closest else ""
        raise DataError(
            f"{self.where}: no header with the columns {', '.join(self._required)} in the first"
            f" {HEADER_WITHIN_LINES} lines (missing: {', '.join(missing)}){found}"
        )

    def _delimited_rows(self, pieces: Iterator[str]) -> Iterator[TableRow]:
        csv.field_size_limit(MAX_RECORD_CHARACTERS)
        lines = split_lines(pieces)
        opening = list(islice(lines, HEADER_WITHIN_LINES))
        header_line, delimiter, names = self._find_header(opening)
        while not names[-1]:
            names.pop()
        for name in names:
            if name in self.columns:
                raise DataError(f"{self.where}, line {header_line}: there are two columns called {name!r}")
            self.columns.update([name] if name else [])
        taken: list[str] = []
        written = _header_cells(opening[header_line - 1], delimiter) if self.keeps_originals else []
        own_names = {key.strip("\ufeff "): name for key, name in zip(written, names, strict=False) if name}

        def body() -> Iterator[str]:
            # A last blank line makes a quote left open on the last row span two lines, like any other.
            for text in chain(opening[header_line:], lines, [""]):
                taken.append(text)
                yield text + "\n"

        end = header_line
        for record in csv.reader(body(), delimiter=delimiter, skipinitialspace=True):
            line, end = end + 1, end + (1 if self._is_sheet else len(taken))
            try:
                if end > line:
                    _check_quotes(taken, delimiter)
            except csv.Error:
                self.faults.add(line, 'a quote (") opens here and is not closed at the end of its cell')
                continue
            finally:
                taken.clear()
            cells = {
                name: unguarded(text).strip() if text[0] == "'" else text
                for name, cell in zip(names, record, strict=False)
                if name and (text := cell.strip())
            }
            if len(record) > len(names) and "".join(record[len(names) :]).strip():
                self.faults.add(
                    line, f"more cells than the header has columns; quote any cell that holds {delimiter!r}"
                )
            # Files that were joined end to end repeat their header, and pasted ones end with a fence.
            elif cells and not _is_header(cells) and record != ["```"]:
                yield TableRow(
                    line,
                    cells,
                    {key: cells.get(name, "") for key, name in own_names.items()} if own_names else None,
                )


def _table_text(source: Source) -> tuple[list[str], bool]:
    """The text's pieces, and whether it is a sheet's."""
    if not source.is_archive:
        return list(source.pieces()), source.is_workbook
    with source.members() as members:
        if "[Content_Types].xml" in members or "mimetype" in members:
            raise DataError("this is a spreadsheet's own format; save it as .xlsx or CSV")
        if len(members) != 1:
            raise DataError(f"the archive holds {counted(len(members), 'file')}; unpack it and name one")
        return list(members.popitem()[1].pieces()), False


def read_table(path: Path | str, required: Sequence[str], warn: Callable[[str], None]) -> SourceTable:
    """The table in a file, plain or compressed, or on standard input if the path is "-"."""
    where = "standard input" if Path(path) == STANDARD_INPUT else str(path)
    try:
        with named_file(Path(path), where) as (tree, name):
            source = Source(tree, name, lambda fault: warn(f"{where}: {fault.message}"), required)
            pieces, is_sheet = _table_text(source)
    except UNREADABLE as error:
        raise DataError(f"{where}: {unreadable(error)}") from error
    except DataError as error:
        raise DataError(f"{where}: {str(error).removeprefix(f'{where}: ')}") from error
    return SourceTable(pieces, where, required, is_sheet)
