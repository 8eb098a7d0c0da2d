"""The whole trace in two rows: who acts, and under that the position, errors and tags."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from annotator.tui.reading.reader import Reader
from annotator.tui.text.names import short_names
from annotator.tui.toolkit.canvas import Canvas, cells, filled
from annotator.tui.toolkit.theme import BOLD


class TraceMap(Canvas):
    """A column stands for part of one step or, in a long trace, for several."""

    reader: Reader
    #: The colour of each step that has a mark.
    tagged: Mapping[int, Style] = {}
    #: The steps that a critic points at, best first.
    pointed: Sequence[int] = ()
    _surveyed: Hashable = None
    _errors: frozenset[int] = frozenset()

    def _column(self, step: int, width: int) -> int:
        count = len(self.reader.document.steps)
        return -(-step * width // count) if count <= width else step * width // count

    def _steps_at(self, column: int, width: int) -> range:
        count = len(self.reader.document.steps)
        if count <= width:
            return range(column * count // width, column * count // width + 1)
        return range(-(-column * count // width), -(-(column + 1) * count // width))

    def pick(self, column: int) -> None:
        steps, heads = self._steps_at(column, self.size.width), self.reader.document.heads
        marked = {*self.tagged, *self.pointed}
        notable = (step for step in steps if step in marked or heads[step].has_error)
        self.reader.go_to(next(notable, steps[0]))

    def row_keys(self, size: Size) -> list[Hashable]:
        document = self.reader.document
        if not document.steps:
            return []
        here = self._column(self.reader.step, size.width)
        signs = (document.look, here, *self.pointed, *self.tagged.items())
        return [(document.look, document.shown.version), signs]

    def draw(self, y: int, width: int, base: Style) -> Strip:
        row = self._signs(width) if y else self._agents(width)
        return filled(list(Segment.simplify(Segment(text, base + style) for text, style in row)), width, base)

    def _agents(self, width: int) -> list[tuple[str, Style]]:
        """A band in each agent's colour, which begins with its letter."""
        document, row, before = self.reader.document, [], None
        letters = short_names(document.flow.agents, 1)
        for column in range(width):
            steps = self._steps_at(column, width)
            shown = document.shown.between(steps[0], steps[-1])
            owners = Counter(map(document.flow.owner, shown[:: len(shown) // 8 + 1]))
            agent = max(owners, key=owners.__getitem__, default=None)
            if agent is None:
                row.append(("┄", document.theme.dim))
            else:
                letter = letters.get(agent, "")
                sign = letter if agent != before and cells(letter) == 1 else "━"
                row.append((sign, document.agents.get(agent, document.theme.dim)))
            before = agent
        return row

    def _signs(self, width: int) -> list[tuple[str, Style]]:
        document, theme = self.reader.document, self.reader.document.theme
        if self._surveyed != (document, width):
            errors = (step for step, head in enumerate(document.heads) if head.has_error)
            self._surveyed, self._errors = (
                (document, width),
                frozenset(self._column(step, width) for step in errors),
            )
        signs = dict.fromkeys(self._errors, ("✗", theme.bad))
        for rank, step in reversed(list(enumerate(self.pointed, 1))):
            signs[self._column(step, width)] = (str(rank), theme.accent + BOLD)
        for step, style in self.tagged.items():
            column = self._column(step, width)
            signs[column] = ("✗" if column in self._errors else "◆", style)
        signs[self._column(self.reader.step, width)] = ("▲", theme.accent + BOLD)
        return [signs.get(column, (" ", theme.text)) for column in range(width)]
