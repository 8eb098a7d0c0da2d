"""`adjudicate` and `dashboard`: the lead's two screens."""

from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, tell
from annotator.cli.reporting import CsvOption, MarkdownOption, Output
from annotator.model.text import counted

commands = typer.Typer()


@commands.command()
def adjudicate(
    mode: Annotated[
        str | None, typer.Option("--mode", metavar="MODE", help="Only disagreements on this mode.")
    ] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this collection's traces.")
    ] = None,
    as_list: Annotated[
        bool, typer.Option("--list", help="Print them, with the decisions, reasons and flags.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    as_markdown: MarkdownOption = False,
    db_path: DbOption = DEFAULT_DB,
    name: AsOption = None,
) -> None:
    """Settle the disagreements between annotators. Their labels and the agreement figures do not change."""
    from annotator.model.taxonomies.lookup import resolve_mode
    from annotator.store.database import Database
    from annotator.store.taxonomies import load_catalog

    with Database(db_path) as db:
        catalog = load_catalog(db)
        code = resolve_mode(catalog, mode).code if mode else None
        if as_list or as_json or as_csv or as_markdown:
            from annotator.queries.disagreements import study_cases
            from annotator.reports.listings.disagreements import case_json, cases_document

            listed = list(study_cases(db, catalog, collection=collection, mode=code))
            Output(as_json, as_csv, as_markdown).emit(
                lambda: list(map(case_json, listed)), lambda: cases_document(listed)
            )
            return

        from annotator.tui.launch import run
        from annotator.tui.views.adjudicate import AdjudicateView
        from annotator.workflows.labelling.adjudication import cases_for
        from annotator.workflows.labelling.session import Session

        session = Session(db, acting_as(name))
        cases, held_back = cases_for(session, collection=collection, mode=code)
        if cases:
            run(session, lambda shell: AdjudicateView(shell, cases))
    settled = sum(case.settled_by is not None for case in cases)
    tell(
        f"{settled:,} of {counted(len(cases), 'disagreement')} settled"
        if cases
        else "There is nothing to adjudicate."
    )
    if held_back:
        tell(f"Held back: {counted(held_back, 'disagreement')} in traces that you are still labelling.")


@commands.command()
def dashboard(db_path: DbOption = DEFAULT_DB, name: AsOption = None) -> None:
    """Browse progress, agreement and prevalence, and go from a weak mode to its disagreements."""
    from annotator.store.database import Database
    from annotator.tui.launch import run
    from annotator.tui.views.dashboard import DashboardView
    from annotator.workflows.labelling.session import Session

    with Database(db_path) as db:
        run(Session(db, acting_as(name)), lambda shell: DashboardView(shell, blind=False))
