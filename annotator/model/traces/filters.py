"""Which traces are wanted. `store.traces.listing` is the only place that applies a filter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

ReviewFilter = Literal["unfinished", "new", "draft", "complete", "skipped"]
OutcomeFilter = Literal["success", "failure", "unknown"]
#: What `stats` always breaks its figures down by.
BREAKDOWNS = ("system", "model", "agent", "collection", "outcome")


@dataclass(frozen=True, slots=True)
class TraceFilter:
    """Which traces to list. `status` and `mode` look at `annotator`'s reviews; `mode` alone, at anyone's.

    `title` is sought in the name, task id and task; `text` in those and in every step.
    """

    collection: str | None = None
    outcome: OutcomeFilter | None = None
    #: By trace, outcomes that stand in for unknown ones. Whoever is labelling is given none.
    judged: Mapping[str, bool] | None = None
    system: str | None = None
    model: str | None = None
    agent: str | None = None
    title: str | None = None
    text: str | None = None
    annotator: str | None = None
    status: ReviewFilter | None = None
    #: The round that `status` and `mode` are about; None for any but practice.
    round: str | None = None
    #: Any spelling. Labels made under an older version count under the mode that they are read as.
    mode: str | None = None
    #: Leaves out the placeholders, which have nothing to read.
    readable: bool = False
    ids: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
