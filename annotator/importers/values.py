"""Reading single JSON values. Null stays None; a value with no clear reading raises DataError."""

import ast
import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from annotator.model.errors import DataError
from annotator.model.text import one_line

#: In a path of keys, every item of a list or every value of an object.
EACH = "*"
_SPACED = json.JSONEncoder(ensure_ascii=False)
_WHOLE_NUMBER = re.compile(r"\s*(-?[0-9]{1,18})(\.0*)?\s*")
EMPTY: tuple[Any, ...] = (None, "", [], {})
_MOST_WRAPPINGS = 3
_LONGEST_LITERAL = 5_000_000
#: As seconds this would be the year 5138, so a larger time is in a smaller unit.
_LATEST_SECONDS = 1e11
_FLAGS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


def _wrong(what: str, expected: str, value: Any) -> DataError:
    return DataError(f"{what} should be {expected}, not {one_line(_SPACED.encode(value), 60)}")


def is_missing(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def filled(fields: dict[str, Any], *without: str) -> dict[str, Any]:
    """The keys that hold something, except those named."""
    return {key: value for key, value in fields.items() if key not in without and value not in EMPTY}


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def dig(value: Any, *keys: str) -> Any:
    """The value under a path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first_of(value: Any, *keys: str) -> Any:
    """The first value under these keys that is not null. An empty text counts, as content may be one."""
    if not isinstance(value, dict):
        return None
    for key in keys:
        if (found := value.get(key)) is not None:
            return found
    return None


def pick(value: Any, *keys: str) -> Any:
    """As `first_of`, for sources that write an empty text or NaN where they have no value."""
    if not isinstance(value, dict):
        return None
    for key in keys:
        if key in value and not is_missing(value[key]):
            return value[key]
    return None


def parsed(value: Any) -> Any:
    """The object or list in a string of JSON; anything else as it is."""
    if not (isinstance(value, str) and value.lstrip()[:1] in ("{", "[")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def evaluated(value: Any) -> Any:
    """As `parsed`, for sources that may have printed the object or list as Python does."""
    value = parsed(value)
    if isinstance(value, str) and value.startswith(("{", "[")) and len(value) < _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parsed(as_text(ast.literal_eval(value)))
    return value


def unwrapped(value: Any) -> Any:
    """As `parsed`, for sources that write texts as JSON too, even twice over."""
    for _ in range(_MOST_WRAPPINGS):
        if not isinstance(value, str) or not value.startswith(("{", "[", '"')):
            break
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def as_object(value: Any, what: str = "a record") -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong(what, "a JSON object", value)
    return value


def as_list(value: Any, what: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise _wrong(what, "a list", value)
    return value or []


def as_text(value: Any) -> str:
    """A string as it is, null as "", and anything else as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else _SPACED.encode(value)


def as_id(value: Any) -> str | None:
    """An id or a name as text; 7, 7.0 and "7" are the same."""
    if isinstance(value, str):
        return value or None
    if is_missing(value):
        return None
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_whole_number(value: Any, what: str) -> int | None:
    if is_missing(value):
        return None
    if not (match := _WHOLE_NUMBER.fullmatch(as_text(value))):
        raise _wrong(what, "a whole number", value)
    return int(match.group(1))


def as_seconds(value: Any) -> float | None:
    """Seconds since 1970, from ISO 8601 (UTC if it has no zone), [seconds, nanoseconds] or a count."""
    if is_missing(value):
        return None
    if isinstance(value, dict):
        raise _wrong("a time", "a date or a number", value)
    if isinstance(value, list):
        return float(value[0]) + float(value[1]) / 1e9
    try:
        count = float(value)
    except ValueError:
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise DataError(f"{value[:40]!r} is not a time") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    while _LATEST_SECONDS < count < math.inf:
        count /= 1000
    return count if math.isfinite(count) else None


def as_flag(value: Any, what: str) -> bool | None:
    if is_missing(value):
        return None
    if (flag := _FLAGS.get(as_text(value).strip().lower())) is None:
        raise _wrong(what, "true or false", value)
    return flag


def iso_time(seconds: float | None) -> str | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        return None
