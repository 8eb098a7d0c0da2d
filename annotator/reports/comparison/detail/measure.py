"""The parts of a comparison that need traces, labels or metadata."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotator.model.shape import Inline, Unlisted
from annotator.model.traces.pairing import Pairing
from annotator.reports.comparison.detail.coordination import (
    Coordination,
    measure_coordination,
    setting_reader,
)
from annotator.reports.comparison.detail.groups import FieldGroup, breakdowns
from annotator.reports.comparison.detail.interventions import (
    InterventionCounts,
    NoAnswers,
    measure_interventions,
    measure_no_answers,
)
from annotator.reports.comparison.detail.labels import Labelled, measure_labels
from annotator.store.database import Database


@dataclass(frozen=True, slots=True)
class Detail:
    """What the data does not allow is None or empty. With `some_solo`, a run says that it was solo."""

    interventions: InterventionCounts | None
    no_answer: dict[str, NoAnswers] | None
    labelled: Inline[Labelled]
    by: dict[str, list[FieldGroup]]
    coordination: Coordination | None
    some_solo: Unlisted[bool]


def measure_detail(db: Database, pairing: Pairing, *, by: Sequence[str] = ()) -> Detail:
    tasks, pairs = pairing.tasks, pairing.pairs
    with db.snapshot():
        setting = setting_reader(db)
        return Detail(
            measure_interventions(db, pairs),
            measure_no_answers(tasks),
            measure_labels(db, pairs),
            breakdowns(db, tasks, by),
            measure_coordination(db, tasks, setting),
            any(setting(run) == "solo" for pair in pairs for run in (pair.baseline, pair.treatment)),
        )
