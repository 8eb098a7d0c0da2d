"""What every kind of row has in common. A new kind is a `RowKind`, listed in `kinds.ROW_KINDS`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from annotator.export.recipe import Recipe
from annotator.export.rows.prompts import Prompts
from annotator.export.selection import Filters
from annotator.model.reviews.review import Review
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.traces.pairing import PairCell
from annotator.model.traces.trace import Trace

#: The type of a chat message, which has a `role` and a `content`.
MESSAGE = "message"


class Column(NamedTuple):
    """`dtype` is MESSAGE or a type of the `datasets` library: of the value, or of its items if `is_list`."""

    name: str
    dtype: str
    meaning: str
    is_list: bool = False


PLACE = (
    Column("trace", "string", "The trace's id"),
    Column("step", "int64", "The row's last step, counted from 0"),
    Column("task_id", "string", "The source's id for the task, or null"),
)
TEXT = Column("text", "string", "The task and the steps up to the row's own, which comes last")
MODES = Column("modes", "string", "The failure modes agreed on; a faulty step may have none", is_list=True)
SHORTENED = Column("shortened", "bool", "Whether earlier steps were cut from the input")


def said_by(role: str, content: str) -> list[dict[str, str]]:
    return [{"role": role, "content": content}]


@dataclass(frozen=True)
class Context:
    """`measured` says, by trace, how its run compares with the baseline's."""

    recipe: Recipe
    catalog: Catalog
    filters: Filters
    max_chars: int
    measured: Mapping[str, PairCell | None] = field(default_factory=dict)

    @cached_property
    def mode_names(self) -> tuple[str, ...]:
        return tuple(f"{mode.code} {mode.name}" for mode in self.catalog.active_modes if mode.fault)


@dataclass(frozen=True, slots=True)
class ExportTrace:
    """A trace with the reviews that count. If it is `in_test`, no row may rest on a model's label."""

    context: Context
    trace: Trace
    reviews: list[Review]
    in_test: bool

    def prompts(self, *, strict: bool = False) -> Prompts:
        context = self.context
        return Prompts(self.trace, context.recipe, context.max_chars, modes=context.mode_names, strict=strict)

    def place(self, step: int) -> dict[str, Any]:
        return {"trace": self.trace.id, "step": step, "task_id": self.trace.task_id}

    def objection(self, prompts: Prompts, number: int) -> str | None:
        """Why a step is no agent action that is wanted, whatever its label."""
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
    columns: tuple[Column, ...]
    build: Callable[[ExportTrace], Iterator[ExportRow | str]]
    classes: Mapping[str, str]
    lacking: str = "no agent step has a known label"
    needs_reviews: bool = True
    needs_both_classes: bool = True
