"""A study's current labels as flat rows, in the columns of a label file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from annotator.importers.labels.schema import NONE, LabelRow
from annotator.model.reviews.history import plain
from annotator.model.reviews.review import Review, RootCause
from annotator.model.rules.standing import order_of_work
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import TraceSummary
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import iter_traces

LabelCells = dict[str, Any]

COLUMNS = (*(name for name in LabelRow.model_fields if name != "excerpt"), "trace_name")
_EMPTY: LabelCells = {**dict.fromkeys(COLUMNS), "root_cause": False, "proposed": False}
_TRACES_AT_ONCE = 200


def _review_cells(review: Review, trace: TraceSummary) -> LabelCells:
    # Dots, because a spreadsheet would turn 1-4 into a date.
    spans = (str(first) if first == last else f"{first}..{last}" for first, last in review.covered)
    copied = ("annotator", "trace", "kind", "status", "role", "whole_trace", "revealed", "hints")
    return {
        **_EMPTY,
        **{name: getattr(review, name) for name in (*copied, "skip_reason", "source")},
        "round": review.round or None,
        "covered": " ".join(spans) or NONE,
        "taxonomies": " ".join(review.taxonomies) or NONE,
        "unsure": " ".join(review.unsure) or None,
        "trace_name": trace.name,
    }


def _marks(review: Review, *, whole: bool) -> list[LabelCells]:
    cause = review.root_cause
    # A label's row can stand for the root cause too, unless each has something different to say.
    apart = cause is not None and (
        whole
        or cause.note is not None
        or any(label.agent not in (None, cause.agent) for label in review.labels if label.step == cause.step)
    )
    rows: list[LabelCells] = []
    for label in sorted(review.labels, key=lambda label: (label.mode, label.last_step or 0)):
        is_cause = cause is not None and cause.step == label.step
        # Without a row of its own, the root cause names its agent here.
        agent = label.agent or (cause.agent if cause and is_cause and not apart else None)
        rows.append({**plain(replace(label, agent=agent)), "root_cause": is_cause})
        del rows[-1]["taxonomy"]
    if cause:
        implied = {RootCause(cause.step, row.get("agent")) for row in rows if row["root_cause"]}
        if not implied or (apart and implied != {cause}):
            rows.append({**plain(cause), "root_cause": True})
    for intervention in review.interventions:
        cells = plain(intervention)
        rows.append({"intervention": cells.pop("mechanism"), **cells})
    if whole:
        rows += [{"step": note.step, "note": note.text} for note in review.notes]
        if not rows:
            rows.append({"mode": NONE if review.status == "complete" else None})
    return sorted(rows, key=lambda row: -1 if row.get("step") is None else row["step"])


def label_rows(
    db: Database,
    *,
    annotator: str | None = None,
    trace: str | None = None,
    mode: str | None = None,
    whole_reviews: bool = False,
) -> Iterator[LabelCells]:
    """Labels, interventions and root causes, drafts included. `trace` is an id and `mode` a code.

    `whole_reviews` adds the rows that an import needs to rebuild each review: notes, a root cause's own
    details, and one row for a review with no marks. Rows filtered by mode carry `excerpt`, which an import
    refuses.
    """
    traces = iter_traces(db, TraceFilter(ids=None if trace is None else (trace,)))
    while batch := {summary.id: summary for summary in islice(traces, _TRACES_AT_ONCE)}:
        reviews = load_reviews(db, traces=batch, annotator=annotator)
        reviews.sort(key=lambda review: (batch[review.trace].position, *order_of_work(review)))
        for review in reviews:
            shared = _review_cells(review, batch[review.trace])
            for mark in _marks(review, whole=whole_reviews):
                if mode is None:
                    yield shared | mark
                elif mark.get("mode") == mode:
                    yield shared | mark | {"excerpt": True}
