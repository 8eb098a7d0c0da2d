"""Who&When: failed multi-agent runs, each with the step and the agent that its authors blame.

The task id is `question_ID`. The root cause becomes a review by `who-and-when`, which says nothing about
modes or other steps.
"""

import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.messages import USER
from annotator.importers.contract import Fit, Format, per_record
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.values import as_flag, as_id, as_list, as_object, as_text, as_whole_number, has_keys
from annotator.model.errors import DataError
from annotator.model.reviews.review import Review, RootCause
from annotator.model.traces.trace import Part, Step, Trace

_CREDIT = "Who&When (Zhang et al. 2025, arXiv:2505.00212)"
_ROLE = re.compile(r"(?P<agent>[^(]+) \((?:-> (?P<to>.+)|(?P<remark>.+))\)")
_TERMINALS = ("Computer_terminal", "ComputerTerminal")


def _detect(source: Source) -> Fit:
    marked = any(key in source.first for key in ("question_ID", "mistake_step", "mistake_agent"))
    return Fit.SPECIFIC if marked and has_keys(source.first, "history") else Fit.NO


def _step(index: int, message: Any) -> Step:
    fields = dict(as_object(message, f"message {index}"))
    text = as_text(fields.pop("content", None))
    # One split names the agent in `name`, beside a meaningless role; the other inside `role`.
    speaker = as_id(fields.pop("name", None)) or as_id(fields.pop("role", None))
    if speaker is None:
        raise DataError(f"message {index} has neither a name nor a role")
    step = Step(
        USER if speaker == "human" else speaker, [Part("text", text)], locator=str(index), metadata=fields
    )
    if speaker in _TERMINALS:
        step.kind = "tool_result"
    elif match := _ROLE.fullmatch(speaker):
        step.agent = match["agent"]
        if match["to"]:
            step.kind, step.to = "handoff", (match["to"],)
        elif match["remark"] == "thought":
            step.kind = "thought"
        else:
            fields["role"] = speaker
    return step


def _root_cause(fields: dict[str, Any], steps: list[Step]) -> RootCause | None:
    number = as_whole_number(fields.get("mistake_step"), "mistake_step")
    if number is None or not 0 <= number < len(steps):
        return None
    del fields["mistake_step"]
    blamed = as_id(fields.pop("mistake_agent", None))
    spellings = {step.agent.casefold(): step.agent for step in steps}
    agent = spellings.get(blamed.strip().casefold(), blamed) if blamed else None
    return RootCause(number, agent, as_id(fields.pop("mistake_reason", None)))


def _read_record(record: JsonRecord) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    steps = [_step(*entry) for entry in enumerate(as_list(fields.pop("history"), "history"))]
    cause = _root_cause(fields, steps)
    remarks: dict[str, Any] = {
        key: fields.pop(key) for key in ("mistake_type", "labels") if cause and key in fields
    }
    outcome_key = "is_correct" if "is_correct" in fields else "is_corrected"
    trace = Trace(
        steps,
        task=as_id(fields.pop("question", None)),
        task_id=as_id(fields.pop("question_ID", None)),
        success=as_flag(fields.pop(outcome_key, None), outcome_key),
        metadata=fields,
    )
    if cause is None:
        if stray := as_id(fields.get("mistake_step")):
            yield Notice(f"mistake_step {stray} is not a step of the trace, so it is kept only as metadata")
        yield TraceItem(trace)
        return
    speaker = steps[cause.step].agent
    if cause.agent and cause.agent.casefold() != speaker.casefold():
        yield Notice(f"the published root cause blames {cause.agent}, but step {cause.step} is by {speaker}")
    review = Review(
        "",
        "who-and-when",
        status="complete",
        selection="imported",
        source=_CREDIT,
        root_cause=cause,
        metadata=remarks,
    )
    yield TraceItem(trace, [review])


FORMAT = Format("who-and-when", "Who&When, with its published root causes", _detect, per_record(_read_record))
