"""Rows about interventions. What reviewers judged and what a pair of runs measured are never mixed."""

from collections.abc import Iterator
from typing import get_args

from annotator.export.rows.kind import TEXT, Column, ExportRow, ExportTrace, RowKind
from annotator.export.rows.step_labels import StepLabels
from annotator.model.errors import UsageError, arg
from annotator.model.reviews.review import JudgedOutcome, Review
from annotator.model.rules.interventions import InterventionVotes
from annotator.model.traces.pairing import PairCell, pair_runs
from annotator.queries.reruns import rerun_traces
from annotator.store.database import Database
from annotator.store.traces.facts import load_attempts
from annotator.store.traces.runs import collection_sizes


def measure_outcomes(db: Database, baseline: str, collection: str | None) -> dict[str, PairCell | None]:
    """How each trace's run compares with the baseline's. None if two pairs that share the trace differ."""
    if baseline == collection:
        raise UsageError(
            f"{arg('baseline')} and {arg('collection')} name the same collection; name the two arms"
        )
    before = load_attempts(db, baseline)
    cells: dict[str, PairCell | None] = {}
    # A proposal's reruns are no arm of an experiment: chance would pick the one to pair.
    reruns = rerun_traces(db)
    for name in collection_sizes(db) if collection is None else [collection]:
        for pair in pair_runs(before, load_attempts(db, name)).pairs if name != baseline else ():
            if (trace := pair.treatment.trace) and trace not in reruns:
                cells[trace] = pair.cell if cells.get(trace, pair.cell) == pair.cell else None
    return cells


def _build(case: ExportTrace) -> Iterator[ExportRow | str]:
    steps, votes = case.trace.steps, InterventionVotes(case.consensus)
    found: dict[int, tuple[str | None, list[Review]]] = {
        n: case.usable(votes.presence(n)) for n in votes.steps
    }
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
            mechanism, named_by = (
                (recorded.mechanism, []) if recorded else case.usable(votes.mechanism(number))
            )
            judged, judged_by = case.usable(votes.outcome(number)) if happened else (None, [])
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
    own_columns=(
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
    ),
    build=_build,
    classes={f"{how} {name}": f"{how} {name}" for how, names in _WAYS.items() for name in names},
    lacking="no trace records an intervention, and no review marks one",
    needs_reviews=False,
    needs_both_classes=False,
    can_be_sampled=False,
)
