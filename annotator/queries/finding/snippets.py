"""One line that shows why a step was found."""

from collections.abc import Sequence
from unicodedata import normalize

from annotator.model.matching import Pattern, Phrase, Stretch, readings
from annotator.model.text import one_line

_BEFORE, _LENGTH = 30, 200


def snippet(texts: Sequence[str], sought: Phrase | Pattern | None) -> tuple[str, Stretch | None]:
    """Around the first match in the first text that has one, and where the match is in that line."""
    for text in texts:
        for reading in (normalize("NFC", each) for each in readings(text)):
            for start, end in sought.stretches(reading) if sought else ():
                return _around(reading, start, end)
    return one_line(texts[0], _LENGTH), None


def _around(text: str, start: int, end: int) -> tuple[str, Stretch]:
    first = max(start - _BEFORE, 0)
    if first:
        first = max(text.find(" ", first, start - _BEFORE // 2) + 1, first)
    dots = "…" * bool(first)
    line = one_line(dots + text[first : first + _LENGTH * 9], _LENGTH)
    at = len(one_line(f"{dots}{text[first:start]}|")) - 1
    return line, (min(at, len(line)), min(len(one_line(dots + text[first:end], _LENGTH)), len(line)))
