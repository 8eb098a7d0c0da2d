"""The `import` command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, print_json, say, tell
from annotator.model.errors import UsageError
from annotator.model.text import counted, one_line

if TYPE_CHECKING:
    from annotator.workflows.importing.entries import ImportSummary, Progress
    from annotator.workflows.importing.preview import FilePreview

commands = typer.Typer()

_PROBLEMS_SHOWN = 20
_FILES_SHOWN = 20
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def _progress() -> Iterator["Progress | None"]:
    def show(summary: "ImportSummary") -> None:
        read = counted(summary.added + summary.unchanged, "trace")
        print(f"{_CLEAR_LINE}Reading: {read} so far", end="", file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield None
        return
    print("Reading...", end="", file=sys.stderr, flush=True)
    try:
        yield show
    finally:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def _tell_problems(summary: "ImportSummary") -> None:
    errors = [f"{failure.path}: {failure.error}" for failure in summary.failed]
    for kind, messages in (("warning", summary.warnings), ("error", errors)):
        for message in messages[:_PROBLEMS_SHOWN]:
            tell(f"{kind}: {message}")
        if len(messages) > _PROBLEMS_SHOWN:
            more = counted(len(messages) - _PROBLEMS_SHOWN, f"more {kind}")
            tell(f"... and {more}; `annotator import --json` lists them all")


def _describe(summary: "ImportSummary", write: Callable[[str], None], verb: str = "Added") -> None:
    details = [counted(summary.steps, "step")] if summary.traces else []
    if summary.reviews:
        details.append(counted(summary.reviews, "review"))
    if summary.runs != summary.traces:
        details.append(counted(summary.runs, "run"))
    line = f"{verb} {counted(summary.traces, 'trace')}" + (f" ({', '.join(details)})" if details else "")
    if summary.added and not summary.traces:
        line = f"{verb} {counted(summary.added, 'run')} without traces"
    if summary.unchanged:
        line += f"; {summary.unchanged:,} already there"
    if summary.failed:
        line += f"; {len(summary.failed):,} failed"
    write(f"{line}.")
    if summary.formats:
        write("Formats: " + ", ".join(f"{name} ({number:,})" for name, number in summary.formats.items()))
    if summary.collections:
        write(f"Collections: {', '.join(summary.collections)}")


def _preview(files: list["FilePreview"]) -> None:
    for file in files[:_FILES_SHOWN]:
        held = [counted(file.traces, "trace"), counted(file.steps, "step")] if file.traces else []
        held += [f"{counted(file.runs, 'run')} without traces"] if file.runs else []
        say(f"{file.path}: {file.format}, {', '.join(held)}")
        if file.speakers:
            say(f"  Speakers: {one_line(', '.join(file.speakers))}")
        for line in file.opening:
            say(f"    {line}")
    if len(files) > _FILES_SHOWN:
        say(f"... and {counted(len(files) - _FILES_SHOWN, 'more file')}; --json lists them all")


def _list_formats(wanted: bool) -> None:
    if not wanted:
        return
    from annotator.importers.registry import all_formats, plugins

    width = max(map(len, all_formats()))
    for name, format in all_formats().items():
        say(f"{name:<{width}}  {format.description}")
    for fault in plugins().faults.values():
        tell(f"warning: {fault}")
    raise typer.Exit


def _tell_of_grown_logs(db_path: Path, summary: "ImportSummary") -> None:
    from annotator.store.database import Database
    from annotator.workflows.corrections.carry import grown_traces

    if summary.steps:
        with Database(db_path) as db:
            if grown := grown_traces(db):
                tell(f"{counted(len(grown), 'labelled trace')} grew; see `annotator labels carry`.")


def run_import(db_path: Path, paths: list[Path]) -> "ImportSummary":
    """Import on the way to another command: everything is said on standard error, and nothing exits."""
    from annotator.workflows.importing.ingest import import_paths

    with _progress() as progress:
        summary = import_paths(db_path, paths, progress=progress)
    _tell_problems(summary)
    _describe(summary, tell)
    _tell_of_grown_logs(db_path, summary)
    return summary


@commands.command("import")
def import_command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", readable=False, help="Files, folders, archives, or - for standard input."
        ),
    ],
    format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="Read in this format. Default: detect it.")
    ] = None,
    collection: Annotated[
        str | None,
        typer.Option("--collection", metavar="NAME", help="Where the runs go. Default: each path's name."),
    ] = None,
    maps: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=KEY",
            help="Read any JSON or CSV: KEY holds FIELD, as in agent=from.name. Repeatable.",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            "--where",
            metavar="KEY=VALUE",
            help="Read only the rows of a table or mapped file that match; != excludes. Repeatable.",
        ),
    ] = None,
    list_formats: Annotated[
        bool,
        typer.Option(
            "--list-formats", callback=_list_formats, is_eager=True, help="List the formats and exit."
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be read; write nothing.")
    ] = False,
    db: DbOption = DEFAULT_DB,
    as_json: JsonOption = False,
) -> None:
    """Add traces or outcome tables to the study. Importing them again adds nothing."""
    from annotator.importers.contract import Format
    from annotator.importers.tables.mapped import mapped_format
    from annotator.importers.tables.mapping import parse_mapping
    from annotator.store.database import Database
    from annotator.workflows.importing.ingest import import_paths
    from annotator.workflows.importing.preview import Preview, preview_paths

    chosen: str | Format | None = format
    if maps or where:
        if format not in (None, "mapped", "outcome-table"):
            raise UsageError("--map and --where describe the file themselves; leave out --format")
        chosen = mapped_format(parse_mapping(maps or (), where or ()))
    summary: ImportSummary
    with _progress() as progress:
        if dry_run:
            with Database(db) if db.exists() else nullcontext() as study:
                summary = preview_paths(study, paths, format=chosen, collection=collection, progress=progress)
        else:
            summary = import_paths(db, paths, format=chosen, collection=collection, progress=progress)
    _tell_problems(summary)
    if as_json:
        print_json(asdict(summary))
    else:
        _preview(summary.files if isinstance(summary, Preview) else [])
        _describe(summary, say, "Would add" if dry_run else "Added")
    if not dry_run:
        _tell_of_grown_logs(db, summary)
    if summary.failed:
        raise typer.Exit(1)
