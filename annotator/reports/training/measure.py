"""A newly trained critic's figures, and what they rest on."""

from collections.abc import Iterator
from dataclasses import dataclass

from annotator.learning.baselines import Standing
from annotator.learning.examples import Examples
from annotator.learning.modes import ModeFigures
from annotator.learning.reasons import Reliance
from annotator.learning.training import Trained
from annotator.model.critics.targets import Target
from annotator.model.shape import Inline, Unlisted
from annotator.model.text import counted
from annotator.queries.reviews import Selection
from annotator.reports.render.wording import judged_note


@dataclass(frozen=True, slots=True)
class Training:
    """Every figure is from five-fold cross-validation by task. The saved critic has learnt from all folds."""

    file: str
    target: Target
    hindsight: bool
    traces: int
    tasks: int
    steps: int
    positive_steps: int
    """The steps that are faulty, are the root cause, or are in a failing run."""
    standing: Inline[Standing]
    modes: ModeFigures | None
    """Null unless some mode has enough cases, and is not the only one."""
    relies_on: Reliance
    warnings: list[str]
    mode_names: Unlisted[dict[str, str]]


def _warnings(trained: Trained, examples: Examples, study: Selection) -> Iterator[str]:
    swayed = "from a model, or made with suggestions, pointers or others' labels on show"
    if trained.untested:
        yield (
            f"The labels of {counted(trained.untested, 'trace')} are {swayed}. The critic learnt from them,"
            " but the figures leave them out."
        )
    if trained.swayed:
        yield (
            f"The labels of {counted(trained.swayed, 'trace')} are {swayed}. Too few others are left to"
            " measure on, so the figures include them, and may flatter the critic."
        )
    if examples.unscored:
        yield (
            f"In {counted(len(examples.unscored), 'trace')} the root cause is on no agent's step. The critic"
            " cannot point there, so each counts as a miss."
        )
    if examples.target == "outcome":
        yield from judged_note(sum(bool(run.reviews) for run in examples.runs))
    elif left_out := study.left_out.in_words():
        yield f"Left out: {', '.join(left_out)}."


def measure(trained: Trained, examples: Examples, study: Selection, file: str) -> Training:
    source = trained.critic.file.trained_on
    return Training(
        file,
        examples.target,
        examples.hindsight,
        len(examples.runs),
        len({run.task for run in examples.runs}),
        source.steps,
        source.positive_steps,
        trained.standing,
        trained.modes,
        trained.reliance,
        list(_warnings(trained, examples, study)),
        {code: mode.name for code, mode in study.catalog.modes.items()},
    )
