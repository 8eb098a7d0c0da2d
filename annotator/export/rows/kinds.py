"""What a recipe's `rows` can name."""

from annotator.export.recipe import Rows
from annotator.export.rows.interventions import INTERVENTIONS
from annotator.export.rows.kind import RowKind
from annotator.export.rows.labelled_steps import SFT, STEP_CRITIC, UNPAIRED
from annotator.export.rows.outcome_critic import OUTCOME_CRITIC
from annotator.export.rows.preference import PREFERENCE
from annotator.export.rows.stepwise import STEPWISE

ROW_KINDS: dict[Rows, RowKind] = {
    "step-critic": STEP_CRITIC,
    "outcome-critic": OUTCOME_CRITIC,
    "sft": SFT,
    "preference": PREFERENCE,
    "unpaired": UNPAIRED,
    "stepwise": STEPWISE,
    "interventions": INTERVENTIONS,
}
