"""What people's labels say about the pairs: modes that came and went, and outcomes as they judged them."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, get_args

from annotator.model.reviews.review import JudgedOutcome
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.interventions import InterventionVotes
from annotator.model.shape import Inline, Unlisted
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.pairing import RunPair
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.stats.paired import Cells
from annotator.store.database import Database

TIE = "no-majority"


@dataclass(frozen=True, slots=True)
class ModeChange:
    """Counts of pairs. `pairs` are those where the mode is known on both sides."""

    mode: str
    name: str
    pairs: int
    recovered: int
    introduced: int
    in_both: int


class Judged(NamedTuple):
    """The interventions with one judged outcome, by the measured cell of their pair."""

    outcome: str
    cells: Inline[Cells]


@dataclass(frozen=True, slots=True)
class Labelled:
    modes: list[ModeChange] | None
    judged: list[Judged] | None
    """People's verdicts on interventions, against what was measured."""
    #: The pairs where any failure mode is known on both sides.
    pairs: Unlisted[int]


def measure_labels(db: Database, pairs: list[RunPair]) -> Labelled:
    traces = {run.trace for pair in pairs for run in (pair.baseline, pair.treatment) if run.trace}
    selection = select_reviews(db, Purpose.CONSENSUS, Scope(TraceFilter(ids=tuple(traces))))
    consensus: dict[str | None, Consensus] = {trace.facts.id: trace.consensus for trace in selection}
    catalog = selection.catalog
    changes: dict[str, Counter[tuple[bool, bool]]] = {
        mode: Counter() for mode in catalog.modes if catalog.is_fault(mode)
    }
    judged: dict[str, list[RunPair]] = {outcome: [] for outcome in (*get_args(JudgedOutcome), TIE)}
    known = 0
    for pair in pairs:
        baseline, treatment = consensus.get(pair.baseline.trace), consensus.get(pair.treatment.trace)
        if treatment:
            votes = InterventionVotes(treatment)
            for outcome, voters in map(votes.outcome, votes.steps):
                if voters:
                    judged[outcome or TIE].append(pair)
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
    outcomes = [Judged(outcome, Cells.of(own)) for outcome, own in judged.items() if own]
    return Labelled(modes if known else None, outcomes or None, known)
