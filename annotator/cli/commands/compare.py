"""The `compare` command."""

from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, tell
from annotator.cli.reporting import CsvOption, HtmlOption, LatexOption, MarkdownOption, Output
from annotator.model.errors import UsageError

commands = typer.Typer()


def _what_if(rates: dict[str, str | None], output: Output) -> None:
    from annotator.reports.comparison.what_if import WhatIf, read_rates

    given = {option: text for option, text in rates.items() if text is not None}
    if missing := [option for option in rates if option not in given]:
        raise UsageError(f"a what-if needs all three rates; add {' and '.join(missing)}")
    result = WhatIf(*read_rates(given))
    output.emit(result.as_json, result.document)


@commands.command()
def compare(
    baseline: Annotated[
        str | None, typer.Argument(metavar="BASELINE", help="The collection without the intervention.")
    ] = None,
    treatments: Annotated[
        list[str] | None, typer.Argument(metavar="TREATMENT...", help="The collection with it, or several.")
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(
            "--noise", metavar="COLLECTION", help="A second baseline, to show what flips by chance."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="FIELD", help="Break the result down. Repeat it for several."),
    ] = None,
    failure_rate: Annotated[
        str | None,
        typer.Option("--failure-rate", metavar="P", help="What-if: baseline runs that fail, as 0.89 or 89%."),
    ] = None,
    recovery_rate: Annotated[
        str | None, typer.Option("--recovery-rate", metavar="R", help="What-if: failures that are recovered.")
    ] = None,
    disruption_rate: Annotated[
        str | None,
        typer.Option("--disruption-rate", metavar="D", help="What-if: successes that are disrupted."),
    ] = None,
    as_json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    html: HtmlOption = None,
    db_path: DbOption = DEFAULT_DB,
) -> None:
    """Say whether an intervention helps, from runs paired by task.

    With the three rates in place of collections, say what they imply. That needs no study.
    """
    output = Output(as_json, csv, markdown, latex, html)
    rates = {
        "--failure-rate": failure_rate,
        "--recovery-rate": recovery_rate,
        "--disruption-rate": disruption_rate,
    }
    if any(text is not None for text in rates.values()):
        if baseline is not None or noise is not None or by:
            raise UsageError("a what-if takes the three rates alone, with no collection, --noise or --by")
        _what_if(rates, output)
        return
    if baseline is None or not treatments:
        raise UsageError(f"name two collections, BASELINE and TREATMENT, or give {', '.join(rates)}")

    from annotator.reports.comparison.document import comparison_document
    from annotator.reports.comparison.measure import compare_collections
    from annotator.reports.comparison.result import comparisons_json
    from annotator.store.database import Database

    with Database(db_path) as db:
        results = compare_collections(db, baseline, treatments, noise=noise, by=by or ())
    for result in results:
        if count := sum(map(len, result.pairing.left_out.values())):
            tell(f"warning: {result.treatment} against {baseline}: runs left out: {count:,}")
    output.emit(lambda: comparisons_json(results), lambda: comparison_document(results))
