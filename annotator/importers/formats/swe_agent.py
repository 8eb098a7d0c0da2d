"""SWE-agent .traj files. `trajectory` is the run; `history` tells it again and adds the prompts.

There is a task id only if the file itself names its instance. The demonstration goes to the metadata.
"""

import json
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from annotator.importers.chat.calls import call_part
from annotator.importers.chat.messages import MessageReader, first_request
from annotator.importers.chat.subagents import harness_step
from annotator.importers.contract import Fit, Format, per_record
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.entries import each_entry
from annotator.importers.values import as_id, as_list, as_object, as_text, dig, filled, has_keys
from annotator.model.traces.trace import Part, Step, StepKind, Trace


def _detect(source: Source) -> Fit:
    run = source.first
    turns = run.get("trajectory")
    fits = isinstance(turns, list) and has_keys(run, "history", "info")
    fits = fits or (source.suffix == ".traj" and ("trajectory" in run or "attempts" in run))
    return Fit.SPECIFIC if fits else Fit.NO


def _attempt_steps(attempt: dict[str, Any]) -> list[Step]:
    history = [one for one in as_list(attempt.get("history"), "history") if not dig(one, "is_demo")]
    prompts = takewhile(lambda message: message["role"] != "assistant", history)
    steps = [MessageReader().step(filled(one, "agent", "message_type"), "history") for one in prompts]
    replies: dict[str, deque[dict[str, Any]]] = defaultdict(deque)
    for message in history:
        if message["role"] == "assistant":
            replies[as_text(message.get("action")).strip()].append(message)

    def add(turn: dict[str, Any], locator: str) -> None:
        action = as_text(turn.pop("action")).strip()
        reply = replies[action].popleft() if replies[action] else {}
        thought, response = turn.pop("thought", None), turn.pop("response", None)
        said = as_text(thought if action and thought is not None else response or thought)
        calls = [call_part(call) for call in reply.get("tool_calls") or []]
        if calls:
            turn["command"] = action
        elif action:
            calls = [Part("tool_call", action, "bash")]
        parts = [Part("text", said)] if said or not calls else []
        observation, seconds = as_text(turn.pop("observation", None)), turn.pop("execution_time", None)
        state = turn.pop("state", None)
        kind: StepKind = "tool_call" if calls else "message"
        kept = filled(turn, "messages", "query")
        steps.append(Step("assistant", parts + calls, kind, locator=locator, metadata=kept))
        if calls:
            tool = calls[0].name or "tool"
            result = Part("tool_result", observation, tool, calls[0].call_id)
            facts = filled({"seconds": seconds, "state": state})
            steps.append(Step(tool, [result], "tool_result", locator=locator, metadata=facts))
        elif observation:
            steps.append(Step("system", [Part("text", observation)], "system", locator=locator))

    each_entry(attempt["trajectory"], "trajectory entry", add)
    return steps


def _issue(prompt: str | None) -> str | None:
    """The issue inside the default prompt, which is otherwise the same for every task."""
    _, found, rest = (prompt or "").partition("\nISSUE:\n")
    return rest.rsplit("\nINSTRUCTIONS:", 1)[0].strip() if found else prompt


def _read_run(record: JsonRecord) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    attempts = as_list(fields.get("attempts"), "attempts") or [fields]
    steps: list[Step] = []
    for number, attempt in enumerate(attempts, 1):
        if len(attempts) > 1:
            steps.append(harness_step(f"[attempt {number} of {len(attempts)}]"))
        steps += _attempt_steps(attempt)
    config = fields.get("replay_config") or attempts[0].get("replay_config")
    config = json.loads(config) if isinstance(config, str) else config
    task_id = as_id(dig(config, "problem_statement", "id") or fields.get("instance_id"))
    # A demonstration is another task's run, so its text is no step of this one.
    shown = [one.get("content") for one in attempts[0].get("history") or [] if one.get("is_demo")]
    fields |= {"replay_config": config, "demonstration": shown}
    yield TraceItem(
        Trace(
            steps,
            source_id=task_id,
            task=as_id(dig(config, "problem_statement", "text")) or _issue(first_request(steps)),
            task_id=task_id,
            system="SWE-agent",
            model=as_id(dig(config, "agent", "model", "name")),
            metadata=filled(fields, "trajectory", "history", "attempts"),
        )
    )


FORMAT = Format("swe-agent", "SWE-agent .traj files", _detect, per_record(_read_run))
