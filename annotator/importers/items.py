"""What reading a file gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from annotator.model.reviews.review import Review
from annotator.model.taxonomies.taxonomy import Taxonomy
from annotator.model.traces.trace import Run, Trace

if TYPE_CHECKING:
    from annotator.model.checks import StudyPart


@dataclass(slots=True)
class TraceItem:
    """A trace, which is also one run, with the reviews published with it and the taxonomies they use.

    Build each review with `trace=""`; it is bound once the trace has its id. `collection` is set only if the
    source names one. `path`, `line` and `index` say where its record is.
    """

    trace: Trace
    reviews: Sequence[Review] = ()
    taxonomies: Sequence[Taxonomy] = ()
    collection: str | None = None
    line: int | None = None
    index: int | None = None
    path: str = ""
    #: Values of the source that make no step on purpose, so that no warning calls them lost.
    set_aside: Sequence[Any] = ()

    @property
    def format(self) -> str:
        return self.trace.format or ""


@dataclass(slots=True)
class RunItem:
    """A run without a trace. Its `collection` is "" unless the source names one.

    `key` is a few JSON values that tell it from the collection's other runs, the same on every import.
    Rows of a table (`is_row`) are separate runs even if their keys are equal.
    """

    run: Run
    key: tuple[Any, ...]
    line: int | None = None
    is_row: bool = False
    format: str = ""
    path: str = ""


@dataclass(slots=True)
class DumpItem:
    """A whole study, to be taken whole or not at all.

    `parts` reads the file, so it must be used up before the next item is asked for. It raises at a fault.
    """

    parts: Iterator["StudyPart"]
    line: int | None = None
    path: str = ""


@dataclass(slots=True)
class Notice:
    """A warning. `path` is filled in with the file being read."""

    message: str
    line: int | None = None
    path: str = ""

    def __str__(self) -> str:
        return f"{self.path}: {_placed(self.message, self.line)}"


@dataclass(slots=True)
class Broken:
    """A record or file that cannot be read. The rest still import, and the command exits with 1."""

    message: str
    line: int | None = None
    path: str = ""

    @property
    def error(self) -> str:
        return _placed(self.message, self.line)


Item = TraceItem | RunItem | DumpItem | Notice | Broken


def _placed(message: str, line: int | None) -> str:
    return message if line is None else f"line {line}: {message}"
