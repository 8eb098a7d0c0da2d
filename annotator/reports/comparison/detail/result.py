"""All that a comparison says beyond its four cells."""

from dataclasses import asdict, dataclass
from typing import Any, get_args

from annotator.model.traces.pairing import PairCell
from annotator.reports.comparison.detail.coordination import Coordination
from annotator.reports.comparison.detail.groups import Subgroup
from annotator.reports.comparison.detail.interventions import InterventionCounts, NoAnswers
from annotator.reports.comparison.detail.labels import Labelled


@dataclass(frozen=True, slots=True)
class Detail:
    """What the data does not allow is None or empty. With `some_solo`, a run says that it was solo."""

    interventions: InterventionCounts | None
    no_answer: dict[str, NoAnswers]
    labelled: Labelled
    by: dict[str, list[Subgroup]]
    coordination: Coordination | None
    some_solo: bool

    def as_json(self) -> dict[str, Any]:
        judged = [
            {"outcome": outcome, **{cell.replace("-", "_"): counts[cell] for cell in get_args(PairCell)}}
            for outcome, counts in self.labelled.judged.items()
        ]
        return {
            "interventions": self.interventions and self.interventions.as_json(),
            "no_answer": {arm: counts.as_json() for arm, counts in self.no_answer.items()} or None,
            "modes": [asdict(mode) for mode in self.labelled.modes] if self.labelled.pairs else None,
            "judged": judged or None,
            "by": {name: [group.as_json(verdict=True) for group in own] for name, own in self.by.items()},
            "coordination": self.coordination and self.coordination.as_json(),
        }
