"""`assign` and `merge`: sharing out the work, and bringing it together again."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator.cli.options import COLLECTION, JSON, WHERE, ActingStudy, argument, flag, option, options_of
from annotator.cli.output import answer, print_columns, print_json, say, tell, warn
from annotator.model.reviews.review import MarkKey
from annotator.model.text import counted, one_line, to_json
from annotator.study import Study
from annotator.study.team import Assignment

if TYPE_CHECKING:
    from annotator.workflows.team.merging import MergeSummary


def _describe_round(done: Assignment) -> None:
    files, state = done.files, "" if done.created else " (unchanged)"
    use = " for practice" if done.practice else f", {done.shared:,} shared"
    where = f" where {' and '.join(done.plan['where'])}" if done.plan.get("where") else ""
    say(f"Round {done.round}{state}: {counted(done.traces, 'trace')}{where}{use}")
    rows = [[person, f"{len(queue):,}"] for person, queue in done.queues.items()]
    for row in rows if files else ():
        row.append(files.get(row[0], "") + " (already there; kept)" * (row[0] in done.kept))
    print_columns(("ANNOTATOR", "TRACES", "FILE")[: 3 if files else 2], rows)
    if done.unassigned and not done.practice:
        say(f"Not in any round: {counted(done.unassigned, 'trace')}.")
    if idle := [person for person, queue in done.queues.items() if not queue]:
        warn(f"there are too few traces to give any to {', '.join(idle)}")
    tell(f"Next, each person runs: annotator label --as NAME{' --db NAME.db' if files else ''}")
    if done.practice:
        tell(f"For their scores: annotator agree --round {shlex.quote(done.round)}")


@options_of(
    Study.assign,
    option("--round NAME", "The round's name. Default with --practice: practice."),
    option("--overlap SHARE|COUNT", "The traces to share: 0.2, 20% or 30. Default: 20%."),
    option("--raters K", "People per shared trace. Default: 2."),
    option("--sample N", "Only this many traces, at random."),
    option("--seed S", "The same seed gives the same queues. Default: 0."),
    option(
        "--stratify FIELD",
        "Keep the proportions of collection, outcome, system, model, task or a metadata key.",
    ),
    COLLECTION,
    WHERE,
    flag("--practice", "Train newcomers, with feedback, on up to 10 traces that have a consensus."),
    option("--again ROUND", "Take this round's traces, not the unassigned ones."),
    option("--out DIR", "Write each person a handout, DIR/NAME.db."),
)
def assign(
    study: ActingStudy,
    names: list[str] | None = argument("NAME...", "The annotators.", None),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Share traces out among people. Some go to several, to measure agreement.

    A round never changes once it is made. For its handouts later, give just --round and --out, with names if
    only some people need one.
    """
    (print_json if as_json else _describe_round)(study.assign(*names or (), **options))


def _describe_merge(summary: "MergeSummary", path: Path, verb: str) -> Iterator[str]:
    for conflict in summary.conflicts:
        if conflict.annotator is None:
            yield f"Conflict in the setting {conflict.key!r}"
        else:
            review = f"{conflict.annotator}'s review of {conflict.trace_name}"
            yield f"Conflict in {review}, {MarkKey(conflict.key).in_words}"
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
    answer(summary, as_json, _describe_merge(summary, study.path, "Would merge" if dry_run else "Merged"))
