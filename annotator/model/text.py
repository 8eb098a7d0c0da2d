"""Making foreign text safe to store and to show."""

import json
import math
import re
from collections.abc import Iterable, Sized
from itertools import islice
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
# Controls, surrogates, line separators, and the bidirectional overrides that reorder what is read.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400


def storable(text: str) -> str:
    """Swap lone surrogates, which UTF-8 cannot hold, for U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _stand_in(match: re.Match[str]) -> str:
    code = ord(match.group())
    if code < 0x20:
        return chr(_CONTROL_PICTURES + code)
    return "␡" if code == 0x7F else "\ufffd"


def printable(text: str) -> str:
    """Swap each character that a terminal would obey for one visible stand-in. Tabs and newlines stay."""
    return _UNPRINTABLE.sub(_stand_in, text)


def one_line(text: str, limit: int = 200) -> str:
    """The start of a text as one printable line, at a cost that does not depend on its length."""
    window = limit * 8
    line = printable(" ".join(text[:window].split()))
    return line if len(line) <= limit and len(text) <= window else line[: limit - 1] + "…"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 trace", "1,200 traces"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def short_id(id: str) -> str:
    """As much of an id as is shown, which is enough to name it by."""
    return id[:10]


def simplified(text: str) -> str:
    """For comparing texts whatever their case and spacing."""
    return " ".join(text.casefold().split())


def first_few(texts: Iterable[str], most: int = 3) -> str:
    """With commas between. Any more are counted, or for an iterator left unread and shown as dots."""
    shown = list(islice(texts, most + 1))
    more = f" and {len(texts) - most:,} more" if isinstance(texts, Sized) else ", ..."
    return ", ".join(shown[:most]) + more * (len(shown) > most)


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value


_COMPACT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"))
_INDENTED = json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=2)


def to_json(value: Any, *, indent: bool = False) -> str:
    """Strict JSON that encodes as UTF-8: NaN and infinities become null."""
    encoder = _INDENTED if indent else _COMPACT
    try:
        return storable(encoder.encode(value))
    except ValueError:
        return storable(encoder.encode(_finite(value)))
