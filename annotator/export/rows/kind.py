"""What every kind of row has in common. A new kind is a `RowKind`, listed in `dataset.ROW_KINDS`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotator.export.recipe import Recipe
from annotator.export.rows.prompts import Prompts
from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.interventions import Vote
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.pairing import PairCell
from annotator.model.traces.trace import Trace
from annotator.queries.reviews import Outcome

#: The type of a chat message, which has a `role` and a `content`.
MESSAGE = "message"


class Column(NamedTuple):
    """`dtype` is MESSAGE or a type of the `datasets` library: of the value, or of its items if `is_list`."""

    name: str
    dtype: str
    meaning: str
    is_list: bool = False


_PLACE = (
    Column("trace", "string", "The trace's id"),
    Column("step", "int64", "The row's last step, counted from 0"),
    Column("task_id", "string", "The source's id for the task, or null"),
)
TEXT = Column("text", "string", "The task and the steps up to the row's own, which comes last")
MODES = Column("modes", "string", "The failure modes agreed on; a faulty step may have none", is_list=True)
_SHORTENED = Column("shortened", "bool", "Whether repeated text or earlier steps were cut from the input")


def said_by(role: str, content: str) -> list[dict[str, str]]:
    return [{"role": role, "content": content}]


@dataclass(frozen=True, slots=True)
class Filters:
    """`where` has the conditions, as they were typed, that `traces` was narrowed by."""

    traces: TraceFilter = field(default_factory=TraceFilter)
    where: Sequence[str] = ()
    modes: tuple[str, ...] = ()
    min_step: int = 0


@dataclass(frozen=True, slots=True)
class Context:
    """`measured` says, by trace, how its run compares with the baseline's. `private` is the view's."""

    recipe: Recipe
    catalog: Catalog
    filters: Filters
    max_chars: int
    measured: Mapping[str, PairCell | None] = field(default_factory=dict)
    private: bool = False


@dataclass(frozen=True, slots=True)
class ExportTrace:
    """In the test split, `trusted` has the ids of the only reviews that a row may rest on.

    An estimate of the size asks only for the rows of a `sample` of the steps.
    """

    context: Context
    trace: Trace
    outcome: Outcome
    consensus: Consensus
    trusted: set[str] | None
    sample: set[int] | None = None

    def trusts(self, reviews: Iterable[Review]) -> bool:
        return self.trusted is None or all(review.id in self.trusted for review in reviews)

    def usable(self, vote: Vote) -> Vote:
        return vote if vote.answer and self.trusts(vote.voters) else Vote(None, [])

    def prompts(self, *, strict: bool = False) -> Prompts:
        """They offer the modes that the reviews looked for, as only those can be in an answer."""
        context, catalog, voices = self.context, self.context.catalog, self.consensus.voices
        sought = {mode for each in voices for mode in (*each.judged, *each.marked)}
        modes = [mode for code, mode in catalog.modes.items() if code in sought] or catalog.active_modes
        names = tuple(f"{mode.code} {mode.name}" for mode in modes if mode.fault)
        return Prompts(
            self.trace, context.recipe, context.max_chars, modes=names, strict=strict, private=context.private
        )

    def place(self, step: int) -> dict[str, Any]:
        return {"trace": self.trace.id, "step": step, "task_id": self.trace.task_id}

    def objection(self, prompts: Prompts, number: int) -> str | None:
        """Why a step is no agent action that is wanted, whatever its label."""
        if self.sample is not None and number not in self.sample:
            return "not_sampled"
        if not self.trace.steps[number].by_agent:
            return "not_by_agent"
        return prompts.hidden.get(number) or (
            "before_min_step" if number < self.context.filters.min_step else None
        )


@dataclass(frozen=True, slots=True)
class ExportRow:
    """`values` is what is written; the rest is for the card.

    `voters` are the reviews behind it. With `faulty_only`, none of them could have called a step clean.
    """

    values: dict[str, Any]
    classes: Sequence[str]
    chars: int
    modes: Sequence[str] = ()
    voters: Sequence[Review] = ()
    faulty_only: bool = False

    @property
    def by_model(self) -> bool:
        return any(review.kind == "model" for review in self.voters)


@dataclass(frozen=True, slots=True)
class RowKind:
    """For each step of a trace, `build` gives rows or a key of `summary.STEP_REASONS`.

    `classes` has the words for each class that is counted, and `lacking` says why there might be no row.
    """

    task_category: str
    own_columns: tuple[Column, ...]
    build: Callable[[ExportTrace], Iterator[ExportRow | str]]
    classes: Mapping[str, str]
    lacking: str = "no agent step has a known label"
    needs_reviews: bool = True
    needs_both_classes: bool = True
    #: Whether each row comes of one step that `objection` lets through.
    can_be_sampled: bool = True

    @property
    def columns(self) -> tuple[Column, ...]:
        return *_PLACE, *self.own_columns, _SHORTENED
