"""The command tree. Command modules import what is slow inside their commands, so that help is quick."""

from typing import Annotated

import typer

from annotator import __version__
from annotator.cli.commands import (
    adjudicate,
    agree,
    assign,
    check,
    compare,
    critic,
    export,
    imports,
    judge,
    label,
    labels,
    merge,
    pairs,
    reliability,
    stats,
    taxonomy,
    traces,
)

app = typer.Typer(
    help="Find out why multi-agent LLM systems fail. New here? Run `annotator demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    label,
    imports,
    traces,
    labels,
    taxonomy,
    assign,
    merge,
    agree,
    adjudicate,
    stats,
    compare,
    pairs,
    reliability,
    export,
    critic,
    judge,
    check,
):
    app.add_typer(group.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"annotator {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
