"""`label` and `demo`: the commands that open the interface."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from annotator.cli.opening import open_interface
from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, acting_as, tell

commands = typer.Typer()

DEMO_DB = Path("annotator-demo.db")


@commands.command()
def demo(
    db: Annotated[
        Path, typer.Option(envvar="ANNOTATOR_DB", metavar="PATH", help="Where to keep the demo study.")
    ] = DEMO_DB,
    name: AsOption = None,
) -> None:
    """Open the interface on a bundled study of synthetic traces."""
    from annotator.model.errors import UsageError
    from annotator.store.database import Database
    from annotator.workflows.importing.demo import COLLECTION, build_demo, holds_other_work

    with Database(db, create=True) as study:
        if holds_other_work(study):
            raise UsageError(f"{db} holds a study of your own; name another file for the demo with --db")
        build_demo(study)
    open_interface(
        db,
        acting_as(name),
        collections=[COLLECTION],
        greeting="j k move · two digits tag a failure (try 1 3) · c completes the trace",
    )
    option = f"--db {shlex.quote(os.fspath(db))}"
    tell("Next, compare your tags with the demo's two model-labelled sets, and export critic data:")
    tell(f"  annotator agree --include-models {option}")
    tell(f"  annotator export step-critic --include-models --out demo-export {option}")
    tell("Or see whether a critic helped in its small paired experiment:")
    tell(f"  annotator compare baseline with-critic {option}")
    tell(f"  annotator pairs baseline with-critic --only disrupted {option}")


@commands.command()
def label(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Traces to import first.")
    ] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this collection's traces.")
    ] = None,
    round: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Your queue in this round. Default: the first that you have not finished."
        ),
    ] = None,
    trace: Annotated[str | None, typer.Option(metavar="TRACE", help="Start on this trace.")] = None,
    assist: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Show this model's labels as suggestions. The reviews are then not independent.",
        ),
    ] = None,
    hints: Annotated[
        bool, typer.Option("--hints", help="Start with hints on: repeats and tool errors.")
    ] = False,
    db: DbOption = DEFAULT_DB,
    name: AsOption = None,
) -> None:
    """Tag traces in the terminal, starting with the next one that you have not finished."""
    annotator, collections, greeting, failed = acting_as(name), [], "", False
    if paths:
        from annotator.cli.commands.imports import run_import

        summary = run_import(db, paths)
        collections, failed = list(summary.collections), bool(summary.failed)
        if failed and not collections:
            raise typer.Exit(1)
        if failed or summary.warnings:
            greeting = "The import reported problems; they are in your terminal when you quit"
    open_interface(
        db,
        annotator,
        collections=[collection] if collection else collections,
        round=round,
        trace=trace,
        greeting=greeting,
        assistant=assist,
        hints=hints,
    )
    if failed:
        raise typer.Exit(1)
