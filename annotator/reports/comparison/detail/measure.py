"""The parts of a comparison that need traces, labels or metadata."""

from collections.abc import Sequence

from annotator.model.traces.pairing import RunPair
from annotator.reports.comparison.detail.coordination import measure_coordination, setting_reader
from annotator.reports.comparison.detail.document import detail_sections
from annotator.reports.comparison.detail.groups import breakdowns
from annotator.reports.comparison.detail.interventions import measure_interventions, measure_no_answers
from annotator.reports.comparison.detail.labels import measure_labels
from annotator.reports.comparison.detail.result import Detail
from annotator.store.database import Database

__all__ = ["Detail", "detail_sections", "measure_detail"]


def measure_detail(db: Database, pairs: list[RunPair], *, by: Sequence[str] = ()) -> Detail:
    with db.snapshot():
        setting = setting_reader(db)
        return Detail(
            measure_interventions(db, pairs),
            measure_no_answers(pairs),
            measure_labels(db, pairs),
            breakdowns(db, pairs, by),
            measure_coordination(db, pairs, setting),
            any(setting(run) == "solo" for pair in pairs for run in (pair.baseline, pair.treatment)),
        )
