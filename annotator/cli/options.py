"""Declaring options, and the ones that commands share."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from annotator.cli.output import Output, warn
from annotator.cli.waiting import showing_progress
from annotator.reports.render.charts import ChartFormat
from annotator.study import Study
from annotator.study.base import USER_VARIABLE, AnyPath, Names, Share

Command = Callable[..., None]


def option(usage: str, help: str, default: Any = None, **settings: Any) -> Any:
    """`usage` is as help shows it: "--round NAME". The default `...` makes the option required."""
    name, _, metavar = usage.partition(" ")
    return typer.Option(default, name, metavar=metavar or None, help=help, **settings)


def flag(name: str, help: str, **settings: Any) -> Any:
    return option(name, help, False, **settings)


def argument(metavar: str | None, help: str, default: Any = ..., **settings: Any) -> Any:
    return typer.Argument(default, metavar=metavar, help=help, **settings)


DB_VARIABLE, DEFAULT_DB = "ANNOTATOR_DB", Path("annotator.db")
DB = option("--db PATH", "The study file.", DEFAULT_DB, envvar=DB_VARIABLE)
AS = option("--as NAME", "Who you are. Default: your login name.", envvar=USER_VARIABLE)
JSON = flag("--json", "Print JSON.")
CSV = flag("--csv", "Print the tables as CSV.")
MARKDOWN = flag("--markdown", "Print Markdown.")
COLLECTION = option("--collection NAME", "Only this collection's traces.")
WHERE = option(
    "--where KEY=VALUE",
    "Only matching traces, as in outcome=failure or model!=gpt-4o. KEY may also be system, collection"
    " or a metadata key. Repeatable.",
)
ANNOTATORS = option("--annotator NAME", "Only this annotator's labels. Repeatable.")
MODE = option("--mode MODE", "Only this mode.")

#: The study of a command that acts as someone, and so takes --as.
ActingStudy = Annotated[Study, "--as"]


def open_study(db: Path = DB, actor: str | None = AS) -> Study:
    return Study(db, lazy=True, actor=actor, warn=warn)


def _study(db: Path = DB) -> Study:
    return open_study(db, None)


def _output(
    full: bool = flag("--full", "Show every figure, and not just the answer."),
    json: bool = JSON,
    csv: bool = CSV,
    markdown: bool = MARKDOWN,
    latex: bool = flag("--latex", "Print the tables as LaTeX."),
    html: Path | None = option("--html FILE", "Also write one self-contained page with charts."),
    charts: Path | None = option("--charts DIR", "Also write each chart to this folder, ready to print."),
    chart_format: ChartFormat | None = option("--chart-format", "For --charts. Default: pdf."),
) -> Output:
    return Output(json, csv, markdown, latex, html, charts, chart_format, full)


_MAKERS: dict[object, Callable[..., Any]] = {Output: _output, Study: _study, ActingStudy: open_study}
# What Python callers may give in several ways is typed in one.
_TYPED_AS: dict[object, object] = {
    Names: list[str] | None,
    Sequence[int] | None: list[int] | None,
    AnyPath | None: Path | None,
    Share | None: str | None,
}


def _declare(command: Command, parameters: list[Parameter]) -> Command:
    """Tell typer that these are the command's parameters."""
    named = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    command.__dict__["__signature__"] = Signature(named)
    command.__annotations__ = {each.name: each.annotation for each in named}
    return command


def options_of(method: Callable[..., object], *options: Any) -> Callable[[Command], Command]:
    """Fill a command's `**options` for a method of `Study`, which gives each its type and default.

    The method's parameter is named after the flag, or is its plural.
    """
    taken = signature(method).parameters
    passed = []
    for each in map(copy, options):
        name = each.param_decls[0].removeprefix("--").replace("-", "_")
        parameter = taken.get(name) or taken[f"{name}s"]
        each.default = None if parameter.default == () else parameter.default
        typed_as = _TYPED_AS.get(parameter.annotation, parameter.annotation)
        passed.append(parameter.replace(default=each, annotation=typed_as))

    def declare(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        needed = [each for each in own if getattr(each.default, "default", ...) is ...]
        return _declare(command, [*needed, *passed, *(each for each in own if each not in needed)])

    return declare


def with_shared_options(command: Command) -> Command:
    """Swap a command's `Output` and `Study` parameters for their options, and close the study after it."""
    own = signature(command).parameters
    makers = {name: make for kind, make in _MAKERS.items() for name in own if own[name].annotation == kind}
    shared = {name: signature(make).parameters for name, make in makers.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        made = {name: make(*map(given.pop, shared[name])) for name, make in makers.items()}
        with showing_progress(command.__name__.removesuffix("_")), made.get("study") or nullcontext():
            command(**given, **made)

    added = [parameter for each in shared.values() for parameter in each.values()]
    return _declare(run, [own[name] for name in own if name not in makers] + added)
