"""Reading a label file into reviews, whichever layout it has."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from annotator.importers.contract import detect
from annotator.importers.files.containers import Folder
from annotator.importers.files.source import UNREADABLE, Source
from annotator.importers.labels import agentprocessbench, agentrewardbench, agentrx
from annotator.importers.labels.request import Request
from annotator.importers.labels.table import read_rows
from annotator.importers.misplaced import (
    AGENTPROCESSBENCH_KEYS,
    AGENTREWARDBENCH_KEYS,
    AGENTRX_KEYS,
    REQUIRED,
    USE_MERGE,
    holds_labels,
    is_study,
)
from annotator.importers.registry import all_formats
from annotator.importers.tables.table import SourceTable, TableRow, read_table
from annotator.model.errors import DataError, arg
from annotator.model.progress import tracked
from annotator.model.reviews.review import Review
from annotator.model.text import one_line


def _opened(table: SourceTable) -> tuple[SourceTable, Iterator[TableRow]]:
    """The table with its header read, and all its rows."""
    rest = iter(table)
    return table, chain(list(islice(rest, 1)), rest)


def _open(path: Path | str, warn: Callable[[str], None]) -> tuple[SourceTable, Iterator[TableRow]]:
    table = read_table(path, REQUIRED, warn)
    try:
        return _opened(table)
    except DataError:
        # Standard input cannot be read twice, so the other header is sought in the same text.
        with suppress(DataError):
            other, rows = _opened(table.under(AGENTREWARDBENCH_KEYS))
            if other.columns.issuperset(AGENTREWARDBENCH_KEYS):
                return other, rows
        raise


def needs_no_traces(path: Path) -> bool:
    """Whether a file brings stand-ins for the runs that it labels, and so can start a study."""
    with suppress(DataError):
        return _open(path, lambda message: None)[0].columns.issuperset(AGENTREWARDBENCH_KEYS)
    return False


def _other_command(path: Path) -> str | None:
    """What to do with a study or a trace file."""
    with suppress(DataError, *UNREADABLE):
        if not path.is_file():
            return None
        source = Source(Folder(path.parent), path.name)
        if is_study(source):
            return USE_MERGE
        if not holds_labels(source) and (found := detect(source, all_formats().values())):
            held = "runs" if found.is_table else "traces"
            return f"this is not a label file: it holds {held} ({found.name}), so use `annotator import`"
    return None


def _warn_of_namesakes(reviews: list[Review], where: str, warn: Callable[[str], None]) -> None:
    spellings: dict[str, list[str]] = {}
    for name in sorted({review.annotator for review in reviews}):
        spellings.setdefault(name.casefold(), []).append(name)
    for names in spellings.values():
        if len(names) > 1:
            warn(
                f"{where}: {one_line(' and '.join(names))} differ only in letter case, and count as different"
                " annotators; if they are one person, spell the name one way"
            )


def _read_reviews(path: Path | str, request: Request) -> list[Review]:
    table, rows = _open(path, request.warn)
    read = read_rows
    if not table.columns.issuperset(REQUIRED):
        if table.columns.issuperset(AGENTRX_KEYS):
            read = agentrx.read_rows
        elif table.columns.issuperset(AGENTPROCESSBENCH_KEYS):
            read = agentprocessbench.read_rows
        elif table.columns.issuperset(AGENTREWARDBENCH_KEYS):
            read = agentrewardbench.read_rows
    if request.steps_from_1 and read is not read_rows:
        raise DataError(
            f"{table.where}: this file's own numbering is known, so leave out {arg('steps_from_1')}"
        )
    reviews = read(table, tracked(rows, "Reading rows"), request)
    table.faults.raise_if_any()
    if not reviews:
        raise DataError(f"{table.where}: the file has no rows")
    _warn_of_namesakes(reviews, table.where, request.warn)
    return reviews


def read_label_file(path: Path | str, request: Request) -> list[Review]:
    """Every review in a file, in the file's order, or a DataError that lists the file's faults."""
    try:
        return _read_reviews(path, request)
    except DataError as error:
        if advice := _other_command(Path(path)):
            raise DataError(f"{path}: {advice}") from error
        raise
