"""Magentic-One, and other teams that print through AutoGen's `Console`.

ComputerTerminal and FileSurfer give tool results. WebSurfer is an agent whose step holds its action and the
page. Installation output is metadata.
"""

import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.blocks import attachment
from annotator.importers.chat.messages import USER, first_request
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.text import LogEntry, cut, head_matches, trim
from annotator.model.traces.trace import Part, Step, StepKind, Trace

_ORCHESTRATOR = "MagenticOneOrchestrator"
_HEADER = re.compile(
    r"-{10} (?:(?P<type>\w{1,60})(?:\[\w{1,60}\])? \()?(?P<agent>\w[\w .-]{0,79})(?(type)\)) -{10} {0,8}$"
)
_HARNESS = re.compile(r"(?P<harness>(?:SCENARIO\.PY|RUN\.SH) [^!]{1,80}) !#!#")
_WARNING = re.compile(r"\S{0,300}(?:autogen_\w{1,20}[/\\]\S{1,200}|scenario)\.py:\d{1,9}: \w{0,40}Warning: ")
_USAGE = re.compile(r"\[Prompt tokens: (\d{1,12}), Completion tokens: (\d{1,12})\] {0,8}$")
_TRACEBACK = "Traceback (most recent call last):"
_TOOLS = ("ComputerTerminal", "FileSurfer")
_KINDS: dict[str, StepKind] = {
    "ThoughtEvent": "thought",
    "ToolCallRequestEvent": "tool_call",
    "ToolCallExecutionEvent": "tool_result",
    "CodeExecutionEvent": "tool_result",
    "HandoffMessage": "handoff",
    "MemoryQueryEvent": "event",
    "SelectSpeakerEvent": "event",
}


def _detect(source: Source) -> Fit:
    headers = head_matches(source, _HEADER)
    agents = [header["agent"] for header in headers]
    if agents[:1] in ([USER], [_ORCHESTRATOR]) and _ORCHESTRATOR in agents:
        return Fit.SPECIFIC
    # The output of installing packages can fill all that detection sees.
    installing = source.head.lstrip().startswith("RUN.SH STARTING") and not headers
    typed = bool(headers) and (headers[0]["type"] or "").endswith(("Message", "Event"))
    return Fit.GENERIC if installing or typed or agents[:1] == [USER] else Fit.NO


def _take_trailers(lines: list[str]) -> dict[str, Any]:
    """Remove what was printed after the message: token counts and the framework's Python warnings."""
    found: dict[str, Any] = {}
    while lines:
        if not lines[-1].strip():
            lines.pop()
        elif usage := _USAGE.match(lines[-1]):
            found |= {"input_tokens": int(usage[1]), "output_tokens": int(usage[2])}
            lines.pop()
        elif _WARNING.match(lines[-1]):
            found.setdefault("warnings", []).append(lines.pop())
        elif len(lines) > 1 and lines[-1].startswith("  ") and _WARNING.match(lines[-2]):
            lines.pop()
        else:
            break
    return found


def _step(entry: LogEntry) -> Step:
    metadata = _take_trailers(entry.lines)
    images = sum(line.rstrip() == "<image>" for line in entry.lines)
    text = trim("\n".join(line for line in entry.lines if line.rstrip() != "<image>"))
    agent = entry["agent"]
    kind = _KINDS.get(entry["type"], "tool_result" if agent in _TOOLS else "message")
    step = entry.step(agent, text, kind, **metadata)
    action, page = [*re.split(r"\n {0,8}\n", text, maxsplit=1), ""][:2]
    if agent == "WebSurfer" and kind == "message" and action.startswith("I ") and page:
        # It chooses its action, so it stays an agent; the page that follows is the browser's.
        step.parts = [Part("text", action), Part("tool_result", page, "browser")]
    step.parts += [attachment("image") for _ in range(images)]
    return step


def _take_crash(entry: LogEntry) -> list[Step]:
    if _TRACEBACK not in entry.lines:
        return []
    # A terminal's output may hold a traceback of its own, before the harness's.
    starts = [at for at, line in enumerate(entry.lines) if line == _TRACEBACK]
    start = starts[-1 if entry["agent"] in _TOOLS else 0]
    entry.lines, crash = entry.lines[:start], entry.lines[start:]
    return [entry.step("system", trim("\n".join(crash)), "event")]


def _companions(source: Source) -> list[Source]:
    """AutoGenBench leaves a task's reference answer beside its log."""
    answer = source.sibling("expected_answer.txt") if source.file_name == "console_log.txt" else None
    return [answer] if answer else []


def _read(source: Source) -> Iterator[Item]:
    entries = list(cut(source.lines(), _HEADER, _HARNESS))
    steps: list[Step] = []
    around: dict[str, list[str]] = {}
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        if entry["agent"] and not (
            entry["agent"] == "Summary" and entry.text.startswith("Number of messages")
        ):
            crash = _take_crash(entry) if following and "EXITED" in following["harness"] else []
            steps += [_step(entry), *crash]
        else:
            around.setdefault("epilogue" if steps else "preamble", []).extend([entry["harness"], entry.text])
    metadata = {key: "\n".join(filter(None, texts)) for key, texts in around.items()}
    if steps and "FINAL ANSWER:" in steps[-1].content and steps[-1].agent != USER:
        metadata["final_answer"] = steps[-1].content.rpartition("FINAL ANSWER:")[2].strip()
    for file in _companions(source):
        metadata["expected_answer"] = file.text().strip()
    system = "Magentic-One" if any(step.agent == _ORCHESTRATOR for step in steps) else "AutoGen"
    yield TraceItem(Trace(steps, task=first_request(steps), system=system, metadata=metadata))


FORMAT = Format("magentic-one", "Magentic-One and other AutoGen console logs", _detect, _read, _companions)
