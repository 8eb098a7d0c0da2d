"""tau2-bench results: simulations in one file, or in a folder beside it. Voice runs have ticks.

Task ids read `tau2-airline-7`, so they never pair with tau-bench's. The task is the simulated user's
instructions, and the policy is `system_prompt` in the metadata. A model's `review` is left out.
"""

import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.messages import MessageReader, first_request
from annotator.importers.contract import MALFORMED, Fit, Format, cause_of
from annotator.importers.files.json_values import as_items
from annotator.importers.files.source import Source
from annotator.importers.formats.tau_bench import is_full_reward
from annotator.importers.items import Broken, Item, Notice
from annotator.importers.logs.entries import each_entry, token_counts, trace_or_run
from annotator.importers.values import (
    as_id,
    as_list,
    as_object,
    as_text,
    as_whole_number,
    dig,
    filled,
    has_keys,
)
from annotator.model.traces.trace import Step, Trace

_POLICY_TITLE = re.compile(r"# (\w{1,40}) agent policy", re.IGNORECASE)
_UNREAD = ("raw_data", "audio_content", "turn_idx", "is_audio", "is_final_chunk", "contains_speech")
_REVIEWS = ("review", "user_only_review")
_OVERLAP = "Both sides can speak at once; steps are in the order in which they began."


def _is_simulation(value: Any) -> bool:
    return has_keys(value, "task_id", "termination_reason") and ("messages" in value or "ticks" in value)


def _is_results(value: Any) -> bool:
    return has_keys(value, "tasks") and has_keys(value.get("info"), "agent_info", "environment_info")


def _detect(source: Source) -> Fit:
    return Fit.SPECIFIC if _is_results(source.first) or _is_simulation(source.first) else Fit.NO


def _companions(source: Source) -> list[Source]:
    if not _is_results(source.first) or source.first.get("simulations"):
        return []
    return [one for one in source.siblings("simulations") if one.suffix == ".json"]


class _Conversation:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._reader = MessageReader()
        self._speaking: dict[str, tuple[Step, set[str]]] = {}

    def message(self, fields: dict[str, Any], locator: str) -> None:
        if "tool_messages" in fields:
            each_entry(fields["tool_messages"], "result", lambda one, _: self.message(one, locator))
            return
        facts = token_counts(fields.pop("usage", None))
        facts |= {
            "time": fields.pop("timestamp", None),
            "seconds": fields.pop("generation_time_seconds", None),
        }
        if fields.get("role") == "tool":
            fields |= {"tool_call_id": fields.pop("id", None), "is_error": fields.pop("error", None) or None}
        step = self._reader.step(filled(fields, *_UNREAD) | facts, locator)
        if step.kind == "tool_result" and step.metadata.pop("requestor", None) == "user":
            step.to = ("user",)
        self.steps.append(step)

    def tick(self, tick: dict[str, Any], locator: str) -> None:
        for side, role in (("agent", "assistant"), ("user", "user")):
            opening = {"role": role, "timestamp": tick.get("timestamp")}
            self._speech(tick.get(f"{side}_chunk") or {}, opening, locator)
            if calls := tick.get(f"{side}_tool_calls") or dig(tick, f"{side}_chunk", "tool_calls"):
                self._speaking.pop(role, None)
                self.message({**opening, "tool_calls": calls}, locator)
            for result in as_list(tick.get(f"{side}_tool_results"), "tool results"):
                self.message(dict(result), locator)

    def _speech(self, chunk: dict[str, Any], opening: dict[str, Any], locator: str) -> None:
        role, text = opening["role"], as_text(chunk.get("content"))
        utterances = set(chunk.get("utterance_ids") or [])
        step, before = self._speaking.get(role, (None, set()))
        if not text:
            # A pause ends a turn once someone else has begun.
            if step and step is not self.steps[-1] and not chunk.get("contains_speech"):
                del self._speaking[role]
            return
        fresh = bool(utterances and before and utterances.isdisjoint(before))
        if step and (not fresh or step is self.steps[-1]):
            step.parts[0].text += f" {text}" if fresh else text
        else:
            self.message({**opening, "content": text}, locator)
            step = self.steps[-1]
        self._speaking[role] = (step, utterances)


def _scenario(task: Any) -> str | None:
    told = dig(task, "user_scenario", "instructions")
    if isinstance(told, dict):
        told = "\n\n".join(as_text(text).strip() for text in filled(told, "domain").values())
    return as_id(told) or as_id(dig(task, "ticket"))


def _read_simulation(value: Any, info: Any, tasks: dict[str | None, Any]) -> Iterator[Item]:
    fields = dict(as_object(value, "a simulation"))
    conversation = _Conversation()
    messages, ticks = fields.pop("messages", None), fields.pop("ticks", None)
    if ticks:
        each_entry(ticks, "tick", conversation.tick)
        fields["order"] = _OVERLAP
    else:
        each_entry(messages, "message", conversation.message)
    policy = as_text(fields.pop("policy", None) or dig(info, "environment_info", "policy"))
    title = _POLICY_TITLE.search(policy[:200])
    domain = as_id(dig(info, "environment_info", "domain_name")) or (title[1].lower() if title else None)
    number, trial = as_id(fields["task_id"]), as_whole_number(fields.pop("trial", None), "trial")
    # Every domain numbers its tasks from 0, and they are not the first tau-bench's tasks.
    task_id = f"tau2-{domain}-{number}" if domain and number else None
    if not domain:
        yield Notice("the domain is unknown, so there is no task id; import the folder with results.json")
    if any(fields.get(key) for key in _REVIEWS):
        yield Notice(f"the model's review of task {number} was left out, so that annotators do not see it")
    fields |= {"domain": domain, "system_prompt": policy, "task": tasks.get(number)}
    fields |= {"user_model": dig(info, "user_info", "llm"), "git_commit": dig(info, "git_commit")}
    fields["llm_args"] = dig(info, "agent_info", "llm_args")
    yield from trace_or_run(
        Trace(
            conversation.steps,
            source_id=as_id(fields.get("id")),
            name=f"{task_id}-trial-{trial}" if task_id and trial is not None else task_id or "",
            task=_scenario(tasks.get(number)) or first_request(conversation.steps),
            task_id=task_id,
            repeat=trial,
            success=is_full_reward(dig(fields, "reward_info", "reward")),
            system=as_id(dig(info, "agent_info", "implementation")),
            model=as_id(dig(info, "agent_info", "llm")),
            metadata=filled(fields, *_REVIEWS),
        )
    )


def _simulations(source: Source, value: Any) -> Iterator[tuple[str, Any]]:
    if not _is_results(value):
        yield "the simulation", value
        return
    for index, simulation in enumerate(as_items(value.get("simulations"), "simulations")):
        yield f"simulation {index}", simulation
    for other in _companions(source):
        yield from ((other.name, record.value) for record in other.records())


def _read(source: Source) -> Iterator[Item]:
    for record in source.records(["simulations"]):
        info = dig(record.value, "info")
        tasks = {as_id(dig(task, "id")): task for task in as_list(dig(record.value, "tasks"), "tasks")}
        for place, simulation in _simulations(source, record.value):
            try:
                yield from list(_read_simulation(simulation, info, tasks))
            except MALFORMED as error:
                yield Broken(f"{place}: {cause_of(error)}", record.line)


FORMAT = Format("tau2-bench", "tau2-bench results, text or voice", _detect, _read, _companions)
