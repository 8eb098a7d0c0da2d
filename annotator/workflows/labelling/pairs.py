"""Pairs of traces to read side by side."""

from typing import NamedTuple

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.traces.actions import Alignment, align, content_of
from annotator.model.traces.pairing import Attempts, PairCell, RunPair, pair_runs
from annotator.model.traces.trace import Run, Step, Trace
from annotator.store.database import Database
from annotator.store.taxonomies import add_taxonomy, load_catalog
from annotator.store.traces.facts import load_attempts
from annotator.store.traces.listing import find_trace
from annotator.store.traces.paging import page_trace
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.reading import OpenTrace
from annotator.workflows.labelling.session import Session

_HARM = "harm"
#: A trace's own run, another, and how they line up.
Closest = tuple[Run, Run, Alignment]


def _reading(step: Step) -> object:
    return step.agent, step.intervention, [(part.name, content_of(part)) for part in step.parts]


def common_prefix(first: Trace, second: Trace) -> int:
    """How many opening steps read the same. A recorded intervention on only one side is a difference."""
    for number, (one, other) in enumerate(zip(first.steps, second.steps, strict=False)):
        if _reading(one) != _reading(other):
            return number
    return min(len(first.steps), len(second.steps))


def open_pair(session: Session, pair: RunPair) -> list[OpenTrace]:
    """The baseline's trace and the treatment's."""
    return [session.open(find_trace(session.db, run.trace or "")) for run in (pair.baseline, pair.treatment)]


def readable_pairs(
    db: Database, baseline: str, treatment: str, only: PairCell | None = None
) -> list[RunPair]:
    """The pairs that have two different traces."""
    pairs = pair_runs(load_attempts(db, baseline), load_attempts(db, treatment)).pairs
    wanted = [pair for pair in pairs if only in (None, pair.cell)]
    traced = [pair for pair in wanted if pair.baseline.trace and pair.treatment.trace]
    readable = [pair for pair in traced if pair.baseline.trace != pair.treatment.trace]
    for found, lack in (
        (pairs, "no runs pair up; `annotator compare` says why"),
        (wanted, f"no pair is {only}"),
        (traced, "these runs have outcomes but no traces"),
        (readable, "both runs of every pair are the same trace"),
    ):
        if not found:
            raise DataError(f"{baseline} and {treatment}: {lack}")
    return readable


def pair_session(db: Database, annotator: str, pairs: list[RunPair], title: str) -> Session:
    """A session on the pairs' traces, in which the harm patterns are in force as well."""
    if _HARM not in load_catalog(db).latest:
        add_taxonomy(db, bundled_taxonomy(_HARM))
    ids = [run.trace for pair in pairs for run in (pair.treatment, pair.baseline) if run.trace]
    session = Session(db, annotator, ListQueue(db, ids, title=title, selection="paired"))
    catalog = session.catalog
    names = dict.fromkeys([*(taxonomy.name for taxonomy in catalog.active), _HARM])
    session.catalog = Catalog(catalog.by_key.values(), names, catalog.fast_keys.of_group)
    return session


class Contrast(NamedTuple):
    """A passing run and a failed one, in that order. `side` is the one that was asked about."""

    both: list[OpenTrace]
    runs: list[Run]
    alignment: Alignment
    side: int


def _readable_opposites(attempts: Attempts, run: Run) -> list[Run]:
    return [each for each in attempts.opposites(run) if each.trace not in (None, run.trace)]


def _candidates(attempts: Attempts, trace: str) -> list[tuple[Run, Run]]:
    """A trace's run, with each run to compare it with: those of its own collection, if there are any."""
    own = [run for run in attempts.of_trace.get(trace, []) if run.success is not None]
    if not own:
        raise DataError("Nothing to compare: no outcome was measured for this run")
    if found := [(run, other) for run in own for other in _readable_opposites(attempts, run)]:
        return [pair for pair in found if pair[0].collection == pair[1].collection] or found
    kind = "failed" if own[0].success else "passing"
    if any(map(attempts.opposites, own)):
        raise DataError(f"Nothing to compare: no {kind} run of this task has a trace of its own")
    raise DataError(f"Nothing to compare: this task has no {kind} run")


def closest_run(db: Database, attempts: Attempts, trace: str) -> Closest:
    """The most alike run that ended the other way."""
    mine = page_trace(db, find_trace(db, trace))

    def aligned(pair: tuple[Run, Run]) -> Closest:
        other = page_trace(db, find_trace(db, pair[1].trace or ""))
        return *pair, align(mine, other) if pair[0].success else align(other, mine)

    choices = map(aligned, _candidates(attempts, trace))
    return max(choices, key=lambda choice: (choice[2].shared, len(choice[2].matches)))


def open_contrast(session: Session, opened: OpenTrace, closest: Closest | None = None) -> Contrast:
    """An open trace beside its closest run, both at their first difference."""
    own, other, alignment = closest or closest_run(session.db, session.attempts, opened.trace.id)
    partner = session.open(find_trace(session.db, other.trace or ""), browsed=True)
    order = 1 if own.success else -1
    both = [opened, partner][::order]
    for each, step in zip(both, next(iter(alignment.forks), (0, 0)), strict=True):
        each.step = step
    return Contrast(both, [own, other][::order], alignment, int(not own.success))


def failures_session(db: Database, annotator: str, collection: str) -> Session:
    """A session on the collection's failed runs whose task also has a passing run there."""
    attempts = Attempts(runs := load_attempts(db, collection))
    ids = [
        run.trace for run in runs if run.trace and run.success is False and _readable_opposites(attempts, run)
    ]
    if not ids:
        raise DataError(
            f"no task in {collection!r} has traces of both a failed and a passing run;"
            " to compare two collections, name both"
        )
    session = Session(db, annotator, ListQueue(db, ids, title=f"failures in {collection}", selection="flaky"))
    session.attempts = attempts
    return session
