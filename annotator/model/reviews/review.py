"""Reviews and what they hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from annotator.model.errors import DataError
from annotator.model.identity import stable_id
from annotator.model.text import counted, one_line
from annotator.model.traces.step_ranges import StepRanges, range_text, step_range
from annotator.model.traces.trace import Mechanism, Step

Status = Literal["draft", "complete", "skipped"]
AnnotatorKind = Literal["human", "model"]
Role = Literal["annotation", "adjudication"]
Severity = Literal["low", "medium", "high"]
JudgedOutcome = Literal["recovered", "disrupted", "no-effect", "unclear"]
JudgedSuccess = Literal["yes", "no", "unclear"]
#: Accepted majorities are stored in these words.
SUCCESS_WORDS: dict[JudgedSuccess, str] = {"yes": "succeeded", "no": "failed", "unclear": "unclear"}
#: What a disagreement can be about.
MODES, WHOLE_TRACE, ROOT_CAUSE, INTERVENTION = "modes", "whole-trace", "root-cause", "intervention"
SUCCESS = "success"
_LOOKED_AT, _IN_BULK = "the majority", "the majority, in bulk"


class MarkKey(str):
    """What a mark is called in history: its kind, then its place. Stored studies depend on the spelling."""

    __slots__ = ()

    @classmethod
    def of(cls, kind: str, *place: object) -> Self:
        return cls(" ".join(map(str, (kind, *place))))

    @property
    def kind(self) -> str:
        return self.partition(" ")[0]

    @property
    def in_words(self) -> str:
        """Such as "label 1.3 on step 4". A review's field, which has no place, is just its name."""
        kind, *place = self.split(" ")
        if kind in ("quote", "cause"):
            return f"{kind} for {MarkKey(' '.join(place[4 * (kind == 'quote') :])).in_words}"
        if not place:
            return self.replace("_", " ")
        what, steps = (place[:-2], place[-2:]) if kind == "label" else (place[:-1], place[-1:])
        first, last = (None if step == "None" else int(step) for step in (steps[0], steps[-1]))
        return f"{' '.join([kind, *what])} on {range_text(first, last)}"


@dataclass(frozen=True, slots=True)
class Label:
    """A mode on the steps `step` to `last_step`, or on the whole trace if both are None.

    `taxonomy` is the key ("mast@3") under which `mode` was chosen; `original` is a source's own code.
    """

    mode: str
    taxonomy: str
    step: int | None = None
    last_step: int | None = None
    severity: Severity | None = None
    agent: str | None = None
    note: str | None = None
    evidence: str | None = None
    original: str | None = None

    def __post_init__(self) -> None:
        if self.last_step is None:
            object.__setattr__(self, "last_step", self.step)

    @property
    def key(self) -> str:
        return MarkKey.of("label", self.mode, self.step, self.last_step)

    @property
    def steps(self) -> range:
        if self.step is None or self.last_step is None:
            return range(0)
        return step_range(self.step, self.last_step)


@dataclass(frozen=True, slots=True)
class Intervention:
    """An intervention as an annotator judges it. A proposed one did not happen, so it has no outcome."""

    step: int
    mechanism: Mechanism
    outcome: JudgedOutcome | None = None
    proposed: bool = False
    note: str | None = None

    @property
    def key(self) -> str:
        return MarkKey.of("intervention", self.step)


@dataclass(frozen=True, slots=True)
class Note:
    """A remark on a step, or on the whole trace, that belongs to no label."""

    step: int | None
    text: str

    @property
    def key(self) -> str:
        return MarkKey.of("note", self.step)


@dataclass(frozen=True, slots=True)
class RootCause:
    step: int
    agent: str | None = None
    note: str | None = None

    @property
    def key(self) -> str:
        return "root_cause"


@dataclass(frozen=True, slots=True)
class Ruling:
    """What an adjudicator says about one disagreement, beside the labels that they give it.

    `side` is the annotator whom they followed, if any. `guideline` flags that the guideline needs work.
    An accepted majority is not `settled`, as the votes still decide. Its `side` has what they said.
    """

    step: int | None
    question: str
    mode: str | None = None
    settled: bool = False
    side: str | None = None
    reason: str | None = None
    guideline: bool = False

    @property
    def key(self) -> str:
        return MarkKey.of("decision", self.question, self.mode, self.step)

    @property
    def majority(self) -> str | None:
        """What the majority said, if this accepts it. A person is the side only of a settled ruling."""
        return None if self.settled or not self.side else self.side.partition(": ")[2] or None

    @property
    def in_bulk(self) -> bool:
        """Whether it was accepted along with all the others, with nobody looking at it."""
        return self.majority is not None and self.side == f"{_IN_BULK}: {self.majority}"

    def accepting(self, majority: str | None, *, in_bulk: bool = False) -> Self:
        return replace(self, side=majority and f"{_IN_BULK if in_bulk else _LOOKED_AT}: {majority}")


