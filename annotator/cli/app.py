"""The command tree. A command is a function of the same name; what is slow to load stays behind `Study`."""

import typer

from annotator import __version__
from annotator.cli.commands import (
    corrections,
    critics,
    export,
    finding,
    imports,
    interface,
    judge,
    labels,
    live,
    reports,
    taxonomy,
    team,
    traces,
)
from annotator.cli.options import Command, flag, with_shared_options

app = typer.Typer(
    help="Find out why multi-agent LLM systems fail. New here? Run `annotator demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _add(*commands: Command, under: str | None = None, help: str | None = None) -> None:
    group = typer.Typer(help=help, no_args_is_help=True)
    for command in commands:
        group.command(command.__name__.removesuffix("_"))(with_shared_options(command))
    app.add_typer(group, name=under)


_add(interface.demo, interface.label, imports.import_, traces.traces, finding.find, traces.show)
_add(
    labels.list_,
    labels.import_,
    labels.carry,
    under="labels",
    help="List labels, import a label file, or carry labels to a later version.",
)
_add(
    *(taxonomy.list_, taxonomy.show, taxonomy.guide, taxonomy.check, taxonomy.add),
    *(taxonomy.enable, taxonomy.disable, taxonomy.new, taxonomy.rename, taxonomy.merge, taxonomy.retire),
    under="taxonomy",
    help="Read and add taxonomies, make modes of your own, and print the codebook.",
)
_add(team.assign, reports.status, team.merge)
_add(corrections.rename, corrections.remove, corrections.restore, corrections.history)
_add(reports.agree, interface.adjudicate, interface.dashboard, reports.stats)
_add(live.record, live.pilot, reports.compare, interface.pairs, reports.reliability)
_add(export.export, critics.train, critics.score, reports.critic, judge.judge, corrections.check)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"annotator {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: bool = flag("--version", "Print the version.", callback=_print_version, is_eager=True),
) -> None:
    pass
