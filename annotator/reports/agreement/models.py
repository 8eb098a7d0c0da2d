"""Each model's labels, scored against the consensus of people who had not seen them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.shape import Unlisted, derived
from annotator.model.taxonomies.catalog import Catalog
from annotator.queries.reviews import ModelWork, TraceReviews
from annotator.stats.scores import NO_UNITS, Score, Tally, cohen_kappa, ratio, score
from annotator.store.traces.facts import TraceFacts

LEVELS = ("step", "trace")
#: The most steps in each band of trace length but the last.
_BANDS = (10, 30, 100)


@dataclass(frozen=True, slots=True)
class _Unit:
    """A trace, or `weight` steps that read alike. Answers are (people's, the model's), both known.

    It is `one_sided` if people could only have marked it, as in a partial review, and never found it clean.
    """

    weight: int
    one_sided: bool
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


def _scored_trace(people: Consensus, model: Consensus, facts: TraceFacts) -> _ScoredTrace:
    """Where the model could only have said yes, its hits would count and not its misses, so neither does."""
    [own] = model.voices
    modes = {*own.judged, *own.marked, *own.on_whole_trace}
    steps = [
        _Unit(
            weight,
            not any(step in each.covered and each.judged for each in people.voices),
            {mode: pair for mode in modes if (pair := _both(people.step(mode, step), own.step(mode, step)))},
            _both(people.faulty(step), own.faulty(step)),
        )
        for step, weight in _alike_steps([*people.voices, own])
        if step in own.covered
    ]
    trace = _Unit(
        1,
        not any(each.review.whole_trace and each.judged for each in people.voices),
        {mode: pair for mode in modes if (pair := _both(people.trace(mode), own.trace(mode)))},
        _both(people.faulty_trace(), model.faulty_trace()),
    )
    units = {"step": steps, "trace": [trace] if own.review.whole_trace else []}
    return _ScoredTrace(facts.steps, facts.task, units, (people.root_cause(), own.root_cause))


def _score(answers: Iterable[tuple[Hashable, _Unit, tuple[bool, bool]]]) -> Score:
    """One-sided units would hide the model's false alarms. With no others, they still give its recall."""
    tallies: dict[bool, Tally] = {False: Counter(), True: Counter()}
    for task, unit, (truth, said) in answers:
        tallies[unit.one_sided][task, truth, said] += unit.weight
    if tallies[False] or not tallies[True]:
        return score(tallies[False])
    unknown: dict[str, Any] = dict.fromkeys(("precision", "precision_interval", "f1", "kappa"))
    return replace(score(tallies[True]), **unknown, reason="only positives are known")


class Overall(NamedTuple):
    """`micro` adds up every failure mode's counts, and `any_fault` ignores which mode was given."""

    micro: Score
    any_fault: Score
    label_sets: SetScore


@dataclass(frozen=True)
class Scores:
    """One model's figures on some traces."""

    cases: Unlisted[Sequence[_ScoredTrace]]
    catalog: Unlisted[Catalog]

    @derived
    def traces(self) -> int:
        return len(self.cases)

    @derived
    def overall(self) -> dict[str, Overall]:
        """By level: `step` or `trace`."""
        return {at: Overall(self._micro(at), self._any_fault(at), self._label_sets(at)) for at in LEVELS}

    def _units(self, level: str) -> Iterator[tuple[Hashable, _Unit]]:
        return ((case.task, unit) for case in self.cases for unit in case.units[level])

    def _by_mode(self, level: str) -> dict[str, Score]:
        answers = defaultdict(list)
        for task, unit in self._units(level):
            for mode, pair in unit.modes.items():
                answers[mode].append((task, unit, pair))
        shown = {*answers, *(mode.code for mode in self.catalog.active_modes)}
        order = dict.fromkeys([*self.catalog.modes, *sorted(shown)])
        return {mode: _score(answers[mode]) for mode in order if mode in shown}

    def _micro(self, level: str) -> Score:
        pooled = _score(
            (task, unit, pair)
            for task, unit in self._units(level)
            for mode, pair in unit.modes.items()
            if self.catalog.is_fault(mode)
        )
        # Pooled, it would reward knowing no more than which modes are common.
        return replace(pooled, kappa=None, reason=pooled.reason or "kappa is not pooled over modes")

    def _any_fault(self, level: str) -> Score:
        return _score((task, unit, unit.faulty) for task, unit in self._units(level) if unit.faulty)

    def _label_sets(self, level: str) -> SetScore:
        table: Counter[tuple[Hashable, Hashable]] = Counter()
        for _, unit in self._units(level):
            if unit.modes and not unit.one_sided:
                truth, said = (
                    frozenset(mode for mode, pair in unit.modes.items() if pair[side]) for side in (0, 1)
                )
                table[truth, said] += unit.weight
        kappa, units = cohen_kappa(table), table.total()
        same = sum(count for (one, other), count in table.items() if one == other)
        reason = "the answers do not vary" if units else NO_UNITS
        return SetScore(kappa, ratio(same, units), units, reason if kappa is None else None)

    @derived
    def root_cause(self) -> RootCauseScore:
        pairs = [case.root_causes for case in self.cases]
        gaps = [abs(truth - said) for truth, said in pairs if truth is not None and said is not None]
        return RootCauseScore(
            accuracy=ratio(gaps.count(0), len(gaps)),
            correct=gaps.count(0),
            within_one=sum(gap <= 1 for gap in gaps),
            traces=len(gaps),
            unanswered=sum(truth is not None and said is None for truth, said in pairs),
            reason=None if gaps else "no trace has a root cause from both",
        )


@dataclass(frozen=True)
class Band(Scores):
    min_steps: int
    max_steps: int | None


@dataclass(frozen=True)
class ModelAssessment(Scores):
    """A model against the consensus of the `reference` people. `step` and `trace` are by mode."""

    reference: list[str]
    partial_reviews: int
    """Its reviews and people's on the scored traces that could mark a trace but not find it clean."""
    left_out: dict[str, int]
    """Traces that are not scored: `failed`, `examples` and `no_reference`."""

    @derived
    def step(self) -> dict[str, Score]:
        return self._by_mode("step")

    @derived
    def trace(self) -> dict[str, Score]:
        return self._by_mode("trace")

    @derived
    def by_length(self) -> list[Band]:
        bands = defaultdict(list)
        for case in self.cases:
            bands[bisect_left(_BANDS, case.steps)].append(case)
        limits = list(zip([1, *(most + 1 for most in _BANDS)], [*_BANDS, None], strict=True))
        return [Band(bands[band], self.catalog, *limits[band]) for band in sorted(bands)]


def assess(work: ModelWork, reference: Mapping[str, TraceReviews], catalog: Catalog) -> ModelAssessment:
    sides = [
        (reference[trace].consensus, Consensus([review], catalog), reference[trace].facts)
        for trace, review in work.reviews.items()
        if trace in reference
    ]
    voices = [each for people, model, _ in sides for each in (*people.voices, *model.voices)]
    unscored = {"failed": len(work.failed), "examples": len(work.examples)}
    return ModelAssessment(
        [_scored_trace(*each) for each in sides],
        catalog,
        reference=sorted({each.review.annotator for people, _, _ in sides for each in people.voices}),
        partial_reviews=sum(each.only_marks_trace for each in voices),
        left_out=unscored | {"no_reference": len(work.reviews) - len(sides)},
    )
