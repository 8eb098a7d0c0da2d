"""Cells for what an experiment finds: a change in points, and a figure from too few cases to lean on."""

from collections.abc import Iterable, Sequence

from annotator.reports.render.document import ROUGH, UNDEFINED, Cell, Interval, Number
from annotator.reports.render.wording import ANECDOTE, points

#: The most that a brief's table has.
BRIEF_ROWS = 6


class Points(Number):
    """A difference of shares. CSV has it as a share."""

    def __str__(self) -> str:
        return UNDEFINED if self.value is None else f"{ROUGH * self.rough}{points(self.value)} points"


class PointsRange(Interval):
    def __str__(self) -> str:
        return UNDEFINED if self.bounds is None else " to ".join(map(points, self.bounds))


def change_in(cases: float, change: float | None) -> Points:
    return Points(change, rough=cases <= ANECDOTE)


def share_of(cases: float, share: float | None) -> Number:
    return Number(share, 1, percent=True, rough=cases <= ANECDOTE)


def rough_note(rows: Iterable[Sequence[Cell]], cases: str, note: str = "") -> str:
    is_rough = any(isinstance(cell, Number) and ROUGH in str(cell) for row in rows for cell in row)
    return f"{note} {ROUGH} marks a figure from only one or two {cases}.".lstrip() if is_rough else note
