"""The disagreements and how they were settled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from annotator.model.grouping import grouped
from annotator.model.reviews.review import Ruling
from annotator.model.shape import Unlisted
from annotator.model.taxonomies.naming import mode_title, with_names
from annotator.model.text import counted, first_few, one_line
from annotator.queries.disagreements import DisputeCase, position, study_cases
from annotator.queries.reviews import Scope
from annotator.reports.render.document import Block, Document, Excerpt, Section, Table
from annotator.reports.render.wording import ANECDOTE, coded
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace

_MOST_EXCERPTS = 100
_EXCERPT_STEPS = 3
_QUOTED_LENGTH = 500
_NAMES_SHOWN = 4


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
    majority: str | None
    """What a clear majority says, where there is no ruling."""
    accepted: str | None
    """The majority that an adjudicator accepted. If it has changed since, the disagreement is open again."""
    in_bulk: bool
    """Whether that was accepted with all the others, and nobody looked at it."""
    title: Unlisted[str]
    mode_names: Unlisted[dict[str, str]]

    def named(self, text: str) -> str:
        return coded(with_names(text, self.mode_names), text)


def _listed(case: DisputeCase) -> ListedCase:
    about = case.disagreement
    decision = case.decision or Ruling(None, about.question)
    said = {each.review.annotator: "; ".join(position(about, each)) for each in case.people}
    positions = {name: text for name, text in said.items() if text}
    settled_by = case.settled_by.annotator if case.settled_by else None
    ruling = decision.side if decision.settled else None, decision.reason, decision.guideline
    majority = case.majority.says, decision.majority, decision.in_bulk
    subject = case.summary.id, case.summary.name, about.question, about.steps, about.modes
    return ListedCase(
        *subject, positions, settled_by, *ruling, case.unheard, *majority, about.title, case.catalog.names
    )


def measure(db: Database, scope: Scope | None = None, mode: str | None = None) -> list[ListedCase]:
    return list(map(_listed, study_cases(db, scope, mode=mode)))


def _ruling(case: ListedCase) -> str:
    how = f"{case.settled_by} followed {case.side}" if case.side else f"settled by {case.settled_by}"
    how += f", before the reviews of {', '.join(case.unheard)}" * bool(case.unheard)
    if not case.settled_by:
        how = "open" + f" again, as the majority no longer says {case.accepted}" * bool(case.accepted)
    elif case.accepted:
        how = f"{case.settled_by} accepted the majority{' in bulk' * case.in_bulk}"
        # It may rest on reviews that this list leaves out.
        how += f" ({case.accepted}, with other reviews)" * (case.accepted != case.majority)
    words = (
        how,
        case.majority and f"most say {case.majority}",
        case.reason,
        "the guideline needs work" * case.guideline,
    )
    return " · ".join(filter(None, words))


def _tally(cases: Sequence[ListedCase]) -> str:
    if not cases:
        return "There is no disagreement between completed reviews."
    settled, flagged = sum(bool(case.settled_by) for case in cases), sum(case.guideline for case in cases)
    unseen = sum(bool(case.settled_by) and case.in_bulk for case in cases)
    bulk = f" ({unseen:,} by accepting majorities in bulk)" if unseen else ""
    tally = (
        f"{counted(len(cases), 'disagreement')}: {len(cases) - settled:,} open, {settled:,} settled{bulk},"
        f" {flagged:,} flagged for the guideline."
    )
    for mode, times in Counter(mode for case in cases for mode in case.modes).most_common(1):
        tally += f" Most disputed: {mode_title(mode, cases[0].mode_names)} ({times:,})." * (times > ANECDOTE)
    return tally


def _positions(case: ListedCase) -> str:
    """People who say the same share an entry, the largest first. CSV has one for each person."""
    camps = grouped((said, who) for who, said in case.positions.items())
    shown = (
        f"{first_few(camps[said], _NAMES_SHOWN)}: {with_names(said, case.mode_names)}"
        for said in sorted(camps, key=lambda said: -len(camps[said]))
    )
    return coded("; ".join(shown), "; ".join(map(": ".join, case.positions.items())))


def document(cases: Sequence[ListedCase]) -> Document:
    rows = [
        (each.name, each.named(each.title), _positions(each), each.named(_ruling(each))) for each in cases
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
    remarks = [
        (who, case.named(what)) for who, what in (*case.positions.items(), ("Decision", _ruling(case)))
    ]
    return Excerpt(f"{trace.name}: {case.named(case.title)}", text, remarks)


def disputed_section(db: Database, scope: Scope) -> Section:
    cases = measure(db, scope)
    blocks: list[Block] = [_tally(cases), *(_excerpt(db, case) for case in cases[:_MOST_EXCERPTS])]
    if len(cases) > _MOST_EXCERPTS:
        blocks.append(f"These are the first {_MOST_EXCERPTS}; `annotator adjudicate --list` has them all.")
    return Section(blocks, "Disputed steps")
