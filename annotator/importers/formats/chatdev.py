"""ChatDev's logs, including those from when it was called AgentTech.

A step is a turn, a phase's prompt, a code update or a test report. Role prompts are kept once, in the
metadata. A phase's prompt is a system step in the name of the agent that opens the phase. Parameter tables,
status lines and conclusions that repeat a turn are left out.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.text import LogEntry, cut, opening_matches, split_runs, trim
from annotator.model.traces.trace import Step, StepKind, Trace

_HEADER = re.compile(
    r"\[(?P<year>\d{4})-(?P<day>\d\d)-(?P<month>\d\d) (?P<clock>\d\d:\d\d:\d\d) [A-Z]{4,8}\](?: |$)"
)
_START = re.compile(r"\*\*\[Preprocessing\]\*\*|AgentTech Starts")
_TURN = re.compile(
    r"(?P<speaker>[^:]{1,80}): \*\*(?P<one>[^<]{1,80})<->(?P<other>[^:]{1,80}) on : "
    r"(?P<phase>[^,]{1,80}), turn (?P<turn>\d{1,9})\*\*"
)
_OLD_TURN = re.compile(r"\[(?P<turn>\d{1,9})\] AI (?:Assistant|User) \((?P<speaker>[^)]{1,80})\):")
_SECTION = re.compile(r"(?:(?P<speaker>[^:*]{1,80}): )?\*\*\[(?P<title>[^\]]{1,80})\]\*\*:?")
_NOISE = re.compile(r"flask app\.py did not start|HTTP Request: |log_filename: |AgentTech (?:Starts|Ends)")
_REPEATS = frozenset({"RolePlaying", "OpenAI_Usage_Info Send", "Execute Detail", "Rewrite Codes"})
_SETTING = re.compile(r"^\*\*(\w[\w ]{0,40})\*\*:", re.MULTILINE)
_PARAMETER = re.compile(r"^\| \*\*(model_type|phase_name|task_prompt)\*\* \| (.*) \|$", re.MULTILINE)
_TOKENS = re.compile(r"^(prompt|completion)_tokens: (\d{1,12})", re.MULTILINE)
_TOKEN_KEYS = {"prompt": "input_tokens", "completion": "output_tokens"}
_TASK_OPENS = "Here is a new customer's task: "
_PROMPT_ENDS = re.compile(r"\] {0,8}\n {0,8}\n")


def _detect(source: Source) -> Fit:
    said = (header.string[header.end() :] for header in opening_matches(source, _HEADER))
    ours = any(
        _START.match(line) or _TURN.match(line) or _OLD_TURN.match(line) or "**[Start Chat]**" in line
        for line in said
    )
    return Fit.SPECIFIC if ours else Fit.NO


def _step(entry: LogEntry, agent: str, text: str, kind: StepKind, **metadata: Any) -> Step:
    # ChatDev writes the day before the month.
    day, month = entry["day"], entry["month"]
    if month > "12":
        day, month = month, day
    time = f"{entry['year']}-{month}-{day}T{entry['clock']}" if entry.header else None
    return entry.step(agent, text, kind, time=time, **metadata)


class _Run:
    def __init__(self) -> None:
        self.trace = Trace([], system="ChatDev")
        self.phase: str | None = None
        # Both calls of a turn are logged before either reply.
        self.usage: deque[dict[str, int]] = deque()
        self.tokens: Counter[str] = Counter()
        self.opener: Step | None = None

    def add(self, entry: LogEntry) -> None:
        first, rest = entry.lines[0], trim("\n".join(entry.lines[1:]))
        if not entry.header:
            self.trace.metadata["preamble"] = entry.text
        elif turn := _TURN.match(first):
            self._turn(entry, turn, rest)
        elif turn := _OLD_TURN.match(first):
            said = trim(f"{first[turn.end() :].strip()}\n{rest}")
            self.trace.steps.append(_step(entry, turn["speaker"], said, "message", turn=int(turn["turn"])))
        elif section := _SECTION.match(first):
            self._section(entry, section, trim(f"{first[section.end() :].strip()}\n{rest}"))
        elif entry.text and (rest or not _NOISE.match(first)):
            self._event(entry)

    def _event(self, entry: LogEntry) -> None:
        self.trace.steps.append(_step(entry, "system", entry.text, "event"))

    def _turn(self, entry: LogEntry, turn: re.Match[str], body: str) -> None:
        speaker = turn["speaker"]
        usage = self.usage.popleft() if self.usage else {}
        said = self._without_role_prompt(body)
        step = _step(entry, speaker, said, "message", phase=turn["phase"], turn=int(turn["turn"]), **usage)
        step.to = (turn["other"] if speaker == turn["one"] else turn["one"],)
        if self.opener:
            self.opener.to, self.opener.metadata["phase"] = (turn["one"],), turn["phase"]
            self.opener = None
        self.trace.steps.append(step)

    def _section(self, entry: LogEntry, section: re.Match[str], body: str) -> None:
        trace, title = self.trace, section["title"]
        if title == "Preprocessing":
            pieces = _SETTING.split(body)
            settings = {key: value.strip() for key, value in zip(pieces[1::2], pieces[2::2], strict=True)}
            trace.task = settings.pop("task_prompt", None)
            trace.metadata.update(settings)
        elif title == "chatting":
            parameters = dict(_PARAMETER.findall(body))
            trace.task = trace.task or parameters.get("task_prompt")
            trace.model = trace.model or parameters.get("model_type", "").removeprefix("ModelType.") or None
            self.phase = parameters.get("phase_name")
        elif title == "Start Chat":
            # The phase's template, which the harness sends in an agent's name.
            said = self._without_role_prompt(body)
            self.opener = _step(entry, section["speaker"] or "system", said, "system", phase=self.phase)
            trace.steps.append(self.opener)
            self.usage.clear()
        elif title == "OpenAI_Usage_Info Receive":
            self.usage.append({_TOKEN_KEYS[key]: int(count) for key, count in _TOKENS.findall(body)})
            self.tokens.update(self.usage[-1])
            trace.metadata.update(self.tokens)
        elif title == "Test Reports":
            trace.steps.append(_step(entry, title, body, "tool_result"))
        elif title in ("Software Info", "Post Info"):
            trace.metadata["software_info"] = body
        elif title == "Seminar Conclusion":
            gist = body.strip().removeprefix("<INFO>").strip()
            if not any(gist in step.content for step in trace.steps[-4:] if step.kind == "message"):
                self._event(entry)
        elif title not in _REPEATS:
            self._event(entry)

    def _without_role_prompt(self, body: str) -> str:
        """Each message opens with a role prompt in brackets. It quotes the task, which may hold brackets."""
        text, task = f"{body}\n\n", self.trace.task
        end = _PROMPT_ENDS.search(text)
        if not text.startswith("[") or not end:
            return body
        if task and 0 <= (quoted := text.find(_TASK_OPENS + task)) < end.start():
            end = _PROMPT_ENDS.search(text, quoted + len(_TASK_OPENS + task)) or end
        prompt = text[1 : end.start()]
        if not task and _TASK_OPENS in prompt:
            stated = prompt.partition(_TASK_OPENS)[2]
            self.trace.task = stated.partition("\nTo complete the task")[0].removesuffix(".")
        prompts = self.trace.metadata.setdefault("role_prompts", [])
        if prompt not in prompts:
            prompts.append(prompt)
        return trim(text[end.end() :])


def _read(source: Source) -> Iterator[Item]:
    run = _Run()
    for entries in split_runs(cut(source.lines(), _HEADER), lambda entry: _START.match(entry.lines[0])):
        for entry in entries:
            run.add(entry)
        if run.trace.steps:
            yield TraceItem(run.trace, line=entries[0].line)
            run = _Run()
        elif run.trace.task:
            source.warn("this run stopped before any message, so it was left out", entries[0].line)
            run = _Run()


FORMAT = Format("chatdev", "ChatDev logs", _detect, _read)
