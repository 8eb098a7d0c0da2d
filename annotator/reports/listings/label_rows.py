"""A study's current labels as flat rows, in the columns of a label file."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from operator import attrgetter
from typing import Any

from annotator.importers.labels.schema import NONE, LabelRow
from annotator.model.reviews.history import plain
from annotator.model.reviews.review import Label, Review, RootCause
from annotator.model.rules.standing import order_of_work
from annotator.model.taxonomies.lookup import resolve_mode
from annotator.model.text import to_json
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Purpose, Scope, Selection, select_reviews
from annotator.store.database import Database

LabelCells = dict[str, Any]

#: Only a whole label file has these.
_FOR_IMPORT = ("blind", "assisted_by", "examples")
#: Newer columns come last, so that the others keep their places.
_LAST = (*_FOR_IMPORT, "rulings", "why_opened", "judged_success", "cause_step", "quotes")
COLUMNS = (*(name for name in LabelRow.model_fields if name not in ("excerpt", *_LAST)), "trace_name", *_LAST)
_LISTED = [name for name in COLUMNS if name not in _FOR_IMPORT]
_EMPTY: LabelCells = {**dict.fromkeys(_LISTED), "root_cause": False, "proposed": False}


def _review_cells(review: Review, trace_name: str) -> LabelCells:
    # Dots, because a spreadsheet would turn 1-4 into a date.
    ranges = (str(first) if first == last else f"{first}..{last}" for first, last in review.covered)
    rulings = [asdict(each) for each in sorted(review.rulings, key=attrgetter("key"))]
    copied = ("annotator", "trace", "kind", "status", "role", "whole_trace", "revealed", "hints")
    return {
        **_EMPTY,
        **{name: getattr(review, name) for name in (*copied, "why_opened", "skip_reason", "source")},
        "judged_success": review.success,
        "round": review.round or None,
        "covered": " ".join(ranges) or NONE,
        "taxonomies": " ".join(review.taxonomies) or NONE,
        "unsure": " ".join(review.unsure) or None,
        "trace_name": trace_name,
        "rulings": to_json(rulings) if rulings else None,
    }


def _import_cells(review: Review, selection: Selection) -> LabelCells:
    return {
        "blind": selection.is_blind(review)
        if (review.kind, review.role) == ("human", "annotation")
        else None,
        "assisted_by": review.assisted_by,
        "examples": " ".join(review.examples) or None,
    }


def _quotes(review: Review, mark: Label | RootCause) -> list[LabelCells] | None:
    cells = []
    for quote in review.quotes_for(mark):
        is_exact = quote.verified and quote.part is not None
        unsaid = ("of", "verified") if is_exact else ("of",)
        cells.append({name: value for name, value in plain(quote).items() if name not in unsaid})
    return cells or None


def _marks(review: Review, *, whole: bool) -> list[LabelCells]:
    cause = review.root_cause
    quoted = _quotes(review, cause) if cause else None
    # A label's row can stand for the root cause too, unless each has something different to say.
    apart = cause is not None and (
        whole
        or (cause.note, quoted) != (None, None)
        or any(label.agent not in (None, cause.agent) for label in review.labels if label.step == cause.step)
    )
    rows: list[LabelCells] = []
    for label in sorted(review.labels, key=lambda label: (label.mode, label.last_step or 0)):
        is_cause = cause is not None and cause.step == label.step
        # Without a row of its own, the root cause names its agent here.
        agent = label.agent or (cause.agent if cause and is_cause and not apart else None)
        links = {"cause_step": review.cause_of(label), "quotes": _quotes(review, label)}
        rows.append({**plain(replace(label, agent=agent)), "root_cause": is_cause, **links})
    if cause:
        implied = {RootCause(cause.step, row.get("agent")) for row in rows if row["root_cause"]}
        if not implied or quoted or (apart and implied != {cause}):
            rows.append({**plain(cause), "root_cause": True, "quotes": quoted})
    for intervention in review.interventions:
        cells = plain(intervention)
        rows.append({"intervention": cells.pop("mechanism"), **cells})
    if whole:
        rows += [{"step": note.step, "note": note.text} for note in review.notes]
        if not rows:
            rows.append({"mode": NONE if review.status == "complete" else None})
    elif not rows and (review.success or any(each.settled for each in review.rulings)):
        rows.append({})
    return sorted(rows, key=lambda row: -1 if row.get("step") is None else row["step"])


def _by_name(review: Review) -> tuple[bool, str, int]:
    return review.role == "adjudication", review.annotator, review.completed


def label_rows(
    db: Database,
    *,
    annotator: str | None = None,
    traces: TraceFilter,
    mode: str | None = None,
    whole_reviews: bool = False,
) -> Iterator[LabelCells]:
    """Labels, interventions and root causes, drafts included.

    `whole_reviews` adds the rows that an import needs to rebuild each review: notes, a root cause's own
    details, and one row for a review with no marks. Rows filtered by mode carry `excerpt`, which an import
    refuses.
    """
    selection = select_reviews(db, Purpose.CONSENSUS, Scope(traces, include_models=True))
    catalog = selection.catalog
    wanted = None if mode is None else catalog.stored_as(resolve_mode(catalog, mode).code)
    for each in selection.of(selection.traces):
        superseded = {review.id for review in each.superseded}
        # A label file cannot say that a round is for practice, so there they would come to count.
        practice = each.practice if annotator and not whole_reviews else ()
        for review in sorted([*each.stored, *practice], key=order_of_work if whole_reviews else _by_name):
            if annotator not in (None, review.annotator):
                continue
            shared = _review_cells(review, each.facts.name)
            shared |= (
                _import_cells(review, selection) if whole_reviews else {"superseded": review.id in superseded}
            )
            for mark in _marks(review, whole=whole_reviews):
                stored = mark.pop("taxonomy", None), mark.get("mode")
                if wanted is None:
                    yield shared | mark
                elif stored in wanted:
                    yield shared | mark | {"excerpt": True}
