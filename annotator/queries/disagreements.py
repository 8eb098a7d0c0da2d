"""Gathering a study's disagreements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from annotator.model.reviews.review import (
    INTERVENTION,
    ROOT_CAUSE,
    SUCCESS,
    SUCCESS_WORDS,
    WHOLE_TRACE,
    Label,
    Review,
    RootCause,
    Ruling,
)
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.disagreements import Disagreement, find_disagreements, overruled, unheard
from annotator.model.rules.majority import Majority, clear_majority
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import current_code
from annotator.model.text import one_line
from annotator.model.traces.step_ranges import range_text
from annotator.model.traces.trace import TraceSummary
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.store.database import Database
from annotator.store.traces.listing import find_trace

_QUOTED_LENGTH = 200


@dataclass(frozen=True)
class DisputeCase:
    """A disagreement, with its trace's reviews by people (by name) and adjudications (newest first)."""

    disagreement: Disagreement
    summary: TraceSummary
    people: list[Verdicts]
    adjudications: list[Review]
    #: Those who completed the trace after the latest ruling on it, which goes against them.
    unheard: list[str]
    #: The people whose reviews count too, but were not asked for.
    left_out: list[Verdicts]
    #: Every adjudication as it is stored, with the majorities that it accepts.
    stored: list[Review]
    catalog: Catalog
    #: The study's, whoever is left out; and that of `people` alone. A trace's cases share their workings.
    consensus: Consensus
    shown: Consensus

    @cached_property
    def majority(self) -> Majority:
        return clear_majority(self.disagreement, self.shown, self.consensus)

    @property
    def acceptances(self) -> list[tuple[Review, Ruling]]:
        """Those that someone looked at come first. The majority may have changed since."""
        said = ((review, self.disagreement.ruling_in(review)) for review in self.stored)
        return sorted((each for each in said if each[1].majority), key=lambda each: each[1].in_bulk)

    @cached_property
    def settled_by(self) -> Review | None:
        """Whoever ruled on it, or else accepted what is still the majority."""
        ruled = [each for each in self.adjudications if self.disagreement.is_settled_in(each)]
        # Whoever is on show, it is the study's consensus that an acceptance must still match.
        now = self.acceptances and clear_majority(self.disagreement, self.consensus, self.consensus).says
        accepted = (review for review, ruling in self.acceptances if ruling.majority == now)
        return ruled[0] if ruled else next(accepted, None)

    def after(self, review: Review, catalog: Catalog, *, counts: bool = True) -> "DisputeCase":
        """With an adjudication as it has been edited. Unless it `counts`, only acceptances have changed.

        The edit may have made a mode, so `catalog` is the present one.
        """
        stored = [catalog.current(review), *(each for each in self.stored if each.id != review.id)]
        ruled = [review, *(each for each in self.adjudications if each.id != review.id)]
        if not counts:
            return replace(self, stored=stored, catalog=catalog)
        consensus, shown = _consensuses(self.people, self.left_out, ruled, catalog)
        return replace(
            self, stored=stored, catalog=catalog, adjudications=ruled, consensus=consensus, shown=shown
        )

    @property
    def decision(self) -> Ruling | None:
        spoken = [*(review for review, _ in self.acceptances), *self.adjudications]
        review = self.settled_by or next(iter(spoken), None)
        return self.disagreement.ruling_in(review) if review else None


def _consensuses(
    people: list[Verdicts], left_out: list[Verdicts], rulings: list[Review], catalog: Catalog
) -> tuple[Consensus, Consensus]:
    shown = Consensus((each.review for each in people), catalog)
    others = [*rulings, *(each.review for each in people + left_out)]
    return Consensus(others, catalog) if rulings or left_out else shown, shown


def _detailed(*details: str | None) -> str:
    return " · ".join(filter(None, details))


