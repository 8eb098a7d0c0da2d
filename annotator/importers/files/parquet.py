"""A Parquet file as the JSON Lines that would hold the same rows.

Times become ISO 8601 and NaN null. Bytes that are not text become hex, or a placeholder beyond 32 bytes.
Inside a struct, a null is taken for an absent key. So trace ids are those of the same JSON Lines, unless a
call's arguments are a struct that changed their order, their nulls or the type of a number.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import IO, Any
from uuid import UUID

from annotator.importers.files.conversion import library
from annotator.model.errors import DataError
from annotator.model.text import to_json

_BATCH_BYTES = 1_000_000
_BATCH_ROWS = 1000
_LONGEST_ID_BYTES = 32
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PANDAS_INDEX = "__index_level_"


def _from_bytes(data: bytes) -> str:
    """Some writers do not mark text as text. Other bytes are an id if they are short, else an attachment."""
    with suppress(UnicodeError):
        if "".join((text := data.decode()).split()).isprintable():
            return text
    return data.hex() if len(data) <= _LONGEST_ID_BYTES else f"[binary: {len(data):,} bytes]"


def _each(values: list[Any], convert: Any) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _objects(array: Any, arrow: Any) -> list[Any]:
    """A struct has every key that any row has, so a null stands for a key that was not there."""
    names = [field.name for field in array.type]
    rows = zip(*(_values(child, arrow) for child in array.flatten()), strict=True)
    return [
        {name: value for name, value in zip(names, row, strict=True) if value is not None} if valid else None
        for row, valid in zip(rows, array.is_valid().to_pylist(), strict=False)
    ]


def _lists(array: Any, arrow: Any) -> list[Any]:
    items, lengths = _values(array.flatten(), arrow), array.value_lengths().to_pylist()
    bounds = pairwise(accumulate((length or 0 for length in lengths), initial=0))
    return [None if length is None else items[a:b] for length, (a, b) in zip(lengths, bounds, strict=True)]


def _values(array: Any, arrow: Any) -> list[Any]:
    """A column as JSON values."""
    kind, types = array.type, arrow.types
    if isinstance(kind, arrow.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return _each(array.storage.to_pylist(), lambda data: str(UUID(bytes=data)))
        stored = _values(array.storage, arrow)
        return _each(stored, json.loads) if kind.extension_name == "arrow.json" else stored
    if types.is_dictionary(kind):
        return _values(array.dictionary_decode(), arrow)
    if types.is_struct(kind):
        return _objects(array, arrow)
    if types.is_map(kind):
        entries = array.cast(arrow.list_(arrow.struct([kind.key_field, kind.item_field])))
        key, item = kind.key_field.name, kind.item_field.name
        return _each(_lists(entries, arrow), lambda found: {str(one[key]): one.get(item) for one in found})
    if types.is_nested(kind):
        return _lists(array, arrow)
    if types.is_duration(kind):
        return _each(array.cast("int64").to_pylist(), lambda ticks: ticks / _TICKS[kind.unit])
    if types.is_temporal(kind):
        # Through text, since Python's own times have no nanoseconds.
        moments = array.cast(arrow.timestamp(kind.unit, "UTC")) if getattr(kind, "tz", None) else array
        return _each(moments.cast("string").to_pylist(), lambda text: text.replace(" ", "T"))
    if types.is_decimal(kind):
        return _each(
            array.to_pylist(), lambda number: int(number) if number == int(number) else float(number)
        )
    if types.is_floating(kind):
        # Through text, or a 32-bit 0.1 would be 0.10000000149.
        numbers = array.to_pylist() if kind.bit_width == 64 else array.cast("string").to_pylist()
        return _each(numbers, lambda number: float(number) if number == number else None)
    return _each(array.to_pylist(), _from_bytes) if "binary" in str(kind) else list(array.to_pylist())


def parquet_lines(stream: IO[bytes]) -> Iterator[str]:
    arrow, parquet = (library(name, "Parquet", "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        file = parquet.ParquetFile(stream, buffer_size=_BATCH_BYTES, pre_buffer=False)
        names = [name for name in file.schema_arrow.names if not name.startswith(_PANDAS_INDEX)]
        size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
        rows = min(_BATCH_BYTES * file.metadata.num_rows // max(size, 1) + 1, _BATCH_ROWS)
        for batch in file.iter_batches(rows, use_threads=False):
            for row in zip(*(_values(batch[name], arrow) for name in names), strict=True):
                yield to_json(dict(zip(names, row, strict=True))) + "\n"
    except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
        raise DataError(f"the Parquet file is damaged or cut off ({str(error).strip()})") from error
