"""Checking JSON values against the model's own type hints, so that the two cannot drift apart."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from annotator.model.errors import DataError
from annotator.model.text import one_line, to_json
from annotator.model.traces.checks import LARGEST_INTEGER

_Shape = TypeVar("_Shape")
_adapter: Any = cache(TypeAdapter)
hints_of: Any = cache(get_type_hints)


def check_type(hint: Any, value: Any, where: str) -> None:
    if type(value) is int and abs(value) > LARGEST_INTEGER:
        raise DataError(f"{where} is too large a number")
    if hint is type(value):
        return
    try:
        # As JSON, where strictness still lets an array be a tuple.
        _adapter(hint).validate_json(to_json(value), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise DataError(": ".join([where, *map(str, first["loc"][:1]), first["msg"]])) from error


def with_keys(value: Any, hints: Mapping[str, Any], where: str, *, partial: bool = False) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise DataError(f"{where} should be an object")
    for key, item in value.items():
        if key not in hints:
            raise DataError(f"{where} has the unknown key {one_line(key)!r}")
        check_type(hints[key], item, f"{key} of {where}")
    if not partial and (missing := [key for key in hints if key not in value]):
        raise DataError(f"{where} lacks the key {missing[0]!r}")
    return value


def shaped(shape: type[_Shape], value: Any, where: str, *, partial: bool = False) -> _Shape:
    """An instance of a dataclass or named tuple. With `partial`, fields that have defaults may be missing."""
    try:
        return shape(**with_keys(value, hints_of(shape), where, partial=partial))
    except TypeError as error:
        raise DataError(f"{where} lacks a key that it needs") from error
