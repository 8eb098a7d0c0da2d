"""Choosing the traces that teach best."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from annotator.model.errors import DataError, arg
from annotator.model.reviews.review import ROOT_CAUSE
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.disagreements import find_disagreements
from annotator.model.rules.practice import Key, agreed_places, answer_key
from annotator.model.text import counted
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.queries.sight import still_labelling
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.workflows.team.assign_plan import chance

_USUAL_SIZE = 10
_ONE_CLEAN_IN = 5


class _Lesson(NamedTuple):
    """`doubtful` if a disagreement is open or a trainee has labelled it; `lone` if one review is all."""

    trace: str
    steps: int
    consensus: Consensus
    modes: list[str]
    doubtful: bool
    lone: bool


def _lessons(
    db: Database, pool: Collection[str], people: Sequence[str], models: Sequence[str]
) -> list[_Lesson]:
    unfit = set().union(*(still_labelling(db, name) for name in people))
    for name in people:
        unfit.update(each.trace for each in load_reviews(db, annotator=name, practice=True) if each.revealed)
    scope = Scope(TraceFilter(ids=tuple({*pool} - unfit)), models)
    lessons = []
    for each in select_reviews(db, Purpose.CONSENSUS, scope):
        trace, others = each.facts.id, [review for review in each.reviews if review.annotator not in people]
        consensus = Consensus(others, each.catalog)
        codes = (*(mode.code for mode in each.catalog.active_modes), ROOT_CAUSE)
        modes = [mode for mode in codes if agreed_places(consensus, mode)]
        if modes or (consensus.faulty_trace() is False and False in map(consensus.trace, codes)):
            doubtful = len(others) < len(each.reviews) or not all(
                any(disagreement.is_settled_in(ruling.review) for ruling in consensus.adjudications)
                for disagreement in find_disagreements(trace, consensus.people)
            )
            lone = len(others) == 1 and not consensus.adjudications
            lessons.append(_Lesson(trace, each.facts.steps, consensus, modes, doubtful, lone))
    return lessons


def keys_for(db: Database, traces: Sequence[str], trainee: str, models: Sequence[str]) -> dict[str, Key]:
    """For a set course: these traces in this order, against these models' labels."""
    lessons = sorted(_lessons(db, traces, [trainee], models), key=lambda each: traces.index(each.trace))
    return {each.trace: answer_key(each.consensus, each.steps) for each in lessons}


def draw_keys(
    db: Database, pool: set[str], people: Sequence[str], *, sample: int | None, seed: int
) -> dict[str, Key]:
    """The key of each trace to practise on, in the order of the queue."""
    lessons = sorted(_lessons(db, pool, people, ()), key=lambda each: chance(seed, "practice", each.trace))
    if not any(each.modes for each in lessons):
        catalog = load_catalog(db)
        idle = ", ".join(name for name, taxonomy in catalog.latest.items() if taxonomy not in catalog.active)
        raise DataError(
            "no trace has a consensus on a failure to practise on. It takes a completed review by someone"
            " else, of a trace that no trainee is labelling or has seen the labels of"
            + f". Labels are used only after `annotator taxonomy enable` of: {idle}"
            * bool(idle)
        )
    size = sample or min(_USUAL_SIZE, len(lessons))
    if size > len(lessons):
        raise DataError(
            f"{arg('sample')} {size} is more than the {counted(len(lessons), 'trace')} to practise on"
        )
    chosen, taught = list[_Lesson](), Counter[str]()

    def rank(lesson: _Lesson) -> tuple[bool, bool, int, bool]:
        # The third is the first to be clean, so that a short round has one too.
        wrong_kind = bool(lesson.modes) == (len(chosen) % _ONE_CLEAN_IN == 2)
        return (
            wrong_kind,
            lesson.doubtful,
            min((taught[mode] for mode in lesson.modes), default=0),
            lesson.lone,
        )

    while len(chosen) < size:
        lessons.remove(best := min(lessons, key=rank))
        chosen.append(best)
        taught.update(best.modes)
    chosen.sort(key=lambda each: chance(seed, "queue", each.trace))
    return {each.trace: answer_key(each.consensus, each.steps) for each in chosen}
