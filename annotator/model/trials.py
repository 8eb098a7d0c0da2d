"""What a pilot records of each run that it makes. It is kept in the run's metadata."""

from dataclasses import dataclass

from annotator.model.errors import DataError
from annotator.model.traces.trace import Run
from annotator.model.validation import shaped

TRIAL = "trial"


@dataclass(frozen=True, slots=True)
class TrialFacts:
    """`row` is a hash of the task's row, and `calls` are those that the model answered.

    `replayed` is None without replay. `diverged` says that replay ended before anything had fired. `tokens`
    are those that were paid for, as far as the model server counted them.
    """

    status: str
    exit_code: int
    errors: str
    row: str
    calls: int
    replayed: int | None
    diverged: bool
    interventions: int
    critic_errors: list[str]
    tokens: int
    uncounted_calls: int


def trial_facts(run: Run) -> TrialFacts | None:
    try:
        return shaped(TrialFacts, run.metadata.get(TRIAL), "a pilot's run")
    except DataError:
        return None


def arms_of(pilot: str) -> tuple[str, str]:
    """The collections without the critic and with it."""
    return f"{pilot}-baseline", f"{pilot}-critic"


def rerun_arms_of(pilot: str) -> tuple[str, str]:
    """The collections that test proposals: without the note and with it."""
    return f"{pilot}-rerun", f"{pilot}-proposed"
