"""Which traces someone is given when they sit down to label."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.pairing import group_attempts
from annotator.queries.reruns import without_reruns
from annotator.queries.rounds import owner_of
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.rounds import load_rounds, own_statuses, practice_rounds
from annotator.store.traces.facts import load_attempts
from annotator.store.traces.listing import iter_traces, trace_ids
from annotator.store.traces.runs import require_collection
from annotator.workflows.labelling.queues import ListQueue, Queue, queue_for
from annotator.workflows.labelling.session import Session


def _entitled(db: Database, annotator: str) -> str:
    """Their present name, unless this is someone else's handout."""
    annotator = current_name(db, annotator)
    if (owner := owner_of(db)) not in (None, annotator):
        raise UsageError(
            f"{db.path} holds the work of {owner}, and you are {annotator}; add {arg('annotator')} {owner}"
        )
    return annotator


def _queue(db: Database, annotator: str, collections: Sequence[str], round: str | None) -> Queue:
    for name in collections:
        require_collection(db, name)
    assigned = queue_for(db, annotator, round)
    if assigned is None and round is not None:
        raise UsageError(f"{annotator} has no traces in round {round!r}; `annotator status` lists the rounds")
    if not collections and assigned is not None:
        return assigned
    if not collections:
        wanted = without_reruns(db, TraceFilter())
        return Queue(db, wanted, title="all but reruns" * bool(wanted.excluded))
    title = ", ".join(collections)
    if assigned is None and len(collections) == 1:
        return Queue(db, TraceFilter(collection=title), title=title)
    wanted = TraceFilter() if assigned is None else assigned.wanted
    ids = [each.id for name in collections for each in iter_traces(db, replace(wanted, collection=name))]
    if assigned is not None and ids:
        return assigned.part(ids, title=title, selection=assigned.selection)
    if assigned is not None:
        ids = [each.id for name in collections for each in iter_traces(db, TraceFilter(collection=name))]
    return ListQueue(db, ids, title=title, selection="order")


def _past_practice(queue: Queue, annotator: str) -> Queue:
    """Without the traces whose answers they were shown. If that is all of them, the practice itself."""
    practice = practice_rounds(queue.db)
    statuses = own_statuses(queue.db, annotator) if practice else {}
    seen = {trace: round for round, trace in statuses if round in practice}
    if not (spoilt := seen.keys() - {trace for round, trace in statuses if round not in practice}):
        return queue
    if ids := [each.id for each in iter_traces(queue.db, queue.wanted) if each.id not in spoilt]:
        return queue.part(ids, title=queue.title or "all but your practice", selection=queue.selection)
    return queue_for(queue.db, annotator, seen[min(spoilt)]) or queue


def _meeting(queue: Queue, where: Sequence[str]) -> Queue:
    """An assigned trace was still drawn at random. Any other is recorded as chosen by the filter."""
    # The importers, which read a condition, are slow to load.
    from annotator.queries.where import narrowed

    meeting = narrowed(queue.db, TraceFilter(), where, blind=True).ids or ()
    within = tuple(trace_ids(queue.db, queue.wanted).intersection(meeting))
    if not (ids := [each.id for each in iter_traces(queue.db, TraceFilter(ids=within))]):
        raise DataError(f"none of your traces in {queue.title} meets {arg('where')} {' and '.join(where)}")
    named = [queue.title] if queue.title and queue.round is None else []
    return queue.part(ids, title=", ".join([*named, *where]), selection="filtered")


def start_session(
    db: Database,
    annotator: str,
    *,
    collections: Sequence[str] = (),
    where: Sequence[str] = (),
    round: str | None = None,
) -> Session:
    """On the annotator's assignment, or else on every trace; either way within `collections` and `where`."""
    annotator = _entitled(db, annotator)
    queue = _queue(db, annotator, collections, round)
    if queue.round is None:
        queue = _past_practice(queue, annotator)
    return Session(db, annotator, _meeting(queue, where) if where else queue)


def _listed(db: Database, annotator: str, traces: list[str], title: str, selection: str) -> Session:
    return Session(db, _entitled(db, annotator), ListQueue(db, traces, title=title, selection=selection))


def unassigned_warning(session: Session) -> str:
    """A mistyped name would otherwise leave its round without a word."""
    if session.home.round is not None:
        return ""
    names = sorted({name for each in load_rounds(session.db) if not each.practice for name in each.queues})
    if not names or session.annotator in names:
        return ""
    return (
        f"{session.annotator} has no assignment, so this is outside any round. Assigned: {', '.join(names)}"
    )


def start_flaky_session(db: Database, annotator: str, collection: str) -> Session:
    """On the traces of the flaky tasks, with a task's runs together."""
    tasks, _ = group_attempts(load_attempts(db, collection))
    flaky = [task for task in tasks if task.flaky]
    if not flaky:
        raise DataError(f"no task in {collection!r} has both a success and a failure, so none is flaky")
    traces = [trace for task in flaky for trace in task.traces]
    if not traces:
        raise DataError(f"the flaky tasks in {collection!r} have outcomes but no traces to label")
    return _listed(db, annotator, traces, title=f"flaky in {collection}", selection="flaky")


def start_scored_session(db: Database, annotator: str, path: Path, warn: Callable[[str], None]) -> Session:
    """On what a critic suspects most. Only the order reaches the session, so no score reaches the screen."""
    # The importers are slow to load.
    from annotator.queries.scores import load_scores

    rows = sorted(load_scores(db, path, warn).rows, key=lambda row: (-row.score, row.trace))
    return _listed(db, annotator, [row.trace for row in rows], title="scored traces", selection="scores")
