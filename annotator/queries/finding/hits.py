"""What is sought, and what is found."""

from dataclasses import dataclass, field

from annotator.model.traces.filters import TraceFilter


@dataclass(frozen=True, slots=True)
class Sought:
    """A step must meet all that is given. With `notes`, `text` is sought in notes and not in steps."""

    text: str = ""
    regex: bool = False
    mode: str | None = None
    notes: bool = False
    #: A trace's id, and one of its steps.
    like: tuple[str, int] | None = None
    traces: TraceFilter = field(default_factory=TraceFilter)
    #: Only where the consensus has the mode or root cause, as `stats` counts. `own_only` overrides it.
    agreed: bool = False
    #: Whose labels and notes, as in a `Scope`.
    annotators: tuple[str, ...] = ()
    round: str | None = None
    include_models: bool = False
    #: The agent that is blamed for it.
    root_cause: str | None = None

    @property
    def by_label(self) -> bool:
        return self.mode is not None or self.root_cause is not None

    @property
    def by_marks(self) -> bool:
        return self.by_label or self.notes


@dataclass(frozen=True, slots=True)
class Hit:
    """`trace` is an id. `step` is None for a label or a note on the whole trace."""

    trace: str
    name: str
    step: int | None
    agent: str | None
    #: One line of the step, or in a search of notes of the note, around the match if there is one.
    snippet: str
    #: The characters of `snippet` that matched.
    match: tuple[int, int] | None = None
    #: For a hit on a label or a note: whose they are, and what any note says.
    annotators: tuple[str, ...] = ()
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Found:
    """Best first. `more` says that the limit cut it short."""

    hits: list[Hit]
    more: bool = False
    #: Traces whose labels by others were not searched, as the viewer is still labelling them.
    held_back: int = 0
    sought: Sought = field(default_factory=Sought)
