"""The places that carry a mode, a root cause or a note, as far as the viewer may see them."""

from collections.abc import Iterator
from typing import NamedTuple

from annotator.model.grouping import grouped
from annotator.model.matching import Pattern, Phrase
from annotator.model.reviews.review import Note, Review
from annotator.model.rules.findings import blamed_agent, root_cause_agent, trace_answers
from annotator.model.taxonomies.lookup import current_code
from annotator.queries.finding.hits import Sought
from annotator.queries.reviews import Purpose, Scope, TraceReviews, select_reviews
from annotator.queries.sight import still_labelling, to_recheck
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.rounds import practice_rounds
from annotator.store.traces.facts import step_agents
from annotator.store.traces.finding.places import WHOLE, Place


class Remark(NamedTuple):
    annotator: str
    note: str | None


_Steps = dict[int, list[Remark]]


def _labelled(reviews: list[Review], mode: str) -> Iterator[tuple[int, Remark]]:
    for review in reviews:
        for label in review.labels:
            if label.mode == mode:
                yield from ((step, Remark(review.annotator, label.note)) for step in label.steps or [WHOLE])


def _noted(reviews: list[Review], text: Phrase | Pattern) -> Iterator[tuple[int, Remark]]:
    for review in reviews:
        for mark in (*review.marks.values(), review.root_cause):
            note = mark.text if isinstance(mark, Note) else getattr(mark, "note", None)
            if mark and note and text.is_in(note):
                yield WHOLE if mark.step is None else mark.step, Remark(review.annotator, note)


def _with_mode(trace: TraceReviews, reviews: list[Review], mode: str, agreed: bool) -> _Steps:
    """A trace that `stats` counts, though no one step has a majority, is a case as a whole."""
    steps = grouped(_labelled(reviews, mode))
    if not agreed:
        return steps
    if marked := trace.consensus.marked.get(mode):
        return {step: steps[step] for step in marked}
    counts = trace_answers(trace.consensus, {mode: [mode]}).known.get(mode) == 1
    return _as_whole(steps) if counts else {}


def _blaming(db: Database, trace: TraceReviews, reviews: list[Review], agent: str, agreed: bool) -> _Steps:
    """As with a mode, people may agree on the agent and not on the step."""
    if not any(review.root_cause for review in reviews):
        return {}
    speakers = step_agents(db, trace.facts.position)
    steps = grouped(
        (cause.step, Remark(review.annotator, cause.note))
        for review in reviews
        if (cause := review.root_cause) and blamed_agent(review, speakers) == agent
    )
    if not agreed:
        return steps
    if root_cause_agent(trace.consensus, speakers) != agent:
        return {}
    step = trace.consensus.root_cause()
    return {step: steps[step]} if step is not None and step in steps else _as_whole(steps)


def _as_whole(steps: _Steps) -> _Steps:
    return {WHOLE: [remark for remarks in steps.values() for remark in remarks]}


def _within(steps: _Steps, others: _Steps | None) -> _Steps:
    return steps if others is None else {step: steps[step] for step in steps if step in others}


def marked_places(
    db: Database, sought: Sought, text: Phrase | Pattern, viewer: str, *, own_only: bool
) -> tuple[dict[Place, list[Remark]], int]:
    """Those with the most annotators first; and how many traces' labels were held back."""
    scope = Scope(sought.traces, sought.annotators, sought.round, sought.include_models)
    selection, viewer = select_reviews(db, Purpose.CONSENSUS, scope), current_name(db, viewer)
    mode = None if sought.mode is None else current_code(selection.catalog, sought.mode)
    blind, practice = still_labelling(db, viewer), practice_rounds(db)
    blind |= {trace for trace, modes in to_recheck(db, viewer).items() if sought.notes or mode in modes}
    found, rounds, held_back, agreed = {}, set[str](), 0, sought.agreed and not own_only

    def is_own_uncounted(review: Review) -> bool:
        named = viewer in (sought.annotators or [viewer]) and sought.round in (None, review.round)
        uncounted = review.status != "complete" or review.round in practice
        return review.annotator == viewer and named and uncounted and not agreed

    for trace in selection.of(selection.traces):
        rounds.update(review.round for review in trace.stored)
        reviews = [*trace.reviews, *filter(is_own_uncounted, [*trace.stored, *trace.practice])]
        if own_only or trace.facts.id in blind:
            own = [review for review in reviews if review.annotator == viewer]
            # Whatever they say, or the count would tell what they say.
            held_back += not own_only and len(own) < len(reviews)
            reviews = [] if agreed else own
        if not reviews:
            continue
        reviews.sort(key=lambda review: review.annotator != viewer)
        reviews = [selection.catalog.current(review, keep_retired=True) for review in reviews]
        steps = _with_mode(trace, reviews, mode, agreed) if mode else None
        if sought.root_cause is not None:
            steps = _within(_blaming(db, trace, reviews, sought.root_cause, agreed), steps)
        if sought.notes:
            steps = _within(grouped(_noted(reviews, text)), steps)
        found.update({(trace.facts.position, step): remarks for step, remarks in (steps or {}).items()})
    if sought.round not in practice:
        selection.require_round(rounds)
    order = sorted(found, key=lambda place: (-len({each.annotator for each in found[place]}), place))
    return {place: found[place] for place in order}, held_back
