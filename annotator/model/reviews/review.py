"""Reviews and what they hold."""

from dataclasses import dataclass, field
from typing import Any, Literal

from annotator.model.identity import stable_id
from annotator.model.traces.step_ranges import StepRanges, step_range
from annotator.model.traces.trace import Mechanism

Status = Literal["draft", "complete", "skipped"]
AnnotatorKind = Literal["human", "model"]
Role = Literal["annotation", "adjudication"]
Severity = Literal["low", "medium", "high"]
JudgedOutcome = Literal["recovered", "disrupted", "no-effect", "unclear"]
#: The key in a review's metadata that names the model whose suggestions were on show.
ASSISTED_BY = "assisted_by"
#: What a disagreement can be about.
MODES, WHOLE_TRACE, ROOT_CAUSE, INTERVENTION = "modes", "whole-trace", "root-cause", "intervention"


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
        return f"label {self.mode} {self.step} {self.last_step}"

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
        return f"intervention {self.step}"


@dataclass(frozen=True, slots=True)
class Note:
    """A remark on a step, or on the whole trace, that belongs to no label."""

    step: int | None
    text: str

    @property
    def key(self) -> str:
        return f"note {self.step}"


@dataclass(frozen=True, slots=True)
class RootCause:
    step: int
    agent: str | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Ruling:
    """What an adjudicator says about one disagreement, beside the labels that they give it.

    `side` is the annotator whom they followed, if any. `guideline` flags that the guideline needs work.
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
        return f"decision {self.question} {self.mode} {self.step}"


Mark = Label | Intervention | Note | Ruling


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
    #: Credit for published labels.
    source: str | None = None
    seconds: float = 0.0
    root_cause: RootCause | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, Mark] = field(default_factory=dict)
    id: str = ""
    #: The clocks of its latest history record, and of the one that last completed it.
    updated: int = 0
    completed: int = 0

    def __post_init__(self) -> None:
        # The same pass has the same id in every file, so two terminals or two copies add to one review.
        self.id = self.id or stable_id("review", self.trace, self.annotator, self.role, self.round)

    def add(self, mark: Mark) -> None:
        self.marks[mark.key] = mark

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
