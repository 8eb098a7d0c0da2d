"""Keeping keys out of everything that is stored or printed."""

import os
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from annotator.model.secrets import SHORTEST_SECRET, key_pattern, with_texts

_NAMES = re.compile(
    r"authorization$|(api|access|secret|master|subscription)[-_]?key(?!.*(file|path|header)$)"
    r"|(auth|access|api|[-_])token$|[-_]secret$",
    re.IGNORECASE,
)
#: What people give a server that wants no key: these words alone, or something short with no digit.
_STAND_IN = re.compile(
    r"([-_]?(any(thing)?|api|dummy|empty|fake|here|key|lm|local|needed|no(ne|t)?|ollama|placeholder|required"
    rf"|sk|studio|test|token|(un)?used|vllm|your))+|.{{,5}}|\D{{,{SHORTEST_SECRET - 1}}}",
    re.IGNORECASE,
)


def _whole_or_cut(key: str) -> str:
    """A text may have been shortened in the middle of a key, at either end."""
    if len(key) <= SHORTEST_SECRET:
        return key_pattern(key)
    start, end, more = map(re.escape, (key[:SHORTEST_SECRET], key[-SHORTEST_SECRET:], "".join(set(key))))
    return rf"{key_pattern(key)}|{start}[{more}]{{,{len(key)}}}(…|\Z)|\A[{more}]{{,{len(key)}}}{end}"


class Secrets:
    """The keys in the environment, and those that requests have carried. A model may repeat one anywhere."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._keys = frozenset(known)
        self.learn(os.environ.items())

    def learn(self, pairs: Iterable[tuple[str, Any]]) -> None:
        """From names with their values, such as headers."""
        for name, value in pairs:
            if isinstance(value, str) and _NAMES.search(name):
                key = value.strip().rpartition(" ")[2]
                if key not in self._keys and not _STAND_IN.fullmatch(key):
                    self._keys |= {key}

    def redact(self, value: Any) -> Any:
        """A text, or a copy of JSON or of a dataclass with texts in it."""
        if not (keys := sorted(self._keys, key=len, reverse=True)):
            return value
        pattern = re.compile("|".join(map(_whole_or_cut, keys)))
        return with_texts(value, partial(pattern.sub, "[key]"))
