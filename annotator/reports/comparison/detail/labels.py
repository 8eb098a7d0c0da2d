"""What people's labels say about the pairs: modes that came and went, and outcomes as they judged them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import get_args

from annotator.model.reviews.review import INTERVENTION, JudgedOutcome, Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.traces.pairing import PairCell, RunPair
from annotator.reports.prevalence.findings import voices
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog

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


def _outcome(step: int, verdicts: Verdicts) -> JudgedOutcome | None:
    happened = (each for each in verdicts.review.interventions if not each.proposed)
    return next((each.outcome for each in happened if each.step == step), None)


def _judged_outcomes(consensus: Consensus) -> Iterator[str]:
    """One for each step on which someone judged an intervention, unless an adjudicator struck it out."""
    steps = {mark.step for each in voices(consensus) for mark in each.review.interventions}
    for step in steps:
        ask = partial(_outcome, step)
        voters = consensus.voters(ask)
        ruled = any(
            decision.settled and (decision.question, decision.step) == (INTERVENTION, step)
            for each in consensus.adjudications
            for decision in each.review.rulings
        )
        if voters and not (ruled and voters[0].review.role != "adjudication"):
            yield consensus.decide(ask) or TIE


def measure_labels(db: Database, pairs: list[RunPair]) -> Labelled:
    traces = {run.trace for pair in pairs for run in (pair.baseline, pair.treatment) if run.trace}
    reviews: dict[str | None, list[Review]] = defaultdict(list)
    for review in load_reviews(db, traces=traces) if traces else ():
        reviews[review.trace].append(review)
    catalog = load_catalog(db)
    consensus = {trace: Consensus(own, catalog) for trace, own in reviews.items()}
    changes: dict[str, Counter[tuple[bool, bool]]] = {
        mode: Counter() for mode in catalog.modes if catalog.is_fault(mode)
    }
    judged: Judged = {outcome: Counter() for outcome in (*get_args(JudgedOutcome), TIE)}
    known = 0
    for pair in pairs:
        baseline, treatment = consensus.get(pair.baseline.trace), consensus.get(pair.treatment.trace)
        for outcome in _judged_outcomes(treatment) if treatment else ():
            judged[outcome][pair.cell] += 1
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
