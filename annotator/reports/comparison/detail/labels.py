"""What people's labels say about the pairs: modes that came and went, and outcomes as they judged them."""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from annotator.model.reviews.review import JudgedOutcome
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.interventions import InterventionVotes
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.pairing import PairCell, RunPair
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.store.database import Database

TIE = "no-majority"
#: How many interventions have each judged outcome, by the measured cell of their pair.
Judged = dict[str, Counter[PairCell]]


@dataclass(frozen=True, slots=True)
class ModeChange:
    """Counts of pairs. `pairs` are those where the mode is known on both sides."""

    mode: str
    name: str
    pairs: int
    recovered: int
    introduced: int
    in_both: int


@dataclass(frozen=True, slots=True)
class Labelled:
    """`pairs` are those where any failure mode is known on both sides."""

    pairs: int
    modes: list[ModeChange]
    judged: Judged


def measure_labels(db: Database, pairs: list[RunPair]) -> Labelled:
    traces = {run.trace for pair in pairs for run in (pair.baseline, pair.treatment) if run.trace}
    selection = select_reviews(db, Purpose.CONSENSUS, Scope(TraceFilter(ids=tuple(traces))))
    consensus: dict[str | None, Consensus] = {trace.facts.id: trace.consensus for trace in selection}
    catalog = selection.catalog
    changes: dict[str, Counter[tuple[bool, bool]]] = {
        mode: Counter() for mode in catalog.modes if catalog.is_fault(mode)
    }
    judged: Judged = {outcome: Counter() for outcome in (*get_args(JudgedOutcome), TIE)}
    known = 0
    for pair in pairs:
        baseline, treatment = consensus.get(pair.baseline.trace), consensus.get(pair.treatment.trace)
        if treatment:
            votes = InterventionVotes(treatment)
            for outcome, voters in map(votes.outcome, votes.steps):
                if voters:
                    judged[outcome or TIE][pair.cell] += 1
        if baseline and treatment:
            any_known = False
            for mode, counts in changes.items():
                before, after = baseline.trace(mode), treatment.trace(mode)
                if before is not None and after is not None:
                    counts[before, after] += 1
                    any_known = True
            known += any_known
    modes = [
        ModeChange(
            mode, catalog.modes[mode].name, own.total(), own[True, False], own[False, True], own[True, True]
        )
        for mode, own in changes.items()
        if own.total() > own[False, False]
    ]
    return Labelled(known, modes, {outcome: cells for outcome, cells in judged.items() if cells})
