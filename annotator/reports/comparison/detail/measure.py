"""The parts of a comparison that need traces, labels or metadata."""

from collections.abc import Sequence

from annotator.model.traces.pairing import Pairing
from annotator.reports.comparison.detail.coordination import measure_coordination, setting_reader
from annotator.reports.comparison.detail.groups import breakdowns
from annotator.reports.comparison.detail.interventions import measure_interventions, measure_no_answers
from annotator.reports.comparison.detail.labels import measure_labels
from annotator.reports.comparison.detail.result import Detail
from annotator.store.database import Database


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
