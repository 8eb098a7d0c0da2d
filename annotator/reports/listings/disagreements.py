"""The disagreements and how they were settled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from annotator.model.shape import Unlisted
from annotator.model.text import counted, one_line
from annotator.queries.disagreements import DisputeCase, position, study_cases
from annotator.reports.render.document import Block, Document, Excerpt, Section, Table
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace

_MOST_EXCERPTS = 100
_EXCERPT_STEPS = 3
_QUOTED_LENGTH = 500


@dataclass(frozen=True, slots=True)
class ListedCase:
    """`side` is whom the adjudicator followed, and `guideline` whether they flagged it as needing work."""

    trace: str
    name: str
    question: str
    steps: Sequence[int]
    modes: Sequence[str]
    positions: dict[str, str]
    settled_by: str | None
    side: str | None
    reason: str | None
    guideline: bool
    unheard: Sequence[str]
    """Those whom the trace's ruling goes against, though they completed it only afterwards."""
    title: Unlisted[str]


def _listed(case: DisputeCase) -> ListedCase:
    about, decision = case.disagreement, case.decision
    said = {each.review.annotator: "; ".join(position(about, each)) for each in case.people}
    positions = {name: text for name, text in said.items() if text}
    settled_by = case.settled_by.annotator if case.settled_by else None
    ruling = (decision.side, decision.reason, decision.guideline) if decision else (None, None, False)
    subject = case.summary.id, case.summary.name, about.question, about.steps, about.modes
    return ListedCase(*subject, positions, settled_by, *ruling, case.unheard, about.title)


def measure(db: Database, **scope: Any) -> list[ListedCase]:
    return list(map(_listed, study_cases(db, **scope)))


def _ruling(case: ListedCase) -> str:
    how = f"{case.settled_by} followed {case.side}" if case.side else f"settled by {case.settled_by}"
    how += f", before the reviews of {', '.join(case.unheard)}" * bool(case.unheard)
    words = how if case.settled_by else "open", case.reason, "the guideline needs work" * case.guideline
    return " · ".join(filter(None, words))


def _tally(cases: Sequence[ListedCase]) -> str:
    if not cases:
        return "There is no disagreement between completed reviews."
    settled, flagged = sum(bool(case.settled_by) for case in cases), sum(case.guideline for case in cases)
    return (
        f"{counted(len(cases), 'disagreement')}: {settled:,} settled, {flagged:,} flagged for the guideline."
    )


def document(cases: Sequence[ListedCase]) -> Document:
    rows = [
        (each.name, each.title, "; ".join(map(": ".join, each.positions.items())), _ruling(each))
        for each in cases
    ]
    table = Table(["Trace", "About", "Positions", "Decision"], rows)
    return Document("Disagreements", [Section([_tally(cases), table])])


def _excerpt(db: Database, case: ListedCase) -> Excerpt:
    trace = load_trace(db, case.trace)
    quoted = [
        f"[{number}] {trace.steps[number].agent}: {one_line(trace.steps[number].content, _QUOTED_LENGTH)}"
        for number in case.steps[:_EXCERPT_STEPS]
    ]
    text = "\n".join(quoted) or one_line(trace.task or "", _QUOTED_LENGTH)
    return Excerpt(
        f"{trace.name}: {case.title}", text, [*case.positions.items(), ("Decision", _ruling(case))]
    )


def disputed_section(db: Database, collection: str | None, annotators: Collection[str]) -> Section:
    cases = measure(db, collection=collection, annotators=annotators)
    blocks: list[Block] = [_tally(cases), *(_excerpt(db, case) for case in cases[:_MOST_EXCERPTS])]
    if len(cases) > _MOST_EXCERPTS:
        blocks.append(f"These are the first {_MOST_EXCERPTS}; `annotator adjudicate --list` has them all.")
    return Section(blocks, "Disputed steps")
