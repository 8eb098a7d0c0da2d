"""Langfuse traces: the interface's download, the API's export, SDK dumps, and rows of observations.

Scores go to the metadata, and are never the outcome. People's are left out, so that annotators do not see
them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice
from annotator.importers.joining import Piece
from annotator.importers.spans import Span
from annotator.importers.spans.langchain_runs import fill_tool, graph_agent, real_error, tool_message
from annotator.importers.spans.payloads import fill_model, fill_wrapper
from annotator.importers.spans.recordings import Recording, first_rows, gathered, recorded_trace, row_pieces
from annotator.importers.spans.span import Message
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
    has_keys,
    parsed,
    unwrapped,
)

_CAPITAL = re.compile(r"[A-Z]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NO_OBSERVATIONS = (
    "the export has traces without their observations, so only their input and output are shown;"
    " export the observations table too, and import both together"
)
_TRACE_COLUMNS = frozenset({"id", "timestamp", "input", "output", "session_id", "tags"})
_TWO_WORDS = (
    *("trace_id", "parent_observation_id", "start_time", "end_time", "status_message"),
    *("provided_model_name", "session_id", "project_id", "user_id"),
)
_COLUMNS = {name.replace("_", ""): name for name in _TWO_WORDS}
_SCORE_KEYS = ("name", "value", "string_value", "source", "comment", "observation_id")


@lru_cache(maxsize=1024)
def _own_key(key: str) -> str:
    """In snake case. A table's header has lost its capitals."""
    return _COLUMNS.get(key) or _CAPITAL.sub(lambda match: f"_{match[0].lower()}", key)


def _snake_case(value: Any) -> Recording:
    return {_own_key(key): item for key, item in filled(as_object(value)).items()}


def _page(value: Any) -> list[Any]:
    return value["data"] if isinstance(dig(value, "data"), list) else [value]


def _keys(value: Any) -> set[str]:
    return set(map(_own_key, value if isinstance(value, dict) else ()))


def _is_observation(value: Any) -> bool:
    keys = _keys(value)
    placed = "parent_observation_id" in keys or has_keys(value, "traceId", "startTime")
    return placed and keys >= {"id", "type", "trace_id"} and as_text(value["type"]).isupper()


def _is_trace(value: Any) -> bool:
    observations = dig(value, "observations")
    if not isinstance(observations, list):
        fields = _keys(value)
        return fields >= _TRACE_COLUMNS and not fields.isdisjoint(("project_id", "bookmarked", "html_path"))
    if any(
        first_of(one, "traceId", "trace_id") and first_of(one, "startTime", "start_time")
        for one in observations
    ):
        return True
    return first_of(value.get("trace") or value, "htmlPath", "html_path", "projectId") is not None


def _detect(source: Source) -> Fit:
    rows = [row for value in first_rows(source) for row in _page(value)[:1]]
    return Fit.SPECIFIC if any(_is_trace(row) or _is_observation(row) for row in rows) else Fit.NO


def _rows(value: Any) -> Iterator[Piece]:
    """Each trace as a row that holds its observations."""
    for row in _page(value):
        fields = _snake_case(row)
        if _is_observation(row):
            yield Piece(as_text(fields["trace_id"]), as_text(fields["id"]), {"observations": [row]})
            continue
        inner = _snake_case(fields.pop("trace", {}))
        # A download lists the observations twice, and only the outer copies are sure to have their text.
        observations = [*inner.get("observations", []), *as_list(fields.get("observations"), "observations")]
        fields |= inner | {"observations": observations}
        yield Piece(as_text(fields["id"]), "", fields)


def _is_prompt(message: Message) -> bool:
    """LangChain's handler lists the tools on offer as messages."""
    content = message.get("content")
    offered = dig(content, "type") == "function" or has_keys(content, "name", "input_schema")
    return not (message.get("role") == "tool" and offered and "tool_call_id" not in message)


def _tokens(row: Recording, side: str, older: str) -> int | None:
    """Langfuse counts cached and reasoning tokens apart from the rest, and gives the sum as `input_usage`."""
    count = (
        row.get(f"{side}_usage")
        or dig(row, "usage", side)
        or dig(row, "usage_details", side)
        or row.get(older)
    )
    return as_whole_number(count or None, f"the {side} tokens")


