"""The `stats` command."""

from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, tell
from annotator.cli.reporting import CsvOption, HtmlOption, LatexOption, MarkdownOption, Output
from annotator.model.errors import UsageError

commands = typer.Typer()

_BREAKDOWNS = ("system", "model", "agent", "collection", "outcome")


@commands.command()
def stats(
    by: Annotated[
        list[str] | None,
        typer.Option(
            "--by",
            metavar=f"<{'|'.join(_BREAKDOWNS)}>",
            autocompletion=lambda: _BREAKDOWNS,
            help="Break the figures down. Repeat it for several.",
        ),
    ] = None,
    collection: Annotated[
        str | None, typer.Option("--collection", metavar="NAME", help="Only this collection's traces.")
    ] = None,
    annotators: Annotated[
        list[str] | None,
        typer.Option(
            "--annotator", metavar="NAME", help="Only this annotator's labels. Repeat it for several."
        ),
    ] = None,
    include_models: Annotated[
        bool, typer.Option("--include-models", help="Use models' labels where no person has an answer.")
    ] = False,
    judge: Annotated[
        str | None,
        typer.Option(
            "--judge", metavar="NAME", help="This model's rates, corrected by a random human sample."
        ),
    ] = None,
    assume_random: Annotated[
        bool,
        typer.Option(
            "--assume-random",
            help="With --judge: vouch that people's traces were drawn at random without assign.",
        ),
    ] = False,
    as_json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    html: HtmlOption = None,
    db_path: DbOption = DEFAULT_DB,
) -> None:
    """Show how common each failure mode is, where it occurs, and with which others."""
    from annotator.reports.prevalence import measure_prevalence, prevalence_document
    from annotator.store.database import Database

    output = Output(as_json, csv, markdown, latex, html)
    for key in by or ():
        if key not in _BREAKDOWNS:
            raise UsageError(f"--by is one of {', '.join(_BREAKDOWNS)}, not {key!r}")
    if judge is None and assume_random:
        raise UsageError("--assume-random goes with --judge NAME")
    if judge is not None and (by or include_models):
        raise UsageError(f"--judge does not go with {'--by' if by else '--include-models'}")

    def warn(warnings: list[str]) -> None:
        for warning in warnings if as_json or csv or latex else ():
            tell(f"warning: {warning}")

    if judge is not None:
        from annotator.reports.corrected.document import judge_document
        from annotator.reports.corrected.measure import measure_judge_prevalence

        with Database(db_path) as db:
            corrected = measure_judge_prevalence(
                db, judge, collection=collection, annotators=annotators, assume_random=assume_random
            )
        warn(corrected.warnings)
        output.emit(corrected.as_json, lambda: judge_document(corrected))
        return
    with Database(db_path) as db:
        result = measure_prevalence(
            db, collection=collection, annotators=annotators, include_models=include_models
        )
    warn(result.warnings)
    output.emit(result.as_json, lambda: prevalence_document(result, by or []))
