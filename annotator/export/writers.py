"""Writing one split's rows as they come."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from annotator.export.folder import create, json_line
from annotator.export.rows.kind import MESSAGE, Column, ExportRow
from annotator.model.errors import UsageError, arg

Write = Callable[[ExportRow], object]
Writer = Callable[[Path, Sequence[Column]], AbstractContextManager[Write]]

#: A Parquet row group, which is held in memory, ends at either of these.
GROUP_ROWS, GROUP_CHARS = 2_000, 4_000_000


@contextmanager
def _json_lines(path: Path, columns: Sequence[Column]) -> Iterator[Write]:
    with create(path) as file:
        yield lambda row: file.write(json_line({each.name: row.values[each.name] for each in columns}) + "\n")


@contextmanager
def _parquet(path: Path, columns: Sequence[Column]) -> Iterator[Write]:
    arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    message = arrow.struct([("role", arrow.string()), ("content", arrow.string())])

    def type_of(column: Column) -> Any:
        item = message if column.dtype == MESSAGE else arrow.type_for_alias(column.dtype)
        return arrow.list_(item) if column.is_list else item

    schema = arrow.schema([(column.name, type_of(column)) for column in columns])
    group: list[dict[str, Any]] = []
    chars = 0

    def flush() -> None:
        nonlocal chars
        writer.write_table(arrow.Table.from_pylist(group, schema))
        group.clear()
        chars = 0

    def write(row: ExportRow) -> None:
        nonlocal chars
        if len(group) >= GROUP_ROWS or chars >= GROUP_CHARS:
            flush()
        group.append(row.values)
        chars += row.chars

    with path.open("wb") as file, parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        yield write
        flush()


def writer_for(format: str) -> Writer:
    if format == "jsonl":
        return _json_lines
    if format != "parquet":
        raise UsageError(f"{arg('format')} is jsonl or parquet, not {format!r}")
    try:
        import_module("pyarrow.parquet")
    except ImportError as error:
        raise UsageError("Parquet needs pyarrow: pip install 'mast-annotator[parquet]'") from error
    return _parquet
