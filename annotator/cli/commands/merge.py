"""The `merge` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.cli.options import JSON, argument, flag
from annotator.cli.output import answer, warn
from annotator.model.reviews.history import key_text
from annotator.model.text import counted, one_line, to_json
from annotator.study import Study

if TYPE_CHECKING:
    from annotator.workflows.team.merging import MergeSummary


def _describe(summary: "MergeSummary", path: Path, verb: str) -> Iterator[str]:
    for conflict in summary.conflicts:
        if conflict.annotator is None:
            yield f"Conflict in the setting {conflict.key!r}"
        else:
            review = f"{conflict.annotator}'s review of {conflict.trace_name}"
            yield f"Conflict in {review}, {key_text(conflict.key)}"
        for fate, version in (("kept (later)", conflict.kept), ("left in history", conflict.lost)):
            value = "removed" if version.value is None else one_line(to_json(version.value), 160)
            yield f"  {fate:<15}  {version.file}: {value}"
    if not summary.traces + summary.runs + summary.records:
        yield f"No new traces or labels for {path}."
        return
    yield (
        f"{verb} into {path}: {counted(summary.traces, 'new trace')}, {counted(summary.runs, 'new run')},"
        f" {counted(summary.reviews, 'new review')}, {summary.updated:,} updated,"
        f" {counted(len(summary.conflicts), 'conflict')}."
    )


def merge(
    study: Study,
    files: list[Path] = argument("FILE...", "Study files. They are only read."),
    dry_run: bool = flag("--dry-run", "Report, and write nothing."),
    as_json: bool = JSON,
) -> None:
    """Merge study files into this study, creating it if need be.

    It can be repeated, in any order. Where two copies changed the same thing, the later change wins, the
    other stays in history, and the conflict is listed.
    """
    summary = study.merge(*files, dry_run=dry_run)
    warn(*summary.warnings)
    answer(summary, as_json, _describe(summary, study.path, "Would merge" if dry_run else "Merged"))
