"""`critic`: a critic's scores, assessed or used to order the labelling."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, tell
from annotator.cli.reporting import CsvOption, HtmlOption, LatexOption, MarkdownOption, Output
from annotator.model.errors import UsageError

commands = typer.Typer()


def _warn(message: str) -> None:
    tell(f"warning: {message}")


def _label_scored(path: Path, annotator: str, scores: Path) -> None:
    from annotator.store.database import Database
    from annotator.tui.launch import label
    from annotator.workflows.labelling.scored import start_scored_session

    with Database(path) as db:
        session = start_scored_session(db, annotator, scores, _warn)
        label(session, greeting="Traces come in the critic's order; its scores stay hidden")
    done = f"{len(session.finished):,} of {session.total:,} scored traces"
    tell(f"{done} finished by {session.annotator}, saved in {path}")


@commands.command()
def critic(
    scores: Annotated[
        Path,
        typer.Argument(
            metavar="SCORES",
            help="CSV or JSON Lines: trace, step, score (a probability of failure); optionally label, split.",
        ),
    ],
    target: Annotated[
        str | None,
        typer.Option(
            "--target",
            metavar="outcome|step",
            help="What is predicted: that the run fails (the default), or that the step is faulty.",
        ),
    ] = None,
    recovery_rate: Annotated[
        str | None,
        typer.Option("--recovery-rate", metavar="R", help="Failing runs that firing saves, as 0.2 or 20%."),
    ] = None,
    disruption_rate: Annotated[
        str | None, typer.Option("--disruption-rate", metavar="D", help="Succeeding runs that firing spoils.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option("--compare", metavar="BASELINE TREATMENT", help="Take both rates from two collections."),
    ] = None,
    label: Annotated[
        bool, typer.Option("--label", help="Open the interface on the traces, highest score first.")
    ] = False,
    json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    html: HtmlOption = None,
    db: DbOption = DEFAULT_DB,
    name: AsOption = None,
) -> None:
    """Assess a critic's scores: ranking, calibration, when it fires and what that might gain."""
    output = Output(json, csv, markdown, latex, html)
    typed = {"--recovery-rate": recovery_rate, "--disruption-rate": disruption_rate}
    given = {option: text for option, text in typed.items() if text is not None}
    if label:
        if output != Output() or given or compare or target:
            raise UsageError(
                "--label opens the interface and takes no report options; ask for each separately"
            )
        _label_scored(db, acting_as(name), scores)
        return

    from annotator.model.traces.tasks import Splitter
    from annotator.reports.comparison.what_if import read_rates
    from annotator.reports.critic import assess_critic
    from annotator.reports.critic.document import critic_document
    from annotator.store.database import Database
    from annotator.store.traces.tasks import iter_tasks

    rates = dict(zip(given, read_rates(given), strict=True))
    with Database(db) if db.exists() or compare else nullcontext() as study:
        if study is None and db != DEFAULT_DB:
            _warn(f"{db}: no such study, so the scores are read without one")
        result = assess_critic(
            scores,
            study,
            None if study is None else Splitter(iter_tasks(study)),
            target="outcome" if target is None else target,
            recovery_rate=rates.get("--recovery-rate"),
            disruption_rate=rates.get("--disruption-rate"),
            compare=compare,
        )
    # The other forms have the warnings in their text.
    if json or csv or latex:
        for warning in result.warnings:
            _warn(warning)
    output.emit(result.as_json, lambda: critic_document(result))
