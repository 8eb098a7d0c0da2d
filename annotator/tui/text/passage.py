"""Styled text that has no width yet, and its way back to the source's own characters."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count, groupby
from operator import attrgetter
from typing import Any, NamedTuple

from rich.style import Style

from annotator.model.text import one_line
from annotator.model.traces.trace import Part
from annotator.tui.text.syntax import StyleRun
from annotator.tui.toolkit.theme import Theme

_LONGEST_ROW = 500
_GLANCED_CODE = 1000


class Copy(NamedTuple):
    """The characters `start` to `end` of a passage stand for `source_start` to `source_end` of its part."""

    start: int
    end: int
    source_start: int
    source_end: int


class Copies(Sequence[Copy]):
    """Worked out when first asked for: only a quote needs them, and there is one for every escape."""

    def __init__(self, pending: Iterator[Copy]) -> None:
        self._all = cache(lambda: list(pending))

    def __len__(self) -> int:
        return len(self._all())

    def __getitem__(self, index: Any) -> Any:
        return self._all()[index]


def _carried(start: int, end: int, copies: Iterable[Sequence[int]]) -> Iterator[tuple[int, int]]:
    """A stretch taken from one side of each copy to the other. An escape and its meaning go whole."""
    for first, last, other_first, other_last in copies:
        if first < end and start < last:
            if last - first == other_last - other_first:
                yield other_first + max(start - first, 0), other_last - max(last - end, 0)
            else:
                yield other_first, other_last


@dataclass(frozen=True, slots=True)
class StepMark:
    """A tag on a step: `text` is its chip, and `detail` follows the chip in the reading pane."""

    text: str
    style: Style
    detail: str = ""
    #: The part, start and end of the text that it highlights.
    quoted: tuple[int, int, int] | None = None
    detail_style: Style | None = None

    @property
    def chip(self) -> str:
        return f" {one_line(self.text, 60)} "


@dataclass(slots=True, eq=False)
class Passage:
    """Text with its styles. `rule` is drawn before each row; `source` is the part that the text shows.

    `copies` says where its characters come from in that part. None means that the offsets are the same.
    """

    text: str
    style: Style
    spans: Sequence[StyleRun] = ()
    rule: str = ""
    source: Part | None = None
    copies: Sequence[Copy] | None = None
    #: The spans that are still to be worked out.
    highlight: Iterator[StyleRun] | None = None
    denser: "Callable[[], Passage] | None" = None
    #: Stands for it in the keys of rows that have been drawn, which would otherwise keep its text in memory.
    serial: int = field(default_factory=count().__next__, init=False)

    def in_source(self, start: int, end: int) -> tuple[int, int] | None:
        """The stretch of the part's exact text that some characters show, if they show any."""
        if self.source is None or self.copies is None:
            return (start, end) if self.source and start < end else None
        found = list(_carried(start, end, self.copies))
        return (min(first for first, _ in found), max(last for _, last in found)) if found else None

    def on_screen(self, start: int, end: int) -> list[tuple[int, int]]:
        """The stretches of this text that show a stretch of the part's, with what was added inside them."""
        if self.copies is None:
            return [(start, end)]
        shown = (next(_carried(start, end, [copy[2:] + copy[:2]]), None) for copy in self.copies)
        runs = ([each for each in run if each] for found, run in groupby(shown, key=bool) if found)
        return [(run[0][0], run[-1][1]) for run in runs]

    def copies_in(self, start: int, end: int, moved_to: int = 0) -> Iterator[Copy]:
        """The copies of some of the text, as they would be if it stood at another offset."""
        shift = moved_to - start
        if self.copies is None:
            yield Copy(moved_to, end + shift, start, end)
            return
        low = bisect_right(self.copies, start, key=attrgetter("end"))
        for copy in self.copies[low : bisect_left(self.copies, end, low, key=attrgetter("start"))]:
            for origin in _carried(start, end, [copy]):
                yield Copy(max(copy.start, start) + shift, min(copy.end, end) + shift, *origin)

    def cut(self, start: int, end: int) -> "Passage":
        """Some of the text, without its spans."""
        copies = Copies(self.copies_in(start, end)) if start < end else ()
        return Passage(self.text[start:end], self.style, (), self.rule, self.source, copies)

    def styles(self, theme: Theme, offset: int) -> Sequence[StyleRun]:
        """The spans for a row at an offset. Code is highlighted only as far as it is painted."""
        if self.highlight and not (self.spans and self.spans[-1][0] > offset + _LONGEST_ROW):
            spans = self.spans = list(self.spans)
            for span in self.highlight:
                spans.append(span)
                if span[0] > offset + 2 * _LONGEST_ROW:
                    break
            else:
                self.highlight = None
        return self.spans

    def dense(self) -> "Passage":
        """The form for a glance at its two ends: JSON on one line, and long code without its highlighting."""
        if self.denser:
            return self.denser()
        return (
            replace(self, spans=(), highlight=None)
            if self.highlight and len(self.text) > _GLANCED_CODE
            else self
        )


class Draft:
    """A passage being written, from its own words and from stretches of passages that show one part."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._size = 0
        self._spans: list[StyleRun] = []
        self._taken: list[tuple[Passage, int, int, int, str | None]] = []

    def add(self, text: str, style: Style | None = None) -> None:
        """Text that is not in the part."""
        start = self._size
        self._texts.append(text)
        self._size += len(text)
        if style is not None and text:
            self._spans.append((start, self._size, style))

    def copy(self, origin: Passage, start: int, end: int, style: Style | None = None) -> None:
        if start < end:
            self._taken.append((origin, start, end, self._size, None))
            self.add(origin.text[start:end], style)

    def swap(self, origin: Passage, start: int, end: int, text: str, style: Style | None = None) -> None:
        """Text that stands for a stretch, as a character does for its escape."""
        self._taken.append((origin, start, end, self._size, text))
        self.add(text, style)

    def like(self, model: Passage) -> Passage:
        """The finished passage, with the style, rule and source of another."""
        copies = Copies(self._copies())
        return Passage("".join(self._texts), model.style, self._spans, model.rule, model.source, copies)

    def _copies(self) -> Iterator[Copy]:
        for origin, start, end, at, swapped in self._taken:
            copies = list(origin.copies_in(start, end, at))
            if swapped is None:
                yield from copies
            else:
                yield Copy(at, at + len(swapped), copies[0].source_start, copies[-1].source_end)


def assembled(*runs: tuple[str, Style]) -> Passage:
    text, spans = "", []
    for run, style in runs:
        spans.append((len(text), len(text) + len(run), style))
        text += run
    return Passage(text, Style(), spans)
