"""The disagreements and how they were settled."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from annotator.model.text import counted, one_line
from annotator.queries.disagreements import DisputeCase, position, study_cases
from annotator.reports.render.document import Block, Document, Excerpt, Section, Table
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace

_MOST_EXCERPTS = 100
_EXCERPT_STEPS = 3
_QUOTED_LENGTH = 500


def _positions(case: DisputeCase) -> dict[str, str]:
    said = {each.review.annotator: "; ".join(position(case.disagreement, each)) for each in case.people}
    return {name: text for name, text in said.items() if text}


def _ruling(case: DisputeCase) -> str:
    decision, review = case.decision, case.settled_by
    words = (
        [
            f"{review.annotator} followed {decision.side}"
            if decision and decision.side
            else f"settled by {review.annotator}"
        ]
        if review
        else ["open"]
    )
    if decision:
        words += filter(None, [decision.reason, "the guideline needs work" if decision.guideline else None])
    return " · ".join(words)


def case_json(case: DisputeCase) -> dict[str, Any]:
    decision, review = case.decision, case.settled_by
    return {
        "trace": case.summary.id,
        "name": case.summary.name,
        "question": case.disagreement.question,
        "steps": case.disagreement.steps,
        "modes": case.disagreement.modes,
        "positions": _positions(case),
        "settled_by": review and review.annotator,
        "side": decision and decision.side,
        "reason": decision and decision.reason,
        "guideline": bool(decision and decision.guideline),
    }


def _tally(cases: Sequence[DisputeCase]) -> str:
    if not cases:
        return "There is no disagreement between completed reviews."
    settled = sum(case.settled_by is not None for case in cases)
    flagged = sum(bool(case.decision and case.decision.guideline) for case in cases)
    return (
        f"{counted(len(cases), 'disagreement')}: {settled:,} settled, {flagged:,} flagged for the guideline."
    )


def cases_document(cases: Sequence[DisputeCase]) -> Document:
    rows = [
        [
            case.summary.name,
            case.disagreement.title,
            "; ".join(map(": ".join, _positions(case).items())),
            _ruling(case),
        ]
        for case in cases
    ]
    return Document(
        "Disagreements", [Section([_tally(cases), Table(["Trace", "About", "Positions", "Decision"], rows)])]
    )


def _excerpt(db: Database, case: DisputeCase) -> Excerpt:
    trace = load_trace(db, case.summary.id)
    quoted = [
        f"[{number}] {trace.steps[number].agent}: {one_line(trace.steps[number].content, _QUOTED_LENGTH)}"
        for number in case.disagreement.steps[:_EXCERPT_STEPS]
    ]
    text = "\n".join(quoted) or one_line(trace.task or "", _QUOTED_LENGTH)
    return Excerpt(
        f"{trace.name}: {case.disagreement.title}",
        text,
        [*_positions(case).items(), ("Decision", _ruling(case))],
    )


def disputed_section(
    db: Database, collection: str | None = None, annotators: Collection[str] | None = None
) -> Section:
    cases = list(study_cases(db, collection=collection, annotators=annotators))
    blocks: list[Block] = [_tally(cases), *(_excerpt(db, case) for case in islice(cases, _MOST_EXCERPTS))]
    if len(cases) > _MOST_EXCERPTS:
        blocks.append(f"These are the first {_MOST_EXCERPTS}; `annotator adjudicate --list` has them all.")
    return Section(blocks, "Disputed steps")
