"""The `pairs` command."""

from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, acting_as
from annotator.model.traces.pairing import PairCell

commands = typer.Typer()


@commands.command()
def pairs(
    baseline: Annotated[
        str, typer.Argument(metavar="BASELINE", help="The collection without the intervention.")
    ],
    treatment: Annotated[str, typer.Argument(metavar="TREATMENT", help="The collection with it.")],
    only: Annotated[PairCell | None, typer.Option("--only", help="Only the pairs in this cell.")] = None,
    db_path: DbOption = DEFAULT_DB,
    name: AsOption = None,
) -> None:
    """Read and tag paired runs side by side."""
    from annotator.store.database import Database
    from annotator.tui.launch import run
    from annotator.tui.views.pair import PairView
    from annotator.workflows.labelling.pairs import pair_session, readable_pairs

    with Database(db_path) as db:
        found = readable_pairs(db, baseline, treatment, only)
        session = pair_session(db, acting_as(name), found, f"{only or 'all'} pairs")
        start = session.resume()
        assert start is not None
        run(session, lambda shell: PairView(shell, found, start))
