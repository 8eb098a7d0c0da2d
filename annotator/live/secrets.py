"""Keeping keys out of everything that is stored or printed."""

import os
import re
from collections.abc import Iterable
from typing import Any

from annotator.model.secrets import SHORTEST_SECRET, key_pattern

_NAMES = re.compile(
    r"authorization|(api|access|subscription)[-_]?key|(auth|access|api)[-_]?token|^key$", re.IGNORECASE
)


class Secrets:
    """The keys in the environment, and those that requests have carried. A model may repeat one anywhere."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._keys = frozenset(known)
        self.learn(os.environ.items())

    def learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        """From headers, a query or the environment."""
        for name, value in pairs:
            if _NAMES.search(name) and len(key := value.strip().rpartition(" ")[2]) >= SHORTEST_SECRET:
                self._keys |= {key}

    def redact(self, value: Any) -> Any:
        """A text, or JSON with texts in it."""
        if not (keys := sorted(self._keys, key=len, reverse=True)):
            return value
        pattern = re.compile("|".join(map(key_pattern, keys)))

        def clean(item: Any) -> Any:
            if isinstance(item, dict):
                return {clean(key): clean(each) for key, each in item.items()}
            if isinstance(item, list):
                return list(map(clean, item))
            return pattern.sub("[key]", item) if isinstance(item, str) else item

        return clean(value)
