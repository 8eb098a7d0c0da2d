"""Which traces a round holds, and whose work counts towards it."""

from collections.abc import Mapping, Sequence

from annotator.model.errors import DataError
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import PLACEHOLDER
from annotator.store.database import Database
from annotator.store.reviews.rounds import (
    Round,
    load_rounds,
    marked_owner,
    traces_of_format,
)
from annotator.store.traces.listing import iter_traces


def find_round(rounds: Sequence[Round], name: str) -> Round:
    for each in rounds:
        if each.name == name:
            return each
    known = ", ".join(each.name for each in rounds) or "none"
    raise DataError(f"no round is called {name!r}; the study has: {known}")


def assigned_traces(*rounds: Round) -> set[str]:
    return {trace for each in rounds for queue in each.queues.values() for trace in queue}


def assignable(db: Database, collection: str | None = None) -> set[str]:
    """The traces that there is something to read in."""
    traces = {summary.id for summary in iter_traces(db, TraceFilter(collection=collection))}
    return traces - traces_of_format(db, PLACEHOLDER)


def counted_rounds(
    rounds: Sequence[Round], annotator: str, statuses: Mapping[tuple[str, str], str]
) -> dict[str, dict[str, str]]:
    """For each of someone's rounds and its traces, the round of the review that counts as their work on it.

    The first time they are given a trace, what they completed or began outside any round counts.
    """
    given: set[str] = set()
    found = {}
    for each in rounds:
        if annotator not in each.queues:
            continue
        sources = found[each.name] = dict.fromkeys(each.queues[annotator], each.name)
        for trace in sources.keys() - given:
            inside, outside = statuses.get((each.name, trace)), statuses.get(("", trace))
            if (outside == "complete" and inside != "complete") or (outside == "draft" and inside is None):
                sources[trace] = ""
        given.update(sources)
    return found


def owner_of(db: Database) -> str | None:
    """Whose take-away file this is. It stops being theirs once others' assignments are merged into it."""
    owner = marked_owner(db)
    if owner is None or any(each.queues.keys() - {owner} for each in load_rounds(db)):
        return None
    return owner
