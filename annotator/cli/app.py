"""The command tree. A command is a function of the same name; what is slow to load stays behind `Study`."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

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

#: The commands by job, in the order of `--help` and of docs/commands.md.
JOBS = {
    "Start here": ("demo", "import", "label"),
    "Look through a study": ("traces", "find", "show", "labels", "taxonomy"),
    "Work as a team": ("assign", "status", "merge", "agree", "adjudicate"),
    "Report and export": ("stats", "dashboard", "reliability", "export"),
    "Build a critic": ("train", "score", "critic", "judge"),
    "See whether it helps": ("record", "pilot", "compare", "pairs"),
    "Correct a mistake": ("rename", "remove", "restore", "history", "check"),
}


class _ByJob(TyperGroup):
    """Typer groups commands only through Rich, which is slow to load and draws boxes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(80)) for name in names]
                )


class _Plain(TyperCommand):
    """Shows an argument as it is declared, where typer would add brackets and its Python type."""

    def _arguments(self) -> list[Any]:
        return [each for each in self.params if each.param_type_name == "argument"]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(each.metavar or each.name.upper() for each in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = self._arguments()
        names = self.collect_usage_pieces(ctx)[1:]
        sections = {
            "Arguments": [(name, each.help) for name, each in zip(names, arguments, strict=True)],
            "Options": [each.get_help_record(ctx) for each in self.get_params(ctx) if each not in arguments],
        }
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


app = typer.Typer(
    cls=_ByJob,
    help="Find out why multi-agent LLM systems fail. New here? Run `annotator demo`.",
    epilog="`annotator COMMAND --help` gives a command's options.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _add(*commands: Command, under: str | None = None, help: str | None = None) -> None:
    group = typer.Typer(help=help, no_args_is_help=True)
    for command in commands:
        group.command(command.__name__.removesuffix("_"), cls=_Plain)(with_shared_options(command))
    app.add_typer(group, name=under)


_add(interface.demo, interface.label, imports.import_, traces.traces, finding.find, traces.show)
_add(
    labels.list_,
    labels.import_,
    labels.carry,
    under="labels",
    help="List labels, or import them from a file.",
)
_add(
    *(taxonomy.list_, taxonomy.show, taxonomy.guide, taxonomy.check, taxonomy.add),
    *(taxonomy.enable, taxonomy.disable, taxonomy.new, taxonomy.rename, taxonomy.merge, taxonomy.retire),
    under="taxonomy",
    help="Read about the failure modes, or make your own.",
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
