"""The outline: one line for each step, as a list or in lanes."""

from collections.abc import Hashable, Sequence
from itertools import repeat

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from annotator.model.text import counted, one_line
from annotator.model.traces.trace import CRITIC_ERROR
from annotator.tui.panes.lanes import Lanes
from annotator.tui.reading.document import TraceText
from annotator.tui.reading.reader import Reader
from annotator.tui.text.names import short_names
from annotator.tui.toolkit.canvas import Canvas, cells, cut, filled
from annotator.tui.toolkit.theme import UNDIMMED

_MARGIN = 3
_MIN_NAME = 4


def _chips(document: TraceText, number: int, room: int) -> list[Segment]:
    """A step's tags. If they do not fit they are shortened, and the last resort is a count of the rest."""
    if not (marks := document.marks_of(number)):
        return []
    for longest, pad in ((60, " "), (12, " "), (8, ""), (5, "")):
        chips = [Segment(pad + cut(mark.chip.strip(), longest) + pad, mark.style) for mark in marks]
        if sum(chip.cell_length + 1 for chip in chips) <= room:
            break
    else:
        while chips and sum(chip.cell_length + 1 for chip in chips) + 4 > room:
            chips.pop()
        chips.append(Segment(f"+{len(marks) - len(chips)}", document.theme.chip))
    return [segment for chip in chips for segment in (Segment(" "), chip)]


def _words(document: TraceText, number: int, room: int, width: int, *, current: bool) -> list[Segment]:
    """Who speaks and what they say, in exactly `room` cells."""
    step, theme, depth = document.steps[number], document.theme, document.depth(number)
    # A result goes to whoever made the call above it.
    to = () if step.kind == "tool_result" else step.to
    longest = max(width // 4, 8) if to else max(width // 3, 10)
    names = short_names(document.agents, longest)
    runs = [
        ("╎" * depth + " " * bool(depth), theme.dim),
        (names[step.agent], document.agents[step.agent]),
        ("→" + cut(",".join(names[name] for name in to), longest) if to else "", theme.dim),
        (" ✗" if step.has_error else "", theme.bad),
        (" ⚑" if step.intervention else " ⚐" * (CRITIC_ERROR in step.metadata), theme.warn),
        *zip(document.gists[number], repeat(theme.text if step.by_agent or current else theme.dim)),
    ]
    segments = []
    for text, style in runs:
        if text:
            segments.append(Segment(cut(text, room), style))
            room -= cells(segments[-1].text)
    return [*segments, Segment(" " * room)]


def _margin(document: TraceText) -> int:
    """The cells of the cursor's bar, the step's number and a space."""
    return len(str(len(document.steps) - 1)) + 2


def outline_line(reader: Reader, number: int, width: int, base: Style, lanes: Lanes | None = None) -> Strip:
    document, current, theme = reader.document, number == reader.step, reader.document.theme
    bar = "▌" if current else "┃" if reader.in_range(number) else " " if number in reader.seen else "·"
    row = base + (theme.cursor if current else theme.selected if reader.in_range(number) else None)
    segments = [
        Segment(bar, theme.dim if bar == "·" else theme.accent),
        Segment(f"{number} ".rjust(_margin(document) - 1), theme.text if current else theme.dim),
    ]
    under = document.shown.collapsed.get(number)
    tail = [Segment(f" +{len(under)}", theme.accent)] if under else []
    room = width - _margin(document) - Segment.get_line_length(tail)
    tail += _chips(document, number, room // 2 if lanes else room - _MIN_NAME - 1)
    room = max(width - _margin(document) - Segment.get_line_length(tail), 0)
    if lanes:
        segments += Segment.adjust_line_length(lanes.row(number, Style()), room)
    else:
        segments += _words(document, number, room, width, current=current)
    line = [Segment(each.text, row + each.style) for each in segments + tail]
    return filled(list(Segment.apply_style(line, post_style=UNDIMMED)) if current else line, width, row)


class Outline(Canvas):
    """A window on the steps that are shown, as a list or in lanes, that keeps the current one in view."""

    reader: Reader
    _first = _height = 0
    #: Lanes have a row of names above the steps.
    _header_rows = 0
    _lanes: tuple[Hashable, Lanes] | None = None

    def configure(self, height: int, *, lanes: bool) -> None:
        self._header_rows = int(lanes)
        self._height = max(height - self._header_rows, 1)

    @property
    def _steps(self) -> Sequence[int]:
        return self.reader.document.shown.steps[self._first : self._first + self._height]

    def slide(self, rows: int) -> None:
        self._first = max(min(self._first + rows, len(self.reader.document.shown.steps) - self._height), 0)
        self.refresh()

    def follow(self) -> None:
        """Bring the current step into view."""
        shown = self.reader.document.shown
        row, margin = shown.row_of(self.reader.step) - self._first, min(_MARGIN, (self._height - 1) // 2)
        self.slide(min(max(row + margin + 1 - self._height, 0), row - margin))
        title = counted(len(self.reader.document.steps), "step")
        self.entitle(f"{len(shown.steps):,} of {title}" if shown.hidden else title, one_line(shown.title))

    def pick(self, y: int) -> None:
        if 0 <= y - self._header_rows < len(self._steps):
            self.reader.go_to(self._steps[y - self._header_rows])

    def draw_ahead(self) -> None:
        shown, self._first = self._first, 0
        super().draw_ahead()
        self._first = shown

    def row_keys(self, size: Size) -> list[Hashable]:
        reader, document = self.reader, self.reader.document
        look = (document.look, document.shown.version, self._header_rows)
        return [look] * self._header_rows + [
            (look, n, n == reader.step, reader.in_range(n), n in reader.seen, document.marks_of(n))
            for n in self._steps
        ]

    def draw(self, y: int, width: int, base: Style) -> Strip:
        document = self.reader.document
        if not self._header_rows:
            return outline_line(self.reader, self._steps[y], width, base)
        if self._lanes is None or self._lanes[0] != (document.look, width):
            self._lanes = (document.look, width), Lanes(document, width - _margin(document))
        if y:
            return outline_line(self.reader, self._steps[y - 1], width, base, self._lanes[1])
        return filled([Segment(" " * _margin(document), base), *self._lanes[1].header(base)], width, base)
