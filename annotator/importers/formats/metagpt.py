"""MetaGPT's log files and console output, and the two ways in which the MAST study recorded it.

A step is an action's start, a prompt, a reply or a logged event. A run starts at `Investment:` or `Config
loading done`, and is named by its time. Most entries name no role, so they go to the one that last woke or
acted. Polling lines are left out, and some replies are never logged.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from annotator.importers.chat.messages import USER, first_request, is_message
from annotator.importers.contract import Fit, Format, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.logs.text import LOGURU, LogEntry, cut, opening_matches, split_runs, trim
from annotator.importers.values import as_id, as_object, as_text, has_keys
from annotator.model.traces.trace import Step, Trace

_SYSTEM = "MetaGPT"
_ACTION = re.compile(r"(?P<agent>[^():]{0,80}\([^():]{0,80}\)): (?:ready to|to do) (?P<action>[^\s(]{1,200})")
_RUN_START = re.compile(r"Investment: \$|Config loading done")
_BOOKKEEPING = re.compile(
    r"Investment: \$|Config loading done|(?:max )?n_round=|Generating \S{1,500}\.(?:pdf|svg|png)\.\.$"
    r"|[^:]{1,170}: no news\. waiting|parsed_data:|prompt=['\"]You are "
)
_WAKES = re.compile(r"([^():]{0,80}\([^():]{0,80}\))(?: observed: \[|: self\._?rc\.state=)")
_COST = re.compile(r"Total running cost: .{1,200}prompt_tokens: (\d{1,12}), completion_tokens: (\d{1,12})")
_ROLE = re.compile(r"You are an? ([^,]{1,80}), named ([^,]{1,80}),")
_REQUIREMENT = re.compile(r"^\[(?:BOSS|Boss|Human|[Uu]ser): ([^\n]{1,20000})\]$", re.MULTILINE)
_LONGEST_REPR = 1_000_000

_COMMUNICATION = re.compile(
    r"\[(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\] "
    r"(?:NEW MESSAGES:|FROM: (?P<sender>.{0,200}?) TO: (?P<to>.{0,1000}))"
)
_BANNER = re.compile(r"=== (?:(?P<opens>MetaGPT Agent Communication Log)|Communication Log Ended).*")
_RULE = re.compile(r"^-{80}$", re.MULTILINE)
_SPEAKER = re.compile(r"(\w[\w ()-]{0,60}):(?: |\n|$)")


def _is_wrapper(value: Any) -> bool:
    return has_keys(value, "prompt", "content") and "| metagpt." in as_text(value["content"])


def _detect(source: Source) -> Fit:
    logged = any(header["module"].startswith("metagpt.") for header in opening_matches(source, LOGURU))
    ours = logged or opening_matches(source, _COMMUNICATION) or _is_wrapper(source.first)
    return Fit.SPECIFIC if ours else Fit.NO


def _chat(text: str) -> list[dict[str, Any]]:
    """The messages of a model call, which are logged as a Python literal."""
    if not text.startswith("[{") or len(text) > _LONGEST_REPR:
        return []
    try:
        messages = ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return []
    return messages if isinstance(messages, list) and all(map(is_message, messages)) else []


class _Run:
    """Most entries name no role, so they go to the one that last woke, started an action or was prompted."""

    def __init__(self) -> None:
        self.trace = Trace([], system=_SYSTEM)
        self.agent = "assistant"
        self.usage: dict[str, Any] = {}
        self.tokens: Counter[str] = Counter()
        self.replied_in = ""
        self.acted = False

    def add(self, entry: LogEntry) -> None:
        first, text, function = entry.lines[0], entry.text, entry["function"]
        streamed = trim("\n".join(entry.lines[1:]))
        replied_in, self.replied_in = self.replied_in, ""
        if not entry.header:
            self.trace.metadata["preamble"] = text
        elif action := _ACTION.match(first):
            self.agent = action["agent"]
            said = streamed or first.partition(": ")[2]
            self._act(
                entry.step(self.agent, said, "message" if streamed else "event", action=action["action"])
            )
        elif woken := _WAKES.match(first):
            self.agent = woken[1]
        elif cost := _COST.match(first):
            self.usage = {"input_tokens": int(cost[1]), "output_tokens": int(cost[2])}
            self.tokens.update(self.usage)
            self.trace.metadata.update(self.tokens)
            self._streamed(entry, streamed)
        elif not text or function == "_set_state" or _BOOKKEEPING.match(first):
            if entry["level"] != "DEBUG":
                self._streamed(entry, streamed)
        elif messages := _chat(text):
            self._prompt(entry, messages)
        elif function.startswith("_aask") and entry["level"] == "DEBUG":
            # The reply is logged, then logged again once parsed.
            if not (replied_in == function and text.startswith("{")):
                self._act(entry.step(self.agent, text.removeprefix("llm raw output:\n"), **self.usage))
                self.usage, self.replied_in = {}, function
        else:
            self._remark(entry, streamed)

    def _act(self, step: Step) -> None:
        self.acted = True
        self.trace.steps.append(step)

    def _streamed(self, entry: LogEntry, text: str) -> None:
        """On the console, a reply is printed under whatever was logged last."""
        if text:
            self._act(entry.step(self.agent, text))

    def _remark(self, entry: LogEntry, streamed: str) -> None:
        by_role = entry["level"] == "INFO" and entry["module"].startswith(
            ("metagpt.actions", "metagpt.roles")
        )
        if entry["module"].startswith("metagpt.actions.write_code") and "(Project Manager)" in self.agent:
            # Early versions' engineer takes over from the project manager without saying so.
            self.agent = "Engineer"
        if by_role and streamed:
            self._act(entry.step(self.agent))
        else:
            self.trace.steps.append(entry.step("system", kind="event", level=entry["level"]))
        self._find_task(entry.text)

    def _prompt(self, entry: LogEntry, messages: list[dict[str, Any]]) -> None:
        said = [trim(as_text(message.get("content"))) for message in messages]
        if messages[0]["role"] == "system" and len(said) > 1:
            role_prompt = said.pop(0)
            if role := _ROLE.match(role_prompt):
                self.agent = f"{role[2]}({role[1]})"
            self.trace.metadata.setdefault("role_prompts", {}).setdefault(self.agent, role_prompt)
        text, steps = "\n\n".join(said), self.trace.steps
        self._find_task(text)
        # Some actions log their prompt themselves, before the call does.
        if steps and steps[-1].kind == "event" and steps[-1].content == text:
            steps.pop()
        self._act(entry.step("system", text, "system", (self.agent,)))

    def _find_task(self, text: str) -> None:
        if not self.trace.task and (requirement := _REQUIREMENT.search(text)):
            self.trace.task = requirement[1]


def _run(entries: Iterable[LogEntry]) -> _Run:
    run = _Run()
    for entry in entries:
        run.add(entry)
    return run


def _read_loguru(source: Source) -> Iterator[Item]:
    preamble: list[LogEntry] = []
    idle = []
    for entries in split_runs(cut(source.lines(), LOGURU), lambda entry: _RUN_START.match(entry.lines[0])):
        if not entries[-1].header:
            preamble = entries
            continue
        run = _run([*preamble, *entries])
        preamble = []
        if run.acted:
            # Runs cut short can read alike, and only their time tells them apart.
            run.trace.source_id = next(entry["time"] for entry in entries if entry.header).replace(" ", "T")
            yield TraceItem(run.trace, line=entries[0].line)
        elif run.trace.steps:
            idle.append(entries[0].line)
    if idle:
        yield Notice(f"stretches of the log in which no role acts were left out: {len(idle)}", idle[0])


def _read_wrapper(record: JsonRecord) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    trace = _run(cut(re.split(r"\r?\n", as_text(fields.pop("content"))), LOGURU)).trace
    trace.source_id = as_id(fields.pop("run_id", None))
    trace.task = as_text(fields.pop("prompt", None)) or trace.task
    trace.metadata.update(fields)
    yield TraceItem(trace)


def _communication_steps(entry: LogEntry) -> Iterator[Step]:
    if not entry["time"]:
        return
    if entry["to"]:
        opening, found, content = entry.text.partition("CONTENT:")
        sender = USER if entry["sender"] == "Human" else entry["sender"] or "system"
        to = tuple(sorted(set(re.findall(r"'([^']+)'", entry["to"])) - {"<all>"}))
        action = opening.removeprefix("ACTION:").strip() if found else None
        said = trim(content if found else opening).removesuffix("-" * 80)
        yield entry.step(sender, trim(said), to=to, action=action)
        return
    for block in filter(None, map(trim, _RULE.split(entry.text))):
        if speaker := _SPEAKER.match(block):
            yield entry.step(USER if speaker[1] == "Human" else speaker[1], trim(block[speaker.end() :]))
        else:
            yield entry.step("system", block, "event")


def _read_communication(source: Source) -> Iterator[Item]:
    for entries in split_runs(cut(source.lines(), _COMMUNICATION, _BANNER), lambda entry: entry["opens"]):
        steps = [step for entry in entries for step in _communication_steps(entry)]
        outside = "\n".join(entry.text for entry in entries if not entry["time"] and entry.text)
        if steps:
            metadata = {"other_output": outside} if outside else {}
            trace = Trace(steps, task=first_request(steps), system=_SYSTEM, metadata=metadata)
            yield TraceItem(trace, line=entries[0].line)


def _read(source: Source) -> Iterator[Item]:
    if opening_matches(source, _COMMUNICATION):
        return _read_communication(source)
    if _is_wrapper(source.first):
        return read_each(source.records(), _read_wrapper)
    return _read_loguru(source)


FORMAT = Format("metagpt", "MetaGPT logs and console output", _detect, _read)
