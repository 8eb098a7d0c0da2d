"""The `agree` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, tell
from annotator.cli.reporting import CsvOption, HtmlOption, LatexOption, MarkdownOption, Output

if TYPE_CHECKING:
    from annotator.reports.render.document import Document

commands = typer.Typer()


@commands.command()
def agree(
    annotators: Annotated[
        list[str] | None,
        typer.Option("--annotator", metavar="NAME", help="Only this annotator. Repeat it for each one."),
    ] = None,
    collection: Annotated[
        str | None, typer.Option("--collection", metavar="NAME", help="Only this collection's traces.")
    ] = None,
    round_name: Annotated[
        str | None, typer.Option("--round", metavar="NAME", help="Only this round's reviews.")
    ] = None,
    include_models: Annotated[
        bool, typer.Option("--include-models", help="Count models as raters, beside the people.")
    ] = False,
    within: Annotated[
        list[int] | None,
        typer.Option(
            "--within",
            metavar="K",
            min=0,
            help="Match marks up to K steps apart, besides 0 and 1. Implies --full.",
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Show every figure, and a methods paragraph.")] = False,
    as_json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    html: HtmlOption = None,
    db_path: DbOption = DEFAULT_DB,
) -> None:
    """Measure how far annotators agree, score each model against them, and say what to do next."""
    from annotator.reports.agreement import findings, measure_agreement
    from annotator.store.database import Database

    output = Output(as_json, csv, markdown, latex, html)
    with Database(db_path) as db:
        result = measure_agreement(
            db,
            annotators=annotators or None,
            collection=collection,
            round=round_name,
            include_models=include_models,
            within=within or (),
        )

        if as_json or csv or latex:
            for warning in findings.pooling(result):
                tell(f"warning: {warning}")

        def document() -> "Document":
            from rich.console import Console

            from annotator.reports.agreement import document as documents

            if full or within:
                return documents.full_document(result)
            if csv or markdown or latex:
                return documents.figures_document(result)
            return documents.agreement_document(result, Console().width)

        def page() -> "Document":
            from annotator.reports.agreement.page import agreement_page

            return agreement_page(db, result)

        output.emit(result.as_json, document, page)
