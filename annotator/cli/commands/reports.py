"""The commands that report figures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from annotator.cli.commands.interface import label_until_quit
from annotator.cli.options import (
    ANNOTATORS,
    COLLECTION,
    DEFAULT_DB,
    WHERE,
    ActingStudy,
    argument,
    flag,
    option,
    options_of,
)
from annotator.cli.output import Output, warn
from annotator.model.errors import UsageError
from annotator.model.traces.filters import BREAKDOWNS
from annotator.study import Study

_RATES = "--failure-rate, --recovery-rate and --disruption-rate"


@options_of(
    Study.measure_agreement,
    ANNOTATORS,
    COLLECTION,
    WHERE,
    option("--round NAME", "Only this round's reviews. For a practice round, each trainee's score."),
    flag("--include-models", "Count models as raters, beside the people."),
    option("--within K", "Match marks up to K steps apart, besides 0 and 1. Implies --full.", min=0),
)
def agree(
    study: Study,
    output: Output,
    **options: Any,
) -> None:
    """Measure how far annotators agree. It also scores each model against the people."""
    agreement = study.measure_agreement(**options)
    output = replace(output, full=output.full or bool(options["within"]))
    output.emit(agreement, lambda: study.agreement_page(agreement), full=output.full)


@options_of(
    Study.measure_stats,
    COLLECTION,
    WHERE,
    ANNOTATORS,
    option("--round NAME", "Only this round's reviews."),
    option(
        f"--by <{'|'.join(BREAKDOWNS)}|KEY>",
        "Add a breakdown, which may be by any metadata key. Repeatable.",
        autocompletion=lambda: BREAKDOWNS,
    ),
    flag("--include-models", "Use models' labels where no person has an answer."),
    option("--judge NAME", "This model's rates, corrected by a random human sample."),
    flag("--assume-random", "With --judge: vouch that people's traces were drawn at random without assign."),
)
def stats(study: Study, output: Output, **options: Any) -> None:
    """Show how common each failure mode is."""
    measured = study.measure_stats(**options)
    output.emit(measured, measured.document, **({"flat": output.csv} if options["judge"] is None else {}))


@options_of(
    Study.what_if,
    option("--failure-rate P", "What-if: baseline runs that fail, as 0.89 or 89%."),
    option("--recovery-rate R", "What-if: failures that are recovered."),
    option("--disruption-rate D", "What-if: successes that are disrupted."),
)
def compare(
    study: Study,
    output: Output,
    baseline: str | None = argument("BASELINE", "The collection without the intervention.", None),
    treatments: list[str] | None = argument("TREATMENT...", "The collection with it, or several.", None),
    noise: str | None = option("--noise COLLECTION", "A second baseline, to show what flips by chance."),
    by: list[str] | None = option("--by FIELD", "Break the result down. Repeatable."),
    **rates: str | None,
) -> None:
    """Say whether an intervention helps, from runs paired by task.

    With the three rates in place of collections, say what they imply. That needs no study.
    """
    if any(rate is not None for rate in rates.values()):
        if baseline is not None or noise is not None or by:
            raise UsageError("a what-if takes the three rates alone, with no collection, --noise or --by")
        output.emit(study.what_if(**rates))
    elif baseline is None or not treatments:
        raise UsageError(f"name two collections, BASELINE and TREATMENT, or give {_RATES}")
    else:
        output.emit(study.measure_comparison(baseline, treatments, noise=noise, by=by))


def reliability(
    study: ActingStudy,
    output: Output,
    collection: str = argument("COLLECTION", "Runs that repeat their tasks."),
    label: bool = flag("--label", "Open the interface on the flaky tasks' traces."),
) -> None:
    """Show how often repeats of a task all succeed. It gives pass^k, pass@k and the flaky tasks."""
    if not label:
        output.emit(study.measure_reliability(collection))
    elif output != Output():
        raise UsageError("--label opens the interface and writes no report; ask for each separately")
    else:
        greeting = "Flaky tasks: ] and [ go through a task's runs, then the next task's"
        label_until_quit(study.flaky_session(collection), "traces of flaky tasks", greeting=greeting)


@options_of(
    Study.critic,
    option(
        "--target outcome|step|root-cause", "What is predicted. By default, what the file says, else outcome."
    ),
    option("--recovery-rate R", "Failing runs that firing saves, as 0.2 or 20%."),
    option("--disruption-rate D", "Succeeding runs that firing spoils."),
    option("--compare BASELINE TREATMENT", "Take both rates from two collections."),
)
def critic(
    study: ActingStudy,
    output: Output,
    scores: Path = argument(
        "SCORES", "CSV or JSON Lines: trace, step, score (a probability of failure); optionally label, split."
    ),
    label: bool = flag("--label", "Open the interface on the traces, highest score first."),
    **options: Any,
) -> None:
    """Assess any critic's scores. It shows how well they rank, when they fire and what that might gain."""
    if not label:
        if study.path != DEFAULT_DB and not study.path.exists() and not options["compare"]:
            warn(f"{study.path}: no such study, so the scores are read without one")
        output.emit(study.critic(scores, **options))
    elif output != Output() or any(options.values()):
        raise UsageError("--label opens the interface and takes no report options; ask for each separately")
    else:
        greeting = "Traces come in the critic's order; its scores stay hidden"
        label_until_quit(study.scored_session(scores), "scored traces", greeting=greeting)


def status(study: Study, output: Output) -> None:
    """Show each person's progress, time per trace and overlap. It gives away no labels."""
    output.emit(study.status())
