"""Each model's labels, scored against the consensus of people who had not seen them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

from annotator.model.reviews.review import ROOT_CAUSE
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog
from annotator.reports.reference import ModelWork
from annotator.stats.scores import NO_UNITS, Score, Tally, cohen_kappa, ratio, score
from annotator.store.traces.outlines import Outline

LEVELS = ("step", "trace")
#: The most steps in each band of trace length but the last.
_BANDS = (10, 30, 100)


@dataclass(frozen=True, slots=True)
class _Unit:
    """A trace, or `weight` steps that read alike. Answers are (people's, the model's), both known."""

    weight: int
    modes: dict[str, tuple[bool, bool]]
    faulty: tuple[bool, bool] | None


@dataclass(frozen=True, slots=True)
class _ScoredTrace:
    steps: int
    task: Hashable
    units: dict[str, list[_Unit]]
    root_causes: tuple[int | None, int | None]


@dataclass(frozen=True, slots=True)
class SetScore:
    """Agreement on a unit's exact set of modes, each distinct set being one category."""

    kappa: float | None
    percent_agreement: float | None
    units: int
    reason: str | None


@dataclass(frozen=True, slots=True)
class RootCauseScore:
    """Over `traces` where both name a step. In `unanswered` more, only people do."""

    accuracy: float | None
    correct: int
    within_one: int
    traces: int
    unanswered: int
    reason: str | None


def _both(truth: bool | None, said: bool | None) -> tuple[bool, bool] | None:
    return None if truth is None or said is None else (truth, said)


def _alike_steps(voices: list[Verdicts]) -> Iterator[tuple[int, int]]:
    """(step, how many it stands for). Unmarked steps that the same reviews cover need asking only once."""
    marked = {
        step for each in voices for steps in (each.faulty_steps, *each.marked.values()) for step in steps
    }
    yield from ((step, 1) for step in marked)
    alike = defaultdict(list)
    for step in set().union(*(each.covered for each in voices)) - marked:
        alike[tuple(step in each.covered for each in voices)].append(step)
    yield from ((steps[0], len(steps)) for steps in alike.values())


def _faulty_trace(consensus: Consensus, catalog: Catalog, verdicts: Verdicts) -> bool | None:
    """Whether a review finds any fault in the trace that an adjudicator has not overruled."""
    rulings, review = consensus.adjudications, verdicts.review
    for mode in filter(catalog.is_fault, (*verdicts.marked, *verdicts.on_whole_trace)):
        if consensus.trace_verdict(mode, verdicts) and all(each.trace(mode) is not False for each in rulings):
            return True
    if review.root_cause and (verdicts in rulings or not any(each.has_ruled(ROOT_CAUSE) for each in rulings)):
        return True
    doubts = set(review.unsure) - catalog.added_since(review.taxonomies)
    clears = any(map(catalog.is_fault, verdicts.judged)) and not any(map(catalog.is_fault, doubts))
    return False if clears and review.whole_trace else None


def _case(people: Consensus, model: Verdicts, outline: Outline, catalog: Catalog) -> _ScoredTrace:
    modes = {*model.judged, *model.marked, *model.on_whole_trace}
    steps = [
        _Unit(
            weight,
            {
                mode: pair
                for mode in modes
                if (pair := _both(people.step(mode, step), model.step(mode, step)))
            },
            _both(people.faulty(step), model.faulty(step)),
        )
        for step, weight in _alike_steps([*people.adjudications, *people.people, model])
    ]
    trace = _Unit(
        1,
        {mode: pair for mode in modes if (pair := _both(people.trace(mode), model.trace(mode)))},
        _both(
            people.decide(partial(_faulty_trace, people, catalog)),
            _faulty_trace(Consensus([], catalog), catalog, model),
        ),
    )
    cause = model.review.root_cause
    return _ScoredTrace(
        outline.steps,
        outline.task_id or (model.review.trace,),
        {"step": steps, "trace": [trace]},
        (people.root_cause(), cause.step if cause else None),
    )


