"""`labels list`, `labels import` and `labels carry`."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from annotator.cli.options import JSON, MODE, WHERE, ActingStudy, argument, flag, option, options_of
from annotator.cli.output import answer, print_columns, print_json_list, say, tell
from annotator.model.errors import UsageError
from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted, printable
from annotator.model.traces.step_ranges import range_text
from annotator.reports.render.wording import ANECDOTE
from annotator.study import Study

if TYPE_CHECKING:
    from annotator.workflows.corrections.carry import CarriedTrace


def _columns(row: dict[str, Any], names: dict[str, str]) -> list[str]:
    words = [
        row["mode"] and mode_title(row["mode"], names),
        row["intervention"] and f"{row['intervention']} intervention",
        row["proposed"] and "proposed",
        row["outcome"],
        row["root_cause"] and "root cause",
        row["severity"],
        row["agent"] and f"blames {row['agent']}",
        None if row["cause_step"] is None else f"caused by step {row['cause_step']}",
        row["quotes"] and counted(len(row["quotes"]), "quote"),
        row["rulings"] and "adjudicated",
    ]
    return [
        row["trace_name"],
        row["annotator"] + (" (model)" if row["kind"] == "model" else ""),
        ("superseded" if row["superseded"] else row["status"])
        + (f", success: {row['judged_success']}" if row["judged_success"] else ""),
        range_text(row["step"], row["last_step"]),
        ", ".join(filter(None, words)) + (f": {row['note']}" if row["note"] else ""),
    ]


def _print_labels(study: Study, options: dict[str, Any]) -> None:
    if not (rows := list(study.label_rows(**options))):
        tell("No labels match." if any(options.values()) else "No labels yet.")
        return
    names, modes = study.catalog().names, Counter(row["mode"] for row in rows if row["mode"])
    people, traces = (counted(len({row[key] for row in rows}), key) for key in ("annotator", "trace"))
    top = [(mode, times) for mode, times in modes.most_common(1) if times > ANECDOTE]
    most = [f" Most used: {mode_title(mode, names)} ({times:,})." for mode, times in top]
    others = f" and {counted(rest, 'other mark')}" if (rest := len(rows) - modes.total()) else ""
    say(f"{counted(modes.total(), 'label')}{others} by {people} on {traces}.{''.join(most)}", "")
    print_columns(("TRACE", "ANNOTATOR", "STATUS", "WHERE", "LABEL"), (_columns(row, names) for row in rows))


@options_of(
    Study.label_rows,
    option("--annotator NAME", "Only this annotator's."),
    option("--trace TRACE", "Only on this trace."),
    MODE,
    WHERE,
    flag("--text", "With --csv or --json: add each step's text, for analysis."),
    flag("--wide", "With --csv or --json: a row for each step, and a column for each annotator."),
)
def list_(
    study: ActingStudy,
    as_json: bool = JSON,
    as_csv: bool = flag("--csv", "Print a label file that imports again."),
    **options: Any,
) -> None:
    """List labels, interventions and root causes. Drafts are included."""
    if as_json and as_csv:
        raise UsageError("choose one of --json and --csv")
    if (options["text"] or options["wide"]) and not (as_json or as_csv):
        raise UsageError("--text and --wide go with --csv or --json")
    if as_json:
        print_json_list(study.label_rows(**options))
    elif as_csv:
        on_screen = sys.stdout.isatty()
        for line in study.labels_csv(**options):
            print(printable(line) if on_screen else line)
    else:
        _print_labels(study, options)


@options_of(
    Study.import_label_file,
    option("--kind", "Who made these labels."),
    flag("--listed-steps-only", "Steps without a row are unknown, not clean."),
    option("--round NAME", "The round that these reviews belong to."),
    flag("--steps-from-1", "The file calls the first step 1, not 0."),
)
def import_(
    study: Study,
    file: str = argument("FILE", "CSV, JSON Lines, .xlsx or Parquet; - is standard input."),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Import a label file, whole or not at all.

    Its columns are annotator, trace, step and mode. Each annotator and trace is one completed review, which
    takes the place of any that the annotator already has of that trace. The label files of AgentRx,
    AgentProcessBench and AgentRewardBench are read as published.
    """
    done = study.import_label_file(file, **options)
    line = (
        f"{counted(done.added, 'review')} added, {done.replaced:,} replaced, {done.unchanged:,} unchanged."
        f" The file holds {counted(done.labels, 'label')}, {counted(done.interventions, 'intervention')}"
        f" and {counted(done.root_causes, 'root cause')}."
    )
    answer(done, as_json, [line])


def _describe(trace: "CarriedTrace") -> Iterator[str]:
    yield (
        f"{trace.name} ({trace.old[:8]} to {trace.new[:8]}): {counted(trace.unchanged_steps, 'step')}"
        f" unchanged, {trace.new_steps:,} new or changed{'; the old one is retired' * trace.retired}"
    )
    if not trace.reviews:
        yield "  The old trace has no reviews."
    for review in trace.reviews:
        role = "" if review.role == "annotation" else review.role
        who = ", ".join(filter(None, (review.annotator, role, review.round)))
        if review.status is None:
            yield f"  {who}: nothing carried; {review.left[0]}"
            yield from (f"    not carried: {item}" for item in review.left[1:])
            continue
        state = "a draft to finish" if review.status == "draft" else "complete for the unchanged steps"
        yield f"  {who}: {counted(review.labels, 'label')} carried; {state}"
        for item in review.to_confirm:
            yield f"    check that it still holds: {item}"
        for item in review.left:
            yield f"    not carried: {item}"


def carry(
    study: ActingStudy,
    old: str | None = argument("[OLD]", "The trace that has the labels.", None),
    new: str | None = argument("[NEW]", "Its later version.", None),
    as_json: bool = JSON,
) -> None:
    """Move everyone's labels to a later version of a trace.

    With no arguments, does so for every trace that has grown or been mended. New steps stay unknown, and
    nothing on the new trace is overwritten. The old one keeps its labels, and `restore` brings it back.
    """
    carried = study.carry_labels(old, new)
    nothing = "Nothing to carry. For versions under another name or collection, use: labels carry OLD NEW"
    answer(carried, as_json, [line for trace in carried for line in _describe(trace)] or [nothing])
