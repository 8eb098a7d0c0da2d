"""`reliability`: repeated runs of the same tasks."""

from pathlib import Path
from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, tell
from annotator.cli.reporting import CsvOption, HtmlOption, LatexOption, MarkdownOption, Output
from annotator.model.errors import UsageError

commands = typer.Typer()


def _label_flaky(path: Path, annotator: str, collection: str) -> None:
    from annotator.store.database import Database
    from annotator.tui.launch import label
    from annotator.workflows.labelling.flaky import start_flaky_session

    with Database(path) as db:
        session = start_flaky_session(db, annotator, collection)
        label(session, greeting="Flaky tasks: ] and [ go through a task's runs, then the next task's")
    done = f"{len(session.finished):,} of {session.total:,} traces of flaky tasks"
    tell(f"{done} finished by {session.annotator}, saved in {path}")


@commands.command()
def reliability(
    collection: Annotated[str, typer.Argument(metavar="COLLECTION", help="Runs that repeat their tasks.")],
    label: Annotated[
        bool, typer.Option("--label", help="Open the interface on the flaky tasks' traces.")
    ] = False,
    json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    html: HtmlOption = None,
    db: DbOption = DEFAULT_DB,
    name: AsOption = None,
) -> None:
    """Report pass^k, pass@k and the flaky tasks of repeated runs."""
    output = Output(json, csv, markdown, latex, html)
    if label:
        if output != Output():
            raise UsageError("--label opens the interface and writes no report; ask for each separately")
        _label_flaky(db, acting_as(name), collection)
        return

    from annotator.reports.reliability.document import reliability_document
    from annotator.reports.reliability.measure import measure_reliability
    from annotator.store.database import Database

    with Database(db) as study:
        result = measure_reliability(study, collection)
    output.emit(result.as_json, lambda: reliability_document(result))
