"""What a report says, apart from how it is shown.

Every string is plain text, which each renderer escapes in its own way. Numbers stay numbers, so a renderer
can write them in full or draw them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from annotator.reports.render.charts import ROUGH as ROUGH
from annotator.reports.render.charts import UNDEFINED as UNDEFINED
from annotator.reports.render.charts import Chart, Ratio, is_empty


@dataclass(frozen=True, slots=True)
class Number:
    """With `percent`, the value is a share, and `digits` are those of the percentage."""

    value: float | None
    digits: int = 2
    percent: bool = False
    rough: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return UNDEFINED
        return f"{ROUGH * self.rough}{self.value:z,.{self.digits}{'%' if self.percent else 'f'}}"


@dataclass(frozen=True, slots=True)
class Interval:
    bounds: tuple[float, float] | None
    rough: bool = False
    digits: int = 2
    percent: bool = False

    def __str__(self) -> str:
        if self.bounds is None:
            return UNDEFINED
        low, high = (Number(bound, self.digits, self.percent) for bound in self.bounds)
        return f"{ROUGH if self.rough else ''}{low} to {high}"


@dataclass(frozen=True, slots=True)
class Bar:
    """A length from 0 to 1. It repeats a number in its row, so a renderer may leave its column out."""

    share: float | None

    @property
    def length(self) -> float:
        return min(self.share, 1) if self.share and self.share > 0 else 0


#: An int is a count.
Cell = str | int | Number | Interval | Ratio | Bar


def cell_text(cell: Cell) -> str:
    """A cell as people read it. A bar has no words."""
    if isinstance(cell, Bar):
        return ""
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


@dataclass(frozen=True, slots=True)
class Table:
    """Each column holds one kind of cell. `note` explains the columns.

    If `grouped`, the first column names runs of rows, and may be shown as headings above them.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    grouped: bool = False
    note: str = ""

    def holds(self, column: int, *kinds: type) -> bool:
        return any(isinstance(row[column], kinds) for row in self.rows)

    def is_numeric(self, column: int) -> bool:
        return self.holds(column, int, Number, Interval, Ratio)

    def shown_columns(self, *, bars: bool) -> list[int]:
        """The columns to show when groups have headings of their own."""
        columns = range(self.grouped, len(self.columns))
        return [column for column in columns if bars or not self.holds(column, Bar)]

    def groups(self) -> list[tuple[str, list[Sequence[Cell]]]]:
        """The runs of rows with their headings. A table that is not grouped has one, with no heading."""
        runs = groupby(self.rows, lambda row: cell_text(row[0]) if self.grouped else "")
        return [(heading, list(rows)) for heading, rows in runs]


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Text from a trace, whole or in `pieces`, with remarks on it as (who, what)."""

    heading: str
    text: str | Sequence[tuple[str, bool]]
    remarks: Sequence[tuple[str, str]] = ()

    @property
    def pieces(self) -> Sequence[tuple[str, bool]]:
        """Each with whether it is highlighted."""
        return [(self.text, False)] if isinstance(self.text, str) else self.text


#: A str is a short paragraph.
Block = str | Table | Excerpt | Chart


def _is_blank(block: Block) -> bool:
    return is_empty(block) if isinstance(block, Chart) else not getattr(block, "rows", block)


class Section:
    """An empty paragraph, table or chart is left out of it, as an empty section is left out of a document."""

    def __init__(self, blocks: Iterable[Block], heading: str = "") -> None:
        self.blocks, self.heading = [block for block in blocks if not _is_blank(block)], heading


class Document:
    """In a paper, a report gives only its tables and excerpts, unless it is `prose`.

    `brief` is what a terminal shows first, in about one screen: the answer in a sentence, one table, any
    caution without which that would mislead, and what to do next. A report that is that short needs none.
    """

    def __init__(
        self, title: str, sections: Iterable[Section], *, brief: Iterable[Block] = (), prose: bool = False
    ) -> None:
        self.title, self.sections = title, [section for section in sections if section.blocks]
        self.brief, self.prose = Section(brief), prose

    def in_brief(self) -> "Document":
        return Document(self.title, [self.brief]) if self.brief.blocks else self
