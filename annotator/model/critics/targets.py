"""What a critic's score can be the probability of."""

from typing import Literal

Target = Literal["step", "root-cause", "outcome"]
TARGETS = {
    "step": "the step is faulty",
    "root-cause": "the step is the root cause",
    "outcome": "the run fails",
}
