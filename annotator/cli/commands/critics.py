"""`train` and `score`: the built-in critic."""

from collections import Counter
from os.path import realpath
from pathlib import Path
from typing import Any

from annotator.cli.options import ANNOTATORS, COLLECTION, WHERE, argument, flag, option, options_of
from annotator.cli.output import Output, print_json_line, tell
from annotator.model.errors import DataError, UsageError
from annotator.model.text import counted
from annotator.study import Study


@options_of(
    Study.train_critic,
    option("--target", "What to learn: a faulty step, the root cause, or that the run fails."),
    flag("--hindsight", "Let it see later steps: better for reading, no use live. Root causes always do."),
    COLLECTION,
    WHERE,
    ANNOTATORS,
    flag("--include-models", "Use models' labels where no person has an answer."),
)
def train(
    study: Study, output: Output, out: Path = option("--out FILE", "Where to save it.", ...), **options: Any
) -> None:
    """Train a critic on your labels, in seconds. It says whether that beats trivial baselines."""
    if realpath(out) in (realpath(path) for path in (output.html, output.charts) if path):
        raise UsageError(f"--out {out} is also where the report would go; give the critic a file of its own")
    output.emit(study.train_critic(out, **options))


@options_of(Study.score, COLLECTION, WHERE)
def score(study: Study, critic: Path = argument("FILE", "A critic from `train`."), **options: Any) -> None:
    """Print a trained critic's score for every agent step. `critic` reads these JSON Lines."""
    splits, steps = dict[str, str](), 0
    for row in study.score(critic, **options):
        print_json_line(row)
        splits[row["trace"]], steps = row["split"], steps + 1
    if not steps:
        raise DataError(f"{study.path}: no trace has a step by an agent, so there is nothing to score")
    tell(f"Scored {counted(steps, 'step')} in {counted(len(splits), 'trace')}.")
    if seen := Counter(splits.values())["train"]:
        tell(
            f"The critic learnt from the tasks of {seen:,} of them. Those scores flatter it, and have the"
            ' split "train".'
        )
