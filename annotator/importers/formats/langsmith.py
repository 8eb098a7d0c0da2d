"""LangSmith runs: the client's post and patch rows, and the server's merged records, flat or nested.

A data set's example id becomes the task id.
"""

from collections.abc import Iterator
from typing import Any

from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item
from annotator.importers.joining import Piece
from annotator.importers.spans import Span
from annotator.importers.spans.langchain_runs import fill_tool, graph_agent, real_error
from annotator.importers.spans.payloads import fill_model, fill_wrapper
from annotator.importers.spans.recordings import Recording, first_rows, gathered, recorded_trace, row_pieces
from annotator.importers.values import (
    as_id,
    as_list,
    as_object,
    as_seconds,
    as_text,
    as_whole_number,
    dig,
    filled,
    first_of,
    parsed,
)
from annotator.model.errors import DataError

_BATCH_KEYS = ("post", "patch", "runs")
_DOCUMENT_KEYS = ("inputs", "outputs", "extra", "metadata", "tags", "feedback_stats")
_ROOT_KEYS = ("name", "session_name", "session_id", "tags", "status", "error", "start_time", "total_cost")


def _batched(value: Any) -> list[Any]:
    lists = [rows for key in _BATCH_KEYS if isinstance(rows := dig(value, key), list)]
    return [row for rows in lists for row in rows] if lists else [value]


def _is_run(row: Any) -> bool:
    if first_of(row, "id", "run_id") is None:
        return False
    return "dotted_order" in row or ("run_type" in row and ("inputs" in row or "trace_id" in row))


def _detect(source: Source) -> Fit:
    found = any(_is_run(row) for value in first_rows(source) for row in _batched(value)[:1])
    return Fit.SPECIFIC if found else Fit.NO


def _rows(value: Any) -> Iterator[Piece]:
    """Runs are given their traces afterwards, as a patch or a child need not name its trace."""
    waiting: list[tuple[Any, str | None]] = [(row, None) for row in reversed(_batched(value))]
    while waiting:
        row, parent = waiting.pop()
        run = filled(as_object(row, "a run"))
        if (run_id := as_id(first_of(run, "id", "run_id"))) is None:
            raise DataError("a run has no id")
        children = as_list(run.pop("child_runs", None), "child_runs")
        waiting += [(child, run_id) for child in reversed(children)]
        # Bulk exports hold these as strings of JSON.
        run |= {key: parsed(run[key]) for key in _DOCUMENT_KEYS if key in run}
        as_object(run.get("extra", {}), "extra")
        yield Piece("", run_id, filled({"parent_run_id": parent}) | run | {"id": run_id})


def _merge(runs: dict[str, Recording], row: Recording) -> None:
    earlier = runs.get(row["id"], {})
    runs[row["id"]] = earlier | row | {"extra": earlier.get("extra", {}) | row.get("extra", {})}


def _metadata(run: Recording) -> Recording:
    return as_object(dig(run, "extra", "metadata") or run.get("metadata") or {}, "a run's metadata")


def _tokens(run: Recording, ours: str, theirs: str) -> int | None:
    outputs = run.get("outputs")
    usages = (
        run,
        dig(outputs, "usage_metadata"),
        dig(outputs, "llm_output", "token_usage"),
        dig(outputs, "usage"),
    )
    counts = (first_of(usage, ours, theirs) for usage in usages)
    return as_whole_number(next(filter(None, counts), None), ours)


def _span(run: Recording) -> Span:
    metadata, inputs, outputs = _metadata(run), run.get("inputs"), run.get("outputs")
    span = Span(
        run["id"],
        as_id(run.get("parent_run_id")),
        as_text(run.get("name")),
        agent=graph_agent(metadata),
        start=as_seconds(run.get("start_time")),
        end=as_seconds(run.get("end_time")),
        error=real_error(as_id(run.get("error"))),
    )
    if "reference_run_id" in metadata:
        span.role = "grader"
    elif run.get("run_type") in ("tool", "retriever"):
        span.call_id = as_id(dig(run, "extra", "tool_call_id"))
        fill_tool(span, inputs, outputs)
    elif run.get("run_type") == "llm":
        fill_model(span, inputs, outputs)
        span.model = as_id(
            dig(outputs, "llm_output", "model_name") or dig(outputs, "model") or metadata.get("ls_model_name")
        )
        span.input_tokens = _tokens(run, "input_tokens", "prompt_tokens")
        span.output_tokens = _tokens(run, "output_tokens", "completion_tokens")
        span.metadata |= filled(
            {"prompt_version": first_of(metadata, "prompt_version", "lc_hub_commit_hash")}
        )
    else:
        fill_wrapper(span, inputs, outputs)
    return span


def _trace(trace_id: str, rows: list[Recording]) -> Iterator[Item]:
    merged: dict[str, Recording] = {}
    for row in rows:
        _merge(merged, row)
    runs = sorted(merged.values(), key=lambda run: as_text(run.get("dotted_order")))
    root = next((run for run in runs if "parent_run_id" not in run), runs[0])
    # Only the figures: comments are people's remarks, which annotators must not see.
    feedback = as_object(root.get("feedback_stats", {}), "feedback_stats")
    metadata = {key: root.get(key) for key in _ROOT_KEYS} | {
        "metadata": _metadata(root),
        "scores": {name: dig(stats, "avg") for name, stats in feedback.items()},
    }
    # A run's own `session_id` is its project.
    thread = first_of(_metadata(root), "thread_id", "session_id", "conversation_id")
    item = recorded_trace(trace_id, [_span(run) for run in runs], metadata, thread)
    item.trace.task_id = as_id(root.get("reference_example_id"))
    yield item


def _trace_of(run: Recording, runs: dict[str, Recording]) -> str:
    seen = set()
    while "trace_id" not in run and as_text(run.get("parent_run_id")) in runs and run["id"] not in seen:
        seen.add(run["id"])
        run = runs[as_text(run["parent_run_id"])]
    return as_text(first_of(run, "trace_id", "parent_run_id", "id"))


def _pieces(source: Source) -> Iterator[Piece | Item]:
    runs: dict[str, Recording] = {}
    lines: dict[str, int | None] = {}
    for piece in row_pieces(_rows, source):
        if isinstance(piece, Piece):
            _merge(runs, piece.value)
            lines.setdefault(piece.id, piece.line)
        else:
            yield piece
    for run_id, run in runs.items():
        yield Piece(_trace_of(run, runs), run_id, run, lines[run_id])


FORMAT = Format("langsmith", "LangSmith runs", _detect, gathered(_pieces, _trace))
