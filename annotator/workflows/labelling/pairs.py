"""Pairs of traces to read side by side."""

import json

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.traces.pairing import PairCell, RunPair, pair_runs
from annotator.model.traces.trace import Step, Trace
from annotator.store.database import Database
from annotator.store.taxonomies import add_taxonomy, load_catalog
from annotator.store.traces.facts import load_attempts
from annotator.store.traces.listing import find_trace
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.reading import OpenTrace
from annotator.workflows.labelling.session import Session

_HARM = "harm"


def _reading(step: Step) -> object:
    """What a step says, whatever the spacing and key order of its tool calls' arguments."""
    said: list[object] = []
    for part in step.parts:
        try:
            said.append((part.name, json.loads(part.text) if part.type == "tool_call" else part.text))
        except (ValueError, RecursionError):
            said.append((part.name, part.text))
    return step.agent, step.intervention, said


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