def _span(row: Recording) -> Span:
    given, returned, metadata = (unwrapped(row.get(key)) for key in ("input", "output", "metadata"))
    attributes = unwrapped(dig(metadata, "attributes"))
    kind, name = as_text(row.get("type")).upper(), as_text(row.get("name"))
    span = Span(
        as_text(row["id"]),
        as_id(row.get("parent_observation_id")),
        name,
        agent=graph_agent(metadata) or as_id(dig(attributes, "gen_ai.agent.name")),
        start=as_seconds(row.get("start_time")),
        end=as_seconds(row.get("end_time")),
        tool=as_id(first_of(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")),
        call_id=as_id(first_of(attributes, "gen_ai.tool.call.id", "ai.toolCall.id")),
        error=real_error(as_text(row.get("status_message", "failed")))
        if row.get("level") == "ERROR"
        else None,
    )
    if kind == "EVALUATOR":
        span.role = "grader"
    elif kind == "GENERATION":
        fill_model(span, given, returned)
        # One exporter writes a garbled history as exactly this.
        span.inputs = [] if given == {"content": "role"} else list(filter(_is_prompt, span.inputs))
        if instructions := dig(returned, "instructions"):
            span.inputs.insert(0, {"role": "system", "content": instructions})
        span.model = as_id(first_of(row, "model", "provided_model_name"))
        span.input_tokens = _tokens(row, "input", "prompt_tokens")
        span.output_tokens = _tokens(row, "output", "completion_tokens")
        span.metadata |= {key: row[key] for key in ("prompt_name", "prompt_version") if key in row}
    elif kind in ("TOOL", "RETRIEVER") or span.tool or tool_message(returned):
        fill_tool(span, given, returned)
    else:
        if kind == "AGENT" and dig(metadata, "langgraph_node") is None:
            span.role, span.name = "agent", name.removeprefix("invoke_agent ")
        fill_wrapper(span, given, returned)
    return span


def _rename_lone_agent(spans: list[Span]) -> None:
    """An agent that was given no name is recorded under a random id, which tells a reader nothing."""
    names = {span.agent or span.name for span in spans if span.agent or span.role == "agent"}
    if len(names) == 1 and _UUID.fullmatch(names.pop()):
        for span in spans:
            span.agent = "assistant"


def _put_under(whole: Span, spans: list[Span]) -> None:
    """The trace's own input then comes before its observations, and its output after them."""
    ids = {span.id for span in spans}
    for span in spans:
        span.parent = span.parent if span.parent in ids else whole.id
    whole.start = min((span.start for span in spans if span.start), default=None)
    spans.insert(0, whole)


def _trace(trace_id: str, rows: list[Recording]) -> Iterator[Item]:
    fields = {key: value for row in rows for key, value in row.items() if key != "observations"}
    listed = [one for row in rows for one in row["observations"]]
    observations: dict[str, Recording] = {}
    for row in (_snake_case(one) for one in listed if not isinstance(one, str)):
        observations.setdefault(as_text(row["id"]), {}).update(row)
    if not observations:
        yield Notice(_NO_OBSERVATIONS)
    whole = {"id": trace_id} | {key: fields.pop(key, None) for key in ("input", "output")}
    spans = [_span(row) for row in observations.values()]
    if not any(span.inputs or span.outputs for span in spans):
        _put_under(_span(whole), spans)
    _rename_lone_agent(spans)
    scores = [
        _snake_case(one)
        for one in as_list(parsed(fields.get("scores")), "scores")
        if not isinstance(one, str)
    ]
    automatic = [score for score in scores if score.get("source") != "ANNOTATION"]
    if hidden := len(scores) - len(automatic):
        yield Notice(f"scores that people gave were left out, so that annotators do not see them ({hidden})")
    fields["scores"] = [{key: score[key] for key in _SCORE_KEYS if key in score} for score in automatic]
    fields["metadata"] = unwrapped(fields.get("metadata"))
    fields.pop("id", None)
    sessions = (row.get("session_id") for row in (fields, *observations.values()))
    yield recorded_trace(trace_id, spans, fields, next(filter(None, sessions), None))


FORMAT = Format("langfuse", "Langfuse traces", _detect, gathered(partial(row_pieces, _rows), _trace))