@dataclass(frozen=True, slots=True)
class Quote:
    """Evidence for the label whose key is `of`, or for "root_cause": characters `start` to `end` of a part.

    It has no position unless it is there word for word. If not `verified`, nothing like it is there.
    """

    of: str
    step: int
    text: str
    part: int | None = None
    start: int | None = None
    end: int | None = None
    verified: bool = True

    @property
    def key(self) -> str:
        return MarkKey.of("quote", self.step, self.part, self.start, self.end, self.of)

    def fits(self, owner: object) -> bool:
        return isinstance(owner, Label | RootCause)

    def found_in(self, step: Step) -> Self:
        """With the position where it first stands word for word in its step, if it does."""
        for number, part in enumerate(step.parts):
            if (start := part.text.find(self.text)) >= 0:
                return replace(self, part=number, start=start, end=start + len(self.text))
        return self

    def check(self, step: Step) -> None:
        """Raise a DataError unless any position that it gives holds its text."""
        if self.part is None or self.start is None or self.end is None:
            if (self.part, self.start, self.end) != (None, None, None):
                raise DataError("a quote has all of part, start and end, or none of them")
        elif (there := self.cut(self.of, self.step, step, self.part, self.start, self.end).text) != self.text:
            raise DataError(
                f"the quote {one_line(self.text, 60)!r} is not at its position in step {self.step},"
                f" which has {one_line(there, 60)!r}"
            )

    @classmethod
    def cut(cls, of: str, number: int, step: Step, part: int, start: int, end: int) -> Self:
        """The quote at a position in step `number`."""
        if not 0 <= part < len(step.parts):
            raise DataError(f"step {number} has no part {part}; it has {counted(len(step.parts), 'part')}")
        text = step.parts[part].text
        if not 0 <= start < end <= len(text):
            raise DataError(
                f"characters {start} to {end} are no stretch of part {part} of step {number},"
                f" which has {len(text):,}"
            )
        return cls(of, number, text[start:end], part, start, end)


@dataclass(frozen=True, slots=True)
class Cause:
    """The earlier step that led to the label whose key is `of`."""

    of: str
    step: int

    @property
    def key(self) -> str:
        return MarkKey.of("cause", self.of)

    def fits(self, owner: object) -> bool:
        """Any step can have led to a label on the whole trace."""
        return isinstance(owner, Label) and (owner.step is None or self.step < owner.step)


#: The marks that belong to a label, and go where it goes.
Link = Quote | Cause
Mark = Label | Intervention | Note | Ruling | Link


@dataclass(slots=True)
class Review:
    """One annotator's pass over one trace, in one round."""

    trace: str
    annotator: str
    kind: AnnotatorKind = "human"
    role: Role = "annotation"
    round: str = ""
    status: Status = "draft"
    skip_reason: str | None = None
    #: Keys of the taxonomies in force, and the modes in them on which the review gives no verdict.
    taxonomies: tuple[str, ...] = ()
    unsure: tuple[str, ...] = ()
    #: The steps that were on screen, and those that count as looked at once the review is complete.
    seen: StepRanges = ()
    covered: StepRanges = ()
    #: Whether it judges the trace as a whole, so that a mode found nowhere is absent from the trace.
    whole_trace: bool = False
    #: How the trace came to be chosen: "order", "browsed", "random", "imported", ...
    selection: str | None = None
    #: Whether others' labels (people's or a model's) were visible, and whether hints were on.
    revealed: bool = False
    hints: bool = False
    #: Whether the grader's verdict was opened.
    why_opened: bool = False
    #: The model whose suggestions were on show; and the traces that a model was given as examples.
    assisted_by: str | None = None
    examples: tuple[str, ...] = ()
    #: Credit for published labels.
    source: str | None = None
    seconds: float = 0.0
    root_cause: RootCause | None = None
    #: The annotator's own answer to whether the run succeeded.
    success: JudgedSuccess | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, Mark] = field(default_factory=dict)
    id: str = ""
    #: The clocks of its latest history record, and of the one that last completed it or made a ruling.
    updated: int = 0
    completed: int = 0

    def __post_init__(self) -> None:
        # The same pass has the same id in every file, so two terminals or two copies add to one review.
        self.id = self.id or stable_id("review", self.trace, self.annotator, self.role, self.round)

    def add(self, mark: Mark) -> None:
        self.marks[mark.key] = mark

    def _holds(self, link: Link) -> bool:
        return link.fits(self.root_cause if link.of == "root_cause" else self.marks.get(link.of))

    def follow(self, links: list[Link], keys: Mapping[str, str]) -> None:
        """Add the links whose labels are here, under the new key that `keys` may give each label."""
        for link in links:
            if self._holds(moved := replace(link, of=keys.get(link.of, link.of))):
                self.add(moved)

    @property
    def links(self) -> list[Link]:
        """Without any whose label is gone, as when one copy of a study removed what another quoted for."""
        return [mark for mark in self.marks.values() if isinstance(mark, Link) and self._holds(mark)]

    def quotes_for(self, mark: Label | RootCause) -> list[Quote]:
        """In the order of the trace."""
        quotes = [each for each in self.marks.values() if isinstance(each, Quote) and each.of == mark.key]
        return sorted(quotes, key=lambda quote: (quote.step, quote.part or 0, quote.start or 0, quote.text))

    def note_on(self, label: Label) -> str | None:
        """The label's own note, else the free one where it begins, from which it may have been made."""
        free = self.marks.get(Note(label.step, "").key)
        return label.note or (free.text if isinstance(free, Note) else None)

    def cause_of(self, label: Label) -> int | None:
        cause = self.marks.get(MarkKey.of("cause", label.key))
        return cause.step if cause and isinstance(cause, Cause) and self._holds(cause) else None

    @property
    def labels(self) -> list[Label]:
        return [mark for mark in self.marks.values() if isinstance(mark, Label)]

    @property
    def interventions(self) -> list[Intervention]:
        return [mark for mark in self.marks.values() if isinstance(mark, Intervention)]

    @property
    def notes(self) -> list[Note]:
        return [mark for mark in self.marks.values() if isinstance(mark, Note)]

    @property
    def rulings(self) -> list[Ruling]:
        return [mark for mark in self.marks.values() if isinstance(mark, Ruling)]
