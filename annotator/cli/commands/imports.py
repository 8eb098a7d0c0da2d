"""The `import` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import typer

from annotator.cli.options import (
    DEFAULT_DB,
    JSON,
    ActingStudy,
    argument,
    flag,
    open_study,
    option,
    options_of,
)
from annotator.cli.output import answer, first_of, say, tell
from annotator.model.text import counted, one_line
from annotator.study import Study

if TYPE_CHECKING:
    from annotator.workflows.importing.attach import AttachSummary
    from annotator.workflows.importing.entries import ImportSummary
    from annotator.workflows.importing.preview import FilePreview

_PROBLEMS_SHOWN = 20
_FILES_SHOWN = 20


def _tell_problems(summary: "ImportSummary") -> None:
    errors = [f"{failure.path}: {failure.error}" for failure in summary.failed]
    for kind, messages in (("warning", summary.warnings), ("error", errors)):
        tell(*first_of([f"{kind}: {message}" for message in messages], _PROBLEMS_SHOWN, kind))


def describe_import(summary: "ImportSummary", verb: str = "Added") -> Iterator[str]:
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
    if summary.left_out:
        line += f"; {summary.left_out:,} left out by --where"
    if summary.failed:
        line += f"; {len(summary.failed):,} failed"
    yield f"{line}."
    if summary.formats:
        yield "Formats: " + ", ".join(f"{name} ({number:,})" for name, number in summary.formats.items())
    if summary.collections:
        yield f"Collections: {', '.join(summary.collections)}"


def _preview(file: "FilePreview") -> str:
    held = [counted(file.traces, "trace"), counted(file.steps, "step")] if file.traces else []
    held += [f"{counted(file.runs, 'run')} without traces"] if file.runs else []
    lines = [f"{file.path}: {file.format}, {', '.join(held)}"]
    lines += [f"  Speakers: {one_line(', '.join(file.speakers))}"] if file.speakers else []
    return "\n".join([*lines, *(f"    {line}" for line in file.opening)])


def _list_formats(wanted: bool) -> None:
    if wanted:
        formats = open_study(DEFAULT_DB, None).formats()
        width = max(len(each["name"]) for each in formats)
        say(*(f"{each['name']:<{width}}  {each['description']}" for each in formats))
        raise typer.Exit


def run_import(study: Study, paths: list[Path], **options: Any) -> "ImportSummary":
    """Import, with the problems on standard error."""
    summary = study.import_paths(*paths, **options)
    _tell_problems(summary)
    return summary


def _describe_attaching(done: "AttachSummary", verb: str) -> Iterator[str]:
    line = f"{verb} to {counted(done.attached, 'run')}"
    if done.unchanged:
        line += f"; {done.unchanged:,} unchanged"
    if done.unmatched:
        line += f"; {counted(done.unmatched, 'row')} matched nothing"
    if done.failed:
        line += f"; {len(done.failed):,} failed"
    yield f"{line}."
    if left := done.without_outcome:
        yield f"Still without an outcome in {', '.join(done.collections)}: {counted(left, 'run')}."


@options_of(
    Study.import_paths,
    option("--format NAME", "Read in this format. Default: detect it."),
    option("--collection NAME", "Where the runs go. Default: each path's name."),
    option("--map FIELD=KEY", "Read any JSON or CSV: KEY holds FIELD, as in agent=from.name. Repeatable."),
    option(
        "--where KEY=VALUE",
        "Only matching traces, or rows of a table or mapped file; != excludes. Repeatable.",
    ),
    flag("--attach", "Give the study's runs the outcomes and other columns of a table, and add no run."),
    flag("--conversations", "Join the turns that share a conversation id into one trace."),
    flag("--dry-run", "Say what would be read; write nothing."),
)
def import_(
    study: ActingStudy,
    paths: list[Path] = argument(
        "PATH...", "Files, folders, archives, or - for standard input.", readable=False
    ),
    _: bool = flag("--list-formats", "List the formats and exit.", callback=_list_formats, is_eager=True),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Add traces or outcome tables to the study. Importing them again adds nothing."""
    summary = run_import(study, paths, **options)
    if options["attach"]:
        verb = "Would attach" if options["dry_run"] else "Attached"
        answer(summary, as_json, _describe_attaching(cast("AttachSummary", summary), verb))
        # A table may well cover more runs than the study has, but it should match one.
        raise typer.Exit(int(bool(summary.failed) or not summary.collections))
    files = first_of(list(map(_preview, getattr(summary, "files", []))), _FILES_SHOWN, "file")
    verb = "Would add" if options["dry_run"] else "Added"
    answer(summary, as_json, [*files, *describe_import(summary, verb)])
    if summary.failed:
        raise typer.Exit(1)
