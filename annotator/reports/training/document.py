"""The report of `train`, in words and one table."""

import shlex

from annotator.learning.folds import FOLDS
from annotator.learning.modes import FEWEST_CASES
from annotator.model.critics.targets import TARGETS
from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.reports.critic.standing import standing_table, verdict
from annotator.reports.render.document import Block, Document, Interval, Section
from annotator.reports.render.wording import command, examples
from annotator.reports.training.measure import Training
from annotator.stats.calibration import FEWEST_TASKS

_POSITIVE = {"step": "faulty", "root-cause": "the root cause", "outcome": "in failing runs"}


def _modes(result: Training) -> str:
    if result.target == "outcome":
        return ""
    if (found := result.modes) is None:
        return (
            f"It names no modes. That takes a mode with {FEWEST_CASES} steps from {FEWEST_TASKS} tasks, and"
            " another to tell it from."
        )
    figures = (
        f"right on {found.accuracy:.0%} of {counted(found.steps, 'faulty step')}"
        f" ({Interval(found.interval, digits=0, percent=True)}), against {found.commonest:.0%} for always"
        " naming the commonest"
    )
    if not found.kept:
        return f"It names no modes, as its guess was {figures}."
    names = examples((mode_title(code, result.mode_names) for code in found.modes), 5)
    return f"It also names the likely mode, among {names}. That is {figures}."


def document(result: Training) -> Document:
    relies_on, sees = result.relies_on, "the whole run" if result.hindsight else "no later step"
    positive = f"{result.positive_steps:,} {_POSITIVE[result.target]}"
    answer: list[Block] = [
        f"The critic scores whether {TARGETS[result.target]}, and sees {sees}. {verdict(result.standing)}",
        f"It learnt from {counted(result.steps, 'step')} ({positive})"
        f" in {counted(result.traces, 'trace')} of {counted(result.tasks, 'task')}, and was tested on tasks"
        f" that it had not seen ({min(FOLDS, result.tasks)}-fold cross-validation).",
        standing_table(result.standing, result.target),
        *result.warnings,
    ]
    reliance = [
        f"Signals: {'; '.join(relies_on.signals)}." if relies_on.signals else "",
        f"Words: {', '.join(relies_on.words)}." if relies_on.words else "",
    ]
    file = shlex.quote(result.file)
    following = [
        f"Saved as {file}. To score a study, or to label with its pointers:",
        command("score", result.file, collection=None) + " > scores.jsonl",
        command("label", "--critic", result.file, collection=None),
    ]
    heading = "What raises its score" + ("" if result.standing.beats_baseline else ", perhaps by chance")
    sections = [Section([*answer, _modes(result)]), Section(reliance, heading), Section(following, "Next")]
    return Document("Trained critic", sections, brief=[*answer, *following])