def _stated(review: Review, mark: Label | RootCause) -> list[str]:
    """A line for the mark, and one for each of its quotes."""
    words, cause = [range_text(mark.step, None), None], None
    if isinstance(mark, Label):
        words = [f"{mark.mode} on {range_text(mark.step, mark.last_step)}", mark.severity]
        cause = review.cause_of(mark)
    words += [mark.agent and f"blames {mark.agent}", None if cause is None else f"caused by step {cause}"]
    quotes = [
        f"step {quote.step}: “{one_line(quote.text, _QUOTED_LENGTH)}”{' (unverified)' * (not quote.verified)}"
        for quote in review.quotes_for(mark)
    ]
    return [_detailed(*words, mark.note), *quotes]


def position(disagreement: Disagreement, verdicts: Verdicts) -> list[str]:
    """What one review says on a disagreement, a line for each mark. Empty if it says nothing either way."""
    review = verdicts.review
    if disagreement.question == SUCCESS:
        return [SUCCESS_WORDS[review.success]] if review.success else []
    if disagreement.question == ROOT_CAUSE:
        if cause := review.root_cause:
            return _stated(review, cause)
        return ["no root cause"] if any(verdicts.faulty(step) is False for step in disagreement.steps) else []
    if disagreement.question == INTERVENTION:
        judged = (each for each in review.interventions if each.step in disagreement.steps)
        return [_detailed(f"{each.mechanism}, {each.outcome or 'proposed'}", each.note) for each in judged]
    whole = disagreement.question == WHOLE_TRACE
    labels = [
        label
        for label in review.labels
        if (
            label.mode in disagreement.modes if whole else not set(label.steps).isdisjoint(disagreement.steps)
        )
    ]
    labels.sort(key=lambda label: (label.step or 0, label.mode))
    lines = [line for label in labels for line in _stated(review, label)]
    if whole:
        lines = (
            lines or {True: ["present"], False: ["absent"], None: []}[verdicts.trace(disagreement.modes[0])]
        )
    elif not lines and not verdicts.covered.isdisjoint(disagreement.steps):
        lines = ["no tag, but the root cause" if verdicts.root_cause in disagreement.steps else "clean"]
    notes = [note.text for note in review.notes if note.step in (disagreement.steps or (None,))]
    return lines + [f"note: {text}" for text in notes] if lines else []


def study_cases(
    db: Database, scope: Scope | None = None, *, mode: str | None = None
) -> Iterator[DisputeCase]:
    """Every disagreement among people, settled or not, trace by trace in the order of import.

    The scope's annotators and round choose among the reviews that count, and leave out no ruling.
    """
    scope = scope or Scope()
    # This checks the names, but would lose the rulings and those left out.
    asked = select_reviews(db, Purpose.CONSENSUS, scope)
    selection = select_reviews(db, Purpose.CONSENSUS, Scope(scope.traces))
    catalog, rounds = selection.catalog, set[str]()
    mode = None if mode is None else current_code(catalog, mode)
    for trace in selection:
        rounds.update(each.round for each in trace.reviews)
        if len(trace.reviews) < 2:
            continue
        consensus = trace.consensus
        everyone = sorted(consensus.people, key=lambda each: each.review.annotator)
        named = (
            each for each in everyone if not scope.annotators or each.review.annotator in scope.annotators
        )
        people = [each for each in named if scope.round in (None, each.review.round)]
        left_out = [each for each in everyone if each not in people]
        adjudications = [each.review for each in consensus.adjudications]
        found = find_disagreements(trace.facts.id, people, left_out)
        for ruling in consensus.adjudications:
            # It decides the figures even where people now agree, so it must stay within reach.
            found += [each for each in overruled(ruling, people) if not any(map(each.overlaps, found))]
        if found := [each for each in found if mode in (None, *each.modes)]:
            stored = (each for each in trace.stored if (each.kind, each.role) == ("human", "adjudication"))
            shared = (
                people,
                adjudications,
                unheard(consensus, people),
                left_out,
                [*map(catalog.current, stored)],
                catalog,
                *_consensuses(people, left_out, adjudications, catalog),
            )
            summary = find_trace(db, trace.facts.id)
            yield from (DisputeCase(each, summary, *shared) for each in found)
    asked.require_round(rounds)
