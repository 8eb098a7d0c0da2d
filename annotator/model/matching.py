"""Whether a text holds what is sought. Every search decides it here, so that they all agree."""

import math
import re
import time
from bisect import bisect_right
from collections.abc import Iterator
from unicodedata import normalize

from annotator.model.errors import UsageError
from annotator.model.escapes import DEEPEST, unescaped
from annotator.model.text import storable
from annotator.model.traces.trace import Step

Stretch = tuple[int, int]
_SPELT = re.compile(r"\\[uUx]")
_COUNTED, _MOST_REPEATS = re.compile(r"(\)?)\{([0-9]+)[,}]"), 100_000
# A pattern may take this long, and so much more for each text and each character that it is tried on.
_PATTERN_SECONDS, _PER_TEXT, _PER_CHARACTER = 3.0, 1e-4, 2e-6


def searchable(step: Step) -> str:
    """All that a search looks at in a step: what it says, and the names of its tools and attachments."""
    return "\n".join(
        [step.content, *(one.name for one in step.parts if one.name and one.type != "tool_call")]
    )


def readings(text: str) -> list[str]:
    """As written, then with each layer of escapes undone. Only a reader can tell which one was meant."""
    found = [text]
    while "\\" in text and len(found) <= DEEPEST and (text := unescaped(text)) != found[-1]:
        found.append(text)
    return found


def caseless(text: str) -> str:
    if text.isascii():
        return text.lower()
    # The capital of Turkish i folds to an i with a second dot.
    return normalize("NFC", normalize("NFD", text).casefold().replace("i\u0307", "i"))


def folded(text: str) -> str:
    """Without case, with accents composed, and with one space for any run of white space."""
    return " ".join(f"|{caseless(text)}|".split())[1:-1]


def _reach(text: str, start: int, size: int) -> int:
    """The end of the longest stretch from `start` that folds to at most `size` characters."""

    def length(end: int) -> int:
        return len(folded(text[start:end]))

    if length(start + size) == size < length(start + size + 1):
        return start + size
    far = size + 1
    while start + far < len(text) and length(start + far) <= size:
        far *= 2
    return start + bisect_right(range(start, min(start + far, len(text)) + 1), size, key=length) - 1


class Phrase:
    """A literal text to find, however it is folded or escaped."""

    def __init__(self, text: str) -> None:
        self.text, self.folded = text, folded(storable(text))
        self._word: str = max(re.findall(r"\w+", self.folded), key=len, default="")

    def may_be_in(self, text: str) -> bool:
        """A quick test, which rules out most texts and none that holds it."""
        return self._word in caseless(text) or ("\\" in text and _SPELT.search(text) is not None)

    def is_in(self, text: str) -> bool:
        return self.may_be_in(text) and any(self.folded in folded(each) for each in readings(text))

    def stretches(self, text: str) -> Iterator[Stretch]:
        """Where it stands in a text, taken as written."""
        whole, at, start, done = folded(text), 0, 0, 0
        while self.folded and (at := whole.find(self.folded, at)) >= 0:
            before, start = start, _reach(text, start, at - done)
            done += len(folded(text[before:start]))
            at += len(self.folded)
            yield start, max(_reach(text, start, at - done), start + 1)


class Pattern:
    """A regular expression, for one search. It ignores case, and gives up if it runs away."""

    def __init__(self, text: str) -> None:
        # Unlike `re`, it can be given a time limit on any thread. It is slow to load.
        import regex

        self.text, self._seconds = text, _PATTERN_SECONDS
        # It writes a counted repeat out in full, which could take all the memory.
        counts = [(group, float(count) or 1) for group, count in _COUNTED.findall(text)]
        single = max((count for group, count in counts if not group), default=1)
        if single * math.prod(count for group, count in counts if group) > _MOST_REPEATS:
            raise UsageError(f"the pattern '{text}' repeats too many times")
        try:
            self._pattern = regex.compile(normalize("NFC", text), regex.I | regex.FULLCASE | regex.MULTILINE)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise UsageError(f"'{text}' is not a regular expression: {error}") from None

    def may_be_in(self, text: str) -> bool:
        return True

    def is_in(self, text: str) -> bool:
        return any(any(self.stretches(normalize("NFC", each))) for each in readings(text))

    def stretches(self, text: str) -> Iterator[Stretch]:
        """The first only."""
        self._seconds = min(self._seconds, _PATTERN_SECONDS) + _PER_TEXT + _PER_CHARACTER * len(text)
        started = time.thread_time()
        try:
            found = self._pattern.search(text, timeout=max(self._seconds, 0))
        except (TimeoutError, MemoryError):
            raise UsageError(
                f"the pattern '{self.text}' takes too long; avoid a repeat inside a repeat, or a leading .*"
            ) from None
        self._seconds -= time.thread_time() - started
        if found:
            yield found.span()