class Scores:
    """One model's figures on some traces. Those that differ by level are keyed by it."""

    def __init__(self, cases: Sequence[_ScoredTrace], catalog: Catalog) -> None:
        self._cases = cases
        self._catalog = catalog
        self.traces = len(cases)

    def _units(self, level: str) -> Iterator[tuple[Hashable, _Unit]]:
        return ((case.task, unit) for case in self._cases for unit in case.units[level])

    def by_mode(self, level: str) -> dict[str, Score]:
        tallies: dict[str, Tally] = defaultdict(Counter)
        for task, unit in self._units(level):
            for mode, (truth, said) in unit.modes.items():
                tallies[mode][task, truth, said] += unit.weight
        shown = {*tallies, *(mode.code for mode in self._catalog.active_modes)}
        order = dict.fromkeys([*self._catalog.modes, *sorted(shown)])
        return {mode: score(tallies[mode]) for mode in order if mode in shown}

    def micro(self, level: str) -> Score:
        """Every failure mode's counts, added up."""
        tally: Tally = Counter()
        for task, unit in self._units(level):
            for mode, (truth, said) in unit.modes.items():
                if self._catalog.is_fault(mode):
                    tally[task, truth, said] += unit.weight
        pooled = score(tally)
        # Pooled, it would reward knowing no more than which modes are common.
        return replace(pooled, kappa=None, reason=pooled.reason or "kappa is not pooled over modes")

    def any_fault(self, level: str) -> Score:
        tally: Tally = Counter()
        for task, unit in self._units(level):
            if unit.faulty:
                tally[task, *unit.faulty] += unit.weight
        return score(tally)

    def label_sets(self, level: str) -> SetScore:
        table: Counter[tuple[Hashable, Hashable]] = Counter()
        for _, unit in self._units(level):
            if unit.modes:
                truth, said = (
                    frozenset(mode for mode, pair in unit.modes.items() if pair[side]) for side in (0, 1)
                )
                table[truth, said] += unit.weight
        kappa, units = cohen_kappa(table), table.total()
        same = sum(count for (one, other), count in table.items() if one == other)
        reason = "the answers do not vary" if units else NO_UNITS
        return SetScore(kappa, ratio(same, units), units, reason if kappa is None else None)

    @cached_property
    def root_cause(self) -> RootCauseScore:
        pairs = [case.root_causes for case in self._cases]
        gaps = [abs(truth - said) for truth, said in pairs if truth is not None and said is not None]
        return RootCauseScore(
            accuracy=ratio(gaps.count(0), len(gaps)),
            correct=gaps.count(0),
            within_one=sum(gap <= 1 for gap in gaps),
            traces=len(gaps),
            unanswered=sum(truth is not None and said is None for truth, said in pairs),
            reason=None if gaps else "no trace has a root cause from both",
        )

    def by_length(self) -> dict[tuple[int, int | None], "Scores"]:
        """By the fewest and the most steps of each band that has a trace."""
        bands = defaultdict(list)
        for case in self._cases:
            bands[bisect_left(_BANDS, case.steps)].append(case)
        limits = list(zip([1, *(most + 1 for most in _BANDS)], [*_BANDS, None], strict=True))
        return {limits[band]: Scores(bands[band], self._catalog) for band in sorted(bands)}

    def summary_json(self) -> dict[str, Any]:
        figures: dict[str, Callable[[str], Score | SetScore]] = {
            "micro": self.micro,
            "any_fault": self.any_fault,
            "label_sets": self.label_sets,
        }
        return {
            "traces": self.traces,
            "overall": {
                level: {name: asdict(figure(level)) for name, figure in figures.items()} for level in LEVELS
            },
            "root_cause": asdict(self.root_cause),
        }


@dataclass(frozen=True, slots=True)
class ModelAssessment:
    """A model's scores, and the traces that are not in them, each counted under one cause."""

    scores: Scores
    people: list[str]
    failed: int
    examples: int
    no_reference: int
    #: Its reviews and people's that are in the scores, and could mark a trace but not find it clean.
    partial_reviews: int

    def as_json(self) -> dict[str, Any]:
        scores = self.scores
        return {
            **{
                level: {mode: asdict(each) for mode, each in scores.by_mode(level).items()}
                for level in LEVELS
            },
            **scores.summary_json(),
            "by_length": [
                {"min_steps": fewest, "max_steps": most, **band.summary_json()}
                for (fewest, most), band in scores.by_length().items()
            ],
            "reference": self.people,
            "partial_reviews": self.partial_reviews,
            "left_out": {"failed": self.failed, "examples": self.examples, "no_reference": self.no_reference},
        }


def assess(
    work: ModelWork, reference: Mapping[str, Consensus], outlines: Mapping[str, Outline], catalog: Catalog
) -> ModelAssessment:
    shared = [trace for trace in work.reviews if trace in reference]
    said = {trace: Verdicts(work.reviews[trace], catalog) for trace in shared}
    cases = [_case(reference[trace], said[trace], outlines[trace], catalog) for trace in shared]
    voices = [
        each for trace in shared for each in (*reference[trace].people, *reference[trace].adjudications)
    ]
    return ModelAssessment(
        Scores(cases, catalog),
        people=sorted({each.review.annotator for each in voices}),
        failed=len(work.failed),
        examples=len(work.examples),
        no_reference=len(work.reviews) - len(shared),
        partial_reviews=sum(each.only_marks_trace for each in (*voices, *said.values())),
    )
