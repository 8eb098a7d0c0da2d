"""An Excel workbook's table as CSV, with a record for each of the sheet's rows.

The visible sheet with most of the required columns is read. A formula gives its saved value.
"""

import re
import warnings
from collections.abc import Callable, Collection, Iterator
from datetime import date
from typing import IO, Any

from annotator.importers.files import limits
from annotator.importers.files.conversion import UnsupportedFileError, library
from annotator.model.errors import DataError
from annotator.model.text import one_line

#: What openpyxl raises on a damaged file; a fault in XML is a SyntaxError.
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, SyntaxError)
_PADDED = re.compile("0{2,30}")


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, float):
        # Excel keeps 15 digits; any more are the noise of binary fractions.
        return f"{value:.15g}"
    if type(value) is int and _PADDED.fullmatch(cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value).replace("_x000D_", "")


def _letters(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _choose(book: Any, columns: Collection[str], warn: Callable[[str], None]) -> str | None:
    """The visible sheet with most of the columns in one of its opening rows."""
    wanted, fits = set(map(_letters, columns)), {}
    for sheet in book.worksheets:
        # Some writers state too small a size, and rows past it would be lost.
        sheet.reset_dimensions()
        rows = list(sheet.iter_rows(max_row=limits.HEADER_WITHIN_LINES, values_only=True))
        if sheet.sheet_state == "visible" and any(map(any, rows)):
            fits[sheet.title] = max(len(wanted.intersection(map(_letters, row))) for row in rows)
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        names = one_line(" and ".join(map(repr, best)))
        raise UnsupportedFileError(
            f"the sheets {names} each hold such a table; save each as a file of its own"
        )
    if others := [repr(title) for title in fits if title != best[0]]:
        warn(f"only the sheet {best[0]!r} was read, and not {one_line(', '.join(others))}")
    return best[0] if best else None


def sheet_lines(stream: IO[bytes], columns: Collection[str], warn: Callable[[str], None]) -> Iterator[str]:
    load = library("openpyxl", "an Excel workbook", "xlsx").load_workbook
    # They are about styles and the like, which are not read.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        values, formulas = (load(stream, read_only=True, data_only=only) for only in (True, False))
        if (title := _choose(values, columns, warn)) is None:
            return
        formulas[title].reset_dimensions()
        for row, written in zip(values[title].iter_rows(), formulas[title].iter_rows(), strict=True):
            for cell, formula in zip(row, written, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    problem = f"the formula in {formula.coordinate} has no saved value"
                    raise UnsupportedFileError(f"{problem}; open the file in a spreadsheet and save it")
            yield ",".join('"' + _text(cell).replace('"', '""') + '"' for cell in row) + "\n"
    except _DAMAGE as error:
        raise DataError(f"the workbook is damaged ({error})") from error
