"""What is found about a critic."""

from dataclasses import dataclass

from annotator.learning.baselines import Standing
from annotator.model.shape import Inline, Unlisted
from annotator.stats.calibration import Calibration
from annotator.stats.triggering import Trigger

#: The name of the one split when nothing says how rows are split.
ALL = "all"
#: The held-out splits as one, when the test split alone has too few tasks.
POOLED = "validation+test"
USUAL_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Figures:
    """One split's labelled rows. `reason` says why AUROC or its interval is undefined."""

    rows: int
    failures: int
    tasks: int
    enough_tasks: bool
    """Whether enough tasks have each label for an interval. If not, do not quote the figures."""
    auroc: float | None
    interval: tuple[float, float] | None
    reason: str | None
    calibration: Inline[Calibration]


@dataclass(frozen=True, slots=True)
class Temperature:
    """`after` is the calibration of the test split, rescaled."""

    value: float | None
    reason: str | None
    after: Calibration | None = None


@dataclass(frozen=True, slots=True)
class Benefit:
    """`best` has its figures from the assessed runs, wherever it was chosen. Null is "never fire"."""

    recovery_rate: float
    disruption_rate: float
    chosen_on: str
    best: Trigger | None
    always: Trigger
    """Intervening in every run, from step 0 or from the minimum step of `best`, whichever gains more."""
    beats_always: bool
    """Whether `best` is estimated to gain more than both `always` and never firing."""
    assumptions: list[str]
    rates_origin: Unlisted[str]


@dataclass(frozen=True, slots=True)
class CriticAssessment:
    """The figures at this level are those of the split that it is `assessed_on`."""

    target: str
    hindsight: bool
    labels_from: str
    """`file` or `study`."""
    rows: int
    unknown: int
    """Rows with no label."""
    contradictions: int | None
    """Labels in the file that the study contradicts. Null unless there are both."""
    assessed_on: str
    """A key of `splits`. It is `validation+test` if only the two together have enough tasks."""
    enough_tasks: bool
    standing: Inline[Standing]
    reason: str | None
    brier: float
    ece: float
    splits: dict[str, Figures]
    temperature: Temperature
    runs: dict[str, int]
    """The assessed runs: `failing`, `succeeding` and `unknown`."""
    judged_outcomes: int
    """The scored runs whose outcome annotators judged, as nothing measured it."""
    sweep: list[Trigger]
    effect: Benefit | None
    warnings: list[str]
