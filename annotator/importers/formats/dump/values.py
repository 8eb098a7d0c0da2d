"""Checks on the values in a dump. Their types are the model's own, so the two cannot drift apart."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from annotator.model.errors import DataError
from annotator.model.reviews.history import MARK_TYPES, REVIEW_FIELDS, Changes
from annotator.model.reviews.review import Label, Review, RootCause
from annotator.model.text import one_line, to_json

_Shape = TypeVar("_Shape")
_LATEST_CLOCK = 253_402_214_400 * 10**6  # The last day of the year 9999.


class _Round(BaseModel):
    model_config = ConfigDict(extra="forbid")
    number: int
    plan: dict[str, Any]
    practice: bool = False


class _Attached(BaseModel):
    model_config = ConfigDict(extra="forbid")
    success: bool | None = None
    task_id: str | None = None
    repeat: int | None = None
    metadata: dict[str, Any] = {}


class _InForce(BaseModel):
    model_config = ConfigDict(extra="forbid")
    place: int
    keys: dict[str, str]


#: By the start of the key. A setting that is not listed is carried along unread.
_SETTINGS: dict[str, Any] = {
    "renamed ": str,
    "removed run ": Literal[True],
    "attached to run ": _Attached,
    "round ": _Round,
    "assignment ": list[str],
    "taxonomy in force ": _InForce | Literal[False],
}


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


@cache
def _hints(shape: Any) -> dict[str, Any]:
    return get_type_hints(shape)


def _check_type(hint: Any, value: Any, where: str) -> None:
    if hint is type(value):
        return
    try:
        # As JSON, where strictness still lets an array be a tuple.
        _adapter(hint).validate_json(to_json(value), strict=True)
    except ValidationError as error:
        raise DataError(f"{where}: {error.errors()[0]['msg']}") from error


def with_keys(value: Any, hints: Mapping[str, Any], where: str, *, partial: bool = False) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise DataError(f"{where} should be an object")
    for key, item in value.items():
        if key not in hints:
            raise DataError(f"{where} has the unknown key {one_line(key)!r}")
        _check_type(hints[key], item, f"{key} of {where}")
    if not partial and (missing := [key for key in hints if key not in value]):
        raise DataError(f"{where} lacks the key {missing[0]!r}")
    return value


def shaped(shape: type[_Shape], value: Any, where: str, *, partial: bool = False) -> _Shape:
    """An instance of a dataclass or named tuple. With `partial`, fields that have defaults may be missing."""
    hints = _hints(shape)  # type: ignore[arg-type]
    return shape(**with_keys(value, hints, where, partial=partial))


def check_clock(clock: int) -> None:
    if not 0 <= clock <= _LATEST_CLOCK:
        raise DataError("its clock is not a time in microseconds since 1970")


def check_steps(spans: Iterable[tuple[int | None, int | None]], steps: int, where: str) -> None:
    for first, last in spans:
        for step in (first, last):
            if step is not None and not 0 <= step < steps:
                raise DataError(f"{where} names step {step}, but the trace has steps 0 to {steps - 1}")
        if last is not None and (first is None or first > last):
            raise DataError(f"{where} has a range of steps that does not start before it ends")


def check_settings(changes: Changes) -> None:
    for key, value in changes.items():
        for prefix, hint in _SETTINGS.items():
            if value is not None and key.startswith(prefix):
                _check_type(hint, value, f"the setting {one_line(key)!r}")


def check_assignments(settings: Changes) -> None:
    """Given the settings as their whole history leaves them."""
    for key, value in settings.items():
        if value is not None and key.startswith("assignment "):
            with suppress(ValueError):
                match json.loads(key.removeprefix("assignment ")):
                    case [str(name), str()] if settings.get(f"round {name}"):
                        continue
            raise DataError(f"the setting {one_line(key)!r} does not name a round of the dump and a person")


def _require_taxonomies(keys: Iterable[str], modes: Mapping[str, set[str]]) -> None:
    for key in keys:
        if key not in modes:
            raise DataError(f"the review uses the taxonomy {one_line(key)!r}, which the dump lacks")


def _check_mark(key: str, value: Any, steps: int, modes: Mapping[str, set[str]]) -> None:
    where = repr(one_line(key))
    name, *place = key.split(" ")
    if name not in MARK_TYPES or not place:
        raise DataError(f"the review has the unknown key {where}")
    if value is None:
        return
    # History leaves out a step that is None.
    mark = shaped(
        MARK_TYPES[name], {"step": None, **value} if isinstance(value, dict) else value, where, partial=True
    )
    check_steps([(mark.step, getattr(mark, "last_step", None))], steps, where)
    if mark.key != key:
        raise DataError(f"{where} holds {one_line(mark.key)!r} instead")
    if isinstance(mark, Label):
        _require_taxonomies([mark.taxonomy], modes)
        if mark.mode.partition("@")[0] not in modes[mark.taxonomy]:
            raise DataError(f"{mark.taxonomy} has no mode {one_line(mark.mode)!r}")


def check_review_changes(changes: Changes, steps: int, modes: Mapping[str, set[str]]) -> None:
    """`steps` is the length of the review's trace, and `modes` has the codes of each taxonomy in the dump."""
    for key, value in changes.items():
        if key not in REVIEW_FIELDS:
            _check_mark(key, value, steps, modes)
        elif key == "root_cause" and value is not None:
            cause = shaped(RootCause, value, "the root cause", partial=True)
            check_steps([(cause.step, None)], steps, "the root cause")
        else:
            _check_type(_hints(Review)[key], value, f"{key} of the review")
    for key in ("seen", "covered"):
        check_steps(changes.get(key, ()), steps, repr(key))
    _require_taxonomies(changes.get("taxonomies", ()), modes)
