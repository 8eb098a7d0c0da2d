"""Finding text in a trace, as it is shown."""

from collections.abc import Iterator
from typing import NamedTuple

from annotator.model.matching import Phrase, Stretch, searchable
from annotator.tui.reading.document import TraceText
from annotator.tui.text.passages import may_show

_WINDOW = 5_000


class Hit(NamedTuple):
    step: int
    passage: int
    offset: int


class Search:
    """A literal text to find, in any case."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._phrase = Phrase(text)
        #: How long a hit may be, with its accents apart and an indented line in it.
        self.reach = 3 * len(text) + 80

    def next(self, document: TraceText, direction: int, after: Hit | None, *, skip: bool) -> Hit | None:
        """The nearest hit in the steps shown, wrapping round: beyond `after`, or past the current step."""
        shown, start = document.shown.steps, document.shown.row_of(document.current)
        for distance in range(len(shown) + 1):
            number = shown[(start + (distance + skip) * direction) % len(shown)]
            if hit := self.in_step(document, number, direction, None if distance else after):
                return hit
        return None

    def in_step(self, document: TraceText, number: int, direction: int, after: Hit | None) -> Hit | None:
        step = document.steps[number]
        written = self._phrase.is_in(searchable(step))
        if not (written or document.raw or may_show(step, self.text)):
            return None
        for index, passage in list(enumerate(document.body(number).passages))[::direction]:
            start, end = 0, len(passage.text)
            if after and (index - after.passage) * direction < 0:
                continue
            if after and index == after.passage:
                start, end = (after.offset + len(self.text), end) if direction > 0 else (0, after.offset)
            if (offset := self._offset(passage.text, start, end, direction)) is not None:
                return Hit(number, index, offset)
        # Indenting JSON can break up a text that the source does hold.
        return Hit(number, 0, 0) if written and after is None else None

    def _offset(self, text: str, start: int, end: int, direction: int) -> int | None:
        """The first or last hit that starts between two offsets."""
        for low in range(start, end, _WINDOW)[::direction]:
            if found := list(self.stretches(text, low, min(low + _WINDOW, end))):
                return found[0 if direction > 0 else -1][0]
        return None

    def stretches(self, text: str, start: int, end: int) -> Iterator[Stretch]:
        """The hits that start between two offsets."""
        found = self._phrase.stretches(text[start : end + self.reach])
        return ((start + first, start + last) for first, last in found if start + first < end)
