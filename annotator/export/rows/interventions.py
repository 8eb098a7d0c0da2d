"""Rows about interventions. What reviewers judged and what a pair of runs measured are never mixed."""

from collections.abc import Callable, Iterator
from typing import get_args

from annotator.export.rows.kind import PLACE, SHORTENED, TEXT, Column, ExportRow, ExportTrace, RowKind
from annotator.export.rows.step_labels import StepLabels
from annotator.model.errors import UsageError
from annotator.model.reviews.review import INTERVENTION, Intervention, JudgedOutcome, Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.traces.pairing import PairCell, pair_runs
from annotator.store.database import Database
from annotator.store.traces.runs import collection_sizes, require_collection
from annotator.store.traces.tasks import bare_runs

_ABSENT = "absent"


def measure_outcomes(db: Database, baseline: str, collection: str | None) -> dict[str, PairCell | None]:
    """How each trace's run compares with the baseline's. None if two pairs that share the trace differ."""
    require_collection(db, baseline)
    if baseline == collection:
        raise UsageError("--baseline and --collection name the same collection; name the two arms")
    before = bare_runs(db, baseline)
    cells: dict[str, PairCell | None] = {}
    for name in collection_sizes(db) if collection is None else [collection]:
        for pair in pair_runs(before, bare_runs(db, name)).pairs if name != baseline else ():
            if trace := pair.treatment.trace:
                cells[trace] = pair.cell if cells.get(trace, pair.cell) == pair.cell else None
    return cells


class Judgements:
    """The consensus on a trace's interventions. Each answer comes with the reviews that decided it."""

    def __init__(self, case: ExportTrace) -> None:
        self._consensus = Consensus(case.reviews, case.context.catalog, with_models=not case.in_test)
        self._marks = {(each.id, mark.step): mark for each in case.reviews for mark in each.interventions}
        self.steps = {step for _, step in self._marks}

    def _vote(
        self, number: int, read: Callable[[Intervention], str | None], *, silence_counts: bool = False
    ) -> tuple[str | None, list[Review]]:
        def ask(verdicts: Verdicts) -> str | None:
            review = verdicts.review
            if mark := self._marks.get((review.id, number)):
                return read(mark)
            if review.role == "adjudication":
                rulings = ((each.step, each.question) for each in review.rulings if each.settled)
                return _ABSENT if (number, INTERVENTION) in rulings else None
            return _ABSENT if silence_counts and number in verdicts.covered else None

        answer = self._consensus.decide(ask)
        if answer in (None, _ABSENT):
            return None, []
        return answer, [each.review for each in self._consensus.voters(ask)]

    def presence(self, number: int) -> tuple[str | None, list[Review]]:
        return self._vote(
            number, lambda mark: "proposed" if mark.proposed else "happened", silence_counts=True
        )

    def mechanism(self, number: int) -> tuple[str | None, list[Review]]:
        return self._vote(number, lambda mark: mark.mechanism)

    def outcome(self, number: int) -> tuple[str | None, list[Review]]:
        return self._vote(number, lambda mark: mark.outcome)


def _build(case: ExportTrace) -> Iterator[ExportRow | str]:
    steps, judgements = case.trace.steps, Judgements(case)
    found: dict[int, tuple[str | None, list[Review]]] = {n: judgements.presence(n) for n in judgements.steps}
    found |= {number: ("happened", []) for number, step in enumerate(steps) if step.intervention}
    if not found:
        yield from ["no_intervention"] * len(steps)
        return
    prompts, labels = case.prompts(), StepLabels(case)
    for number, step in enumerate(steps):
        presence, voters = found.get(number, (None, []))
        if presence is None:
            yield "intervention_not_agreed" if number in found else "no_intervention"
        elif number < case.context.filters.min_step:
            yield "before_min_step"
        elif not labels.has_wanted_mode(number):
            yield "other_modes"
        else:
            recorded, happened = step.intervention, presence == "happened"
            mechanism, named_by = (recorded.mechanism, []) if recorded else judgements.mechanism(number)
            judged, judged_by = judgements.outcome(number) if happened else (None, [])
            text, shortened = prompts.up_to(number)
            values = {
                **case.place(number),
                "text": text,
                "mechanism": mechanism,
                "origin": "recorded" if recorded else "marked" if happened else "proposed",
                "score": float(recorded.score) if recorded and recorded.score is not None else None,
                "rolled_back": recorded.rolled_back if recorded else None,
                "judged_outcome": judged,
                "measured_outcome": case.context.measured.get(case.trace.id) if happened else None,
                "shortened": shortened,
            }
            classes = [f"{how} {values[key]}" for how in _WAYS if values[key := f"{how}_outcome"]]
            yield ExportRow(values, classes, len(text), voters=[*voters, *named_by, *judged_by])


_WAYS = {"judged": get_args(JudgedOutcome), "measured": get_args(PairCell)}

INTERVENTIONS = RowKind(
    task_category="text-classification",
    columns=(
        *PLACE,
        TEXT,
        Column("mechanism", "string", "rollback, append, human or other; null if reviewers tied"),
        Column("origin", "string", "`recorded` in the trace, `marked` by reviewers, or only `proposed`"),
        Column("score", "float64", "The critic's score, if recorded"),
        Column("rolled_back", "string", "The action that was withdrawn, if recorded"),
        Column("judged_outcome", "string", "The reviewers' consensus on this intervention, or null"),
        Column(
            "measured_outcome",
            "string",
            "The whole run against the baseline's, or null. All of a run's interventions share it",
        ),
        SHORTENED,
    ),
    build=_build,
    classes={f"{how} {name}": f"{how} {name}" for how, names in _WAYS.items() for name in names},
    lacking="no trace records an intervention, and no review marks one",
    needs_reviews=False,
    needs_both_classes=False,
)
