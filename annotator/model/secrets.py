"""Finding a known key in a text, and changing every text in a value."""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast
from urllib.parse import quote

_Value = TypeVar("_Value")
#: A shorter key is a stand-in such as "x", which must not be cut out of the middle of words.
SHORTEST_SECRET = 8


def key_pattern(key: str) -> str:
    if len(key) < SHORTEST_SECRET:
        return rf"\b{re.escape(key)}\b"
    return "|".join(map(re.escape, (key, quote(key, safe=""), key.replace("/", "\\/"))))


def with_texts(value: _Value, change: Callable[[str], str]) -> _Value:
    """A text, or a copy of JSON or of a dataclass, with each text changed."""

    def copy(item: Any) -> Any:
        if isinstance(item, str):
            return change(item)
        if isinstance(item, dict):
            return {copy(key): copy(each) for key, each in item.items()}
        if isinstance(item, list | tuple):
            return type(item)(map(copy, item))
        if is_dataclass(item) and not isinstance(item, type):
            return replace(item, **{each.name: copy(getattr(item, each.name)) for each in fields(item)})
        return item

    return cast(_Value, copy(value))
