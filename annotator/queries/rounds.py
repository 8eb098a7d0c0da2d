"""Which traces a round holds, and whose work counts towards it."""

from collections.abc import Mapping, Sequence

from annotator.model.errors import DataError
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reruns import without_reruns
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import (
    Round,
    load_rounds,
    marked_owner,
)
from annotator.store.traces.listing import trace_ids


def find_round(rounds: Sequence[Round], name: str) -> Round:
    for each in rounds:
        if each.name == name:
            return each
    known = ", ".join(each.name for each in rounds) or "none"
    raise DataError(f"no round is called {name!r}; the study has: {known}")


def assigned_traces(*rounds: Round) -> set[str]:
    """For real work, not for practice."""
    return {
        trace for each in rounds if not each.practice for queue in each.queues.values() for trace in queue
    }


def assignable(db: Database, collection: str | None = None) -> set[str]:
    return trace_ids(db, without_reruns(db, TraceFilter(collection=collection, readable=True)))


def counted_rounds(
    rounds: Sequence[Round], annotator: str, statuses: Mapping[tuple[str, str], str]
) -> dict[str, dict[str, str]]:
    """For each of someone's rounds and its traces, the round of the review that counts as their work on it.

    The first time they are given a trace, what they completed or began outside any round counts.
    Practice always starts afresh.
    """
    given: set[str] = set()
    found = {}
    for each in rounds:
        if annotator not in each.queues:
            continue
        sources = found[each.name] = dict.fromkeys(each.queues[annotator], each.name)
        if each.practice:
            continue
        for trace in sources.keys() - given:
            inside, outside = statuses.get((each.name, trace)), statuses.get(("", trace))
            if (outside == "complete" and inside != "complete") or (outside == "draft" and inside is None):
                sources[trace] = ""
        given.update(sources)
    return found


def owner_of(db: Database) -> str | None:
    """Whose handout this is. It stops being theirs once others' assignments are merged into it."""
    owner = marked_owner(db)
    if owner is None or any(each.queues.keys() - {owner} for each in load_rounds(db)):
        return None
    return owner


def drawn_traces(db: Database) -> set[str]:
    """The random sample: what `assign` drew, as far as each queue has got.

    A trace that was labelled before the draw joins when its turn comes. Were it in from the start, an
    unfinished sample would lean towards whatever led people to it.
    """
    reviews = [each for each in load_reviews(db) if (each.kind, each.role) == ("human", "annotation")]
    drawn = {(each.annotator, each.trace) for each in reviews if each.selection == "random"}
    finished = {(each.annotator, each.trace) for each in reviews if each.status != "draft"}
    traces = {trace for _, trace in drawn}
    for round in load_rounds(db):
        for person, queue in () if round.practice else round.queues.items():
            waiting = (at for at, trace in enumerate(queue) if (person, trace) not in finished)
            reached = [at for at, trace in enumerate(queue) if (person, trace) in drawn]
            traces.update(queue[: max([next(waiting, len(queue)), *reached])])
    return traces
