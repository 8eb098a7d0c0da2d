"""The places where a consensus has a mode, to be shown as examples of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter, methodcaller

from annotator.model.reviews.review import MODES
from annotator.queries.reviews import TraceReviews
from annotator.queries.sight import to_recheck
from annotator.store.database import Database


@dataclass(frozen=True, slots=True)
class Case:
    """`adjudicated` if someone looked at it and ruled. `notes` are by annotator, rulings' reasons first."""

    trace: str
    trace_name: str
    step: int
    adjudicated: bool
    disputed: bool
    annotators: list[str]
    quotes: list[str]
    notes: dict[str, str]

    @property
    def merit(self) -> tuple[int, ...]:
        return self.adjudicated, not self.disputed, bool(self.notes), bool(self.quotes), len(self.annotators)


def _case(trace: TraceReviews, mode: str, step: int) -> Case:
    consensus, ask = trace.consensus, methodcaller("step", mode, step)
    behind = [each for each in dict.fromkeys((*consensus.voters(ask), *consensus.people)) if ask(each)]
    labels = [
        (each.review, label)
        for each in behind
        for label in each.labels
        if label.mode == mode and step in label.steps
    ]
    rulings = [
        (each.review, ruling)
        for each in consensus.adjudications
        for ruling in each.review.rulings
        if (ruling.question, ruling.step) == (MODES, step) and not ruling.in_bulk
    ]
    notes = {review.annotator: ruling.reason for review, ruling in rulings if ruling.reason}
    for review, label in labels:
        if note := review.note_on(label):
            notes.setdefault(review.annotator, note)
    quotes = [one.text for review, label in labels for one in review.quotes_for(label) if one.step == step]
    return Case(
        trace.facts.id,
        trace.facts.name,
        step,
        adjudicated=bool(consensus.ruling(mode, step)) or any(ruling.majority for _, ruling in rulings),
        disputed=any(ask(each) is False for each in consensus.people),
        annotators=sorted(
            {each.review.annotator + " (model)" * (each.review.kind == "model") for each in behind}
        ),
        quotes=list(dict.fromkeys(quotes)),
        notes=notes,
    )


def best_cases(traces: Iterable[TraceReviews]) -> dict[str, list[Case]]:
    """By mode, one from each trace that has it on a step, the best founded first."""
    merit, cases = attrgetter("merit"), dict[str, list[Case]]()
    for trace in traces:
        for mode, steps in trace.consensus.marked.items():
            cases.setdefault(mode, []).append(max((_case(trace, mode, step) for step in steps), key=merit))
    return {mode: sorted(own, key=merit, reverse=True) for mode, own in cases.items()}


def unspoilt(db: Database, cases: dict[str, list[Case]], readers: Iterable[str]) -> dict[str, list[Case]]:
    """Without those that one of the readers has yet to recheck for the mode, and has not tagged."""
    waiting = {person: to_recheck(db, person) for person in readers}

    def spoils(mode: str, case: Case) -> bool:
        return any(
            mode in own.get(case.trace, ())
            for person, own in waiting.items()
            if person not in case.annotators
        )

    return {mode: [case for case in own if not spoils(mode, case)] for mode, own in cases.items()}
