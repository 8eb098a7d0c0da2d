"""mini-swe-agent trajectories, versions 1 and 2. The role `user` also carries results and complaints.

A reply that was refused for its format is a step before the complaint.
"""

import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.messages import USER, MessageReader, first_request
from annotator.importers.contract import Fit, Format, per_record
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.entries import each_entry, response_facts
from annotator.importers.values import as_id, as_object, as_text, dig, filled
from annotator.model.traces.trace import Part, Step, Trace

_RETURN_CODE = re.compile(r'(?:<returncode>|\{\s*"returncode": )(-?[0-9]{1,9})')
_FROM_PERSON = ("Interrupted by user", "The user added a new task", "Command not executed. The user")
_RESULT_OPENINGS = ("Observation:", "<exception>")


def _detect(source: Source) -> Fit:
    named = as_text(source.first.get("trajectory_format")).startswith("mini-swe-agent")
    return Fit.CERTAIN if named or dig(source.first, "info", "mini_version") else Fit.NO


def _as_chat(fields: dict[str, Any]) -> dict[str, Any]:
    """Models on OpenAI's Responses API log whole responses and their outputs in place of messages."""
    if fields.get("type") == "function_call_output":
        return {"role": "tool", "tool_call_id": fields.get("call_id"), "content": fields.get("output")}
    if "role" in fields or not isinstance(items := fields.get("output"), list):
        return fields
    return {
        "role": "assistant",
        "reasoning": "\n".join(one["text"] for item in items for one in item.get("summary") or []),
        "content": [one for item in items if item["type"] == "message" for one in item["content"]],
        "tool_calls": [item for item in items if item["type"] == "function_call"],
        **response_facts(fields),
    }


def _refused_reply(extra: dict[str, Any]) -> dict[str, Any] | None:
    """Version 2 keeps a reply that it could not act on only inside its complaint about it."""
    response = extra.get("response")
    if choices := dig(response, "choices"):
        return dict(choices[0]["message"])
    if dig(response, "output"):
        return _as_chat(as_object(response))
    text = extra.get("model_response") or response
    return {"role": "assistant", "content": text} if text and isinstance(text, str) else None


def _place_reply(step: Step, previous: Step) -> None:
    """Tell apart the shell, the harness and the person, who all answer as `user`."""
    text = step.content
    if as_text(step.metadata.get("interrupt_type")).startswith("User") or text.startswith(_FROM_PERSON):
        return
    if "returncode" in step.metadata or _RETURN_CODE.match(text) or text.startswith(_RESULT_OPENINGS):
        step.agent, step.kind, step.parts = "bash", "tool_result", [Part("tool_result", text, "bash")]
        if previous.kind == "message":
            previous.kind = "tool_call"
    elif previous.agent != USER or "interrupt_type" in step.metadata:
        step.agent, step.kind = "system", "system"


def _steps(messages: Any, info: Any) -> list[Step]:
    reader = MessageReader()
    steps: list[Step] = []

    def add(fields: dict[str, Any], locator: str) -> None:
        extra = dict(fields.pop("extra", None) or {})
        if extra.get("interrupt_type") == "FormatError" and (reply := _refused_reply(extra)):
            extra.pop("model_response", None)
            add(reply | {"extra": {"response": extra.pop("response", None)}}, locator)
        step = reader.step(_as_chat(fields), locator)
        step.metadata |= response_facts(extra.get("response"))
        step.metadata |= filled(extra, "response", "raw_output", "actions", "submission")
        if step.agent == "exit":
            step.agent, step.kind = "system", "event"
        elif step.agent == USER and any(earlier.kind != "system" for earlier in steps):
            _place_reply(step, steps[-1])
        if step.kind == "tool_result":
            match = _RETURN_CODE.match(step.content)
            failed = step.metadata.get("returncode", int(match[1]) if match else 0)
            step.parts[0].is_error = True if failed else None
        steps.append(step)

    each_entry(messages, "message", add)
    if steps and steps[-1].agent == "system" and not steps[-1].content and dig(info, "exit_status"):
        steps[-1].parts, steps[-1].kind = [Part("text", f"[exit: {as_text(info['exit_status'])}]")], "event"
    return steps


def _task(prompt: str | None, template: Any) -> str | None:
    """The prompt without the fixed text that its template puts around the task."""
    pieces = re.split(r"\{\{ ?task ?\}\}", as_text(template), maxsplit=1)
    if not prompt or len(pieces) != 2 or not prompt.startswith(pieces[0]):
        return prompt
    task, closing = prompt.removeprefix(pieces[0]), pieces[1].split("{")[0].rstrip()
    return (task.rsplit(closing, 1)[0] if closing else task).strip()


def _read_run(record: JsonRecord) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    steps = _steps(fields.pop("messages"), fields.get("info"))
    config = dig(fields, "info", "config")
    task_id = as_id(fields.pop("instance_id", None))
    yield TraceItem(
        Trace(
            steps,
            source_id=task_id,
            task=_task(first_request(steps), dig(config, "agent", "instance_template")),
            task_id=task_id,
            system="mini-swe-agent",
            model=as_id(dig(config, "model", "model_name")),
            metadata=fields,
        )
    )


FORMAT = Format("mini-swe-agent", "mini-swe-agent trajectories", _detect, per_record(_read_run))
