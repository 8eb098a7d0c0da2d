"""OpenManus logs, from one agent or a planning flow.

A run starts at `Executing step 1/`, except inside a planning flow, whose closing answer is by `PlanningFlow`.
At most the first call of a turn has its arguments logged, and the task usually is not. Server lines and
libraries' start-up lines go to the metadata.
"""

import re
from collections.abc import Iterator
from itertools import filterfalse

from annotator.importers.chat.messages import USER, first_request
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.text import LOGURU, LogEntry, cut, opening_matches, trim
from annotator.model.traces.trace import Part, Step, Trace

# Most messages open with an emoji, which is garbled in some encodings.
_ICON = r"(?:\S{1,12} )?"
_THOUGHT = re.compile(_ICON + r"(?P<agent>[^'\n]{1,80})'s thoughts: ?")
_ARGUMENTS = re.compile(_ICON + r"Tool arguments: ")
_CALL = re.compile(_ICON + r"Activating tool: '(?P<tool>[^'\n]{1,200})'")
_RESULT = re.compile(
    _ICON + r"Tool '(?P<tool>[^'\n]{1,200})' completed its mission! Result: ?"
    r"(?:Observed output of cmd `[^`\n]{1,200}` executed:\n?)?"
)
_REQUEST = re.compile(r"执行代理: ")
_TOKENS = re.compile(r"Token usage: Input=(\d{1,12}), Completion=(\d{1,12})")
_REPEATS = re.compile(
    _ICON
    + r"(?:Executing step \d|Tools being prepared: |.{1,80} selected \d{1,9} tools to use|Special tool ')"
)
#: Libraries log as they load, which they do again in each process that a tool starts.
_LIBRARY_LINE = re.compile(r"(?:DEBUG|INFO) {1,8}\[[\w.]{1,80}\] ")
_CLOSING = re.compile(r"^Plan completed:", re.MULTILINE)
_FLOW = "PlanningFlow"
_OPENS_RUN = ("Processing your request", "Creating initial plan")
_AGENT_MODULES = ("app.agent", "app.flow")


def _detect(source: Source) -> Fit:
    headers = opening_matches(source, LOGURU)
    said = (one.string[one.end() :] for one in headers if one["module"].startswith(_AGENT_MODULES))
    ours = any(line.startswith(("Executing step ", *_OPENS_RUN)) or _THOUGHT.match(line) for line in said)
    return Fit.SPECIFIC if ours else Fit.NO


class _Run:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.other: list[str] = []
        self.agent = "Manus"
        self.arguments = ""
        self.usage: dict[str, int] = {}
        self.started = self.planned = False

    def ends_before(self, entry: LogEntry) -> bool:
        """A planning flow can count from step 1 again within one run."""
        said = entry.lines[0]
        counts_anew = said.startswith("Executing step 1/") and not self.planned
        return self.started and (counts_anew or said.startswith(_OPENS_RUN))

    def add(self, entry: LogEntry) -> None:
        text = entry.text
        self.started |= text.startswith("Executing step ")
        self.planned |= entry["module"].startswith("app.flow")
        if thought := _THOUGHT.match(text):
            self.agent, self.arguments = thought["agent"], ""
            if (said := trim(text[thought.end() :])) not in ("", "None"):
                self._by_model(entry.step(self.agent, said, "thought"))
        elif arguments := _ARGUMENTS.match(text):
            # Only the arguments of a turn's first call are logged.
            self.arguments = text[arguments.end() :]
        elif call := _CALL.match(text):
            self._call(entry, call["tool"])
            self._printed_under(entry)
        elif result := _RESULT.match(text):
            if self.arguments:
                # A call to an unknown tool, or with bad arguments, is never activated.
                self._call(entry, result["tool"])
            self.steps.append(entry.step(result["tool"], text[result.end() :], "tool_result"))
        elif request := _REQUEST.match(text):
            self.steps.append(entry.step(USER, text[request.end() :]))
        elif tokens := _TOKENS.match(text):
            self.usage = {"input_tokens": int(tokens[1]), "output_tokens": int(tokens[2])}
            if self.planned and not any(map(_LIBRARY_LINE.match, entry.lines)):
                self._answer(entry, "\n".join(entry.lines[1:]))
        elif _REPEATS.match(text):
            self._printed_under(entry)
        elif self.planned and entry["module"] == "__main__" and (closing := _CLOSING.search(text)):
            # The flow's result repeats that of each step before it gives the answer.
            self._answer(entry, text[closing.end() :])
        elif entry["module"].startswith(_AGENT_MODULES) or entry["level"] in ("ERROR", "CRITICAL"):
            self.steps.append(entry.step("system", kind="event", level=entry["level"]))
        elif text:
            self.other.append(text)

    def _call(self, entry: LogEntry, tool: str) -> None:
        step = entry.step(self.agent, kind="tool_call")
        step.parts, self.arguments = [Part("tool_call", self.arguments, tool)], ""
        self._by_model(step)

    def _answer(self, entry: LogEntry, text: str) -> None:
        """A flow prints its closing answer as it streams in, and then logs it."""
        if (answer := text.strip()) and not any(step.content == answer for step in self.steps[-1:]):
            self._by_model(entry.step(_FLOW, answer))

    def _by_model(self, step: Step) -> None:
        step.metadata.update(self.usage)
        self.usage = {}
        self.steps.append(step)

    def _printed_under(self, entry: LogEntry) -> None:
        self.other += filter(_LIBRARY_LINE.match, entry.lines[1:])
        if printed := trim("\n".join(filterfalse(_LIBRARY_LINE.match, entry.lines[1:]))):
            self.steps.append(entry.step("system", printed, "event"))

    def item(self) -> TraceItem:
        metadata = {"other_output": "\n".join(self.other)} if self.other else {}
        return TraceItem(
            Trace(self.steps, task=first_request(self.steps), system="OpenManus", metadata=metadata)
        )


def _read(source: Source) -> Iterator[Item]:
    run = _Run()
    for entry in cut(source.lines(), LOGURU):
        if run.steps and run.ends_before(entry):
            ended, run = run, _Run()
            if ended.steps[-1].agent == USER:
                run.steps.append(ended.steps.pop())
            if ended.steps:
                yield ended.item()
        run.add(entry)
    if run.steps:
        yield run.item()


FORMAT = Format("openmanus", "OpenManus logs", _detect, _read)
