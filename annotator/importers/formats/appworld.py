"""AppWorld runs in which a supervisor writes code and hands requests to one agent for each app.

Each task is a trace. App agents nest under the supervisor's call, and a reply that is printed again as it is
passed on appears once.
"""

import json
import re
from collections.abc import Iterator
from textwrap import dedent

from annotator.importers.chat.messages import USER
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.logs.text import LogEntry, cut, head_lines, split_runs, trim
from annotator.importers.values import dig
from annotator.model.traces.trace import Step, Trace

_SUPERVISOR = "Supervisor"
_BANNER = re.compile(r"\*{10,40} Task \d{1,9}/\d{1,9} \((?P<task>[^()]{1,80})\) {1,4}\*{10,40} {0,8}$")
_HEADER = re.compile(
    r"(?: {4})?(?:Response from (?P<speaker>\w[\w ]{0,59}) Agent"
    r"|Response from (?P<api>\w{1,60}) API"
    r"|Message to (?P<receiver>\w[\w ]{0,59}) Agent"
    r"|Reply from (?P<replier>\w[\w ]{0,59}) Agent to (?P<asker>\w{1,60})"
    r"|(?P<loop>Entering|Exiting) \w[\w ]{0,59} Agent message loop"
    r"|Code Execution Output) {0,8}$"
)
_EVALUATION = re.compile(r"(?P<evaluation>Evaluation) {0,8}$")
_OPENING_LINES = 20


def _detect(source: Source) -> Fit:
    lines = head_lines(source)
    opens = any(_BANNER.match(line) or _HEADER.match(line) for line in lines[:_OPENING_LINES])
    return (
        Fit.SPECIFIC
        if opens and any(line.rstrip() == "Response from Supervisor Agent" for line in lines)
        else Fit.NO
    )


def _agent(name: str) -> str:
    return _SUPERVISOR if name.lower() == "supervisor" else name.lower()


def _text(entry: LogEntry) -> str:
    return trim(dedent("\n".join(entry.lines)))


def _steps(entries: list[LogEntry]) -> list[Step]:
    steps: list[Step] = []
    parent: int | None = None
    request_due = False
    for entry in entries:
        text = _text(entry)
        if entry["loop"]:
            request_due = entry["loop"] == "Entering"
            parent = len(steps) - 1 if request_due and steps else None
            if not text:
                continue
            step = entry.step("system", text, "event")
        elif entry["speaker"]:
            step = entry.step(_agent(entry["speaker"]), text)
        elif entry["replier"]:
            step = entry.step(_agent(entry["replier"]), text, to=(_agent(entry["asker"]),))
        elif entry["receiver"] and request_due:
            step = entry.step(_SUPERVISOR, text, "handoff", (_agent(entry["receiver"]),))
        elif entry.header is None or entry["task"]:
            step = entry.step(USER, text)
        elif steps and steps[-1].content == text and (steps[-1].to or steps[-1].kind == "tool_result"):
            # A reply or an output is printed again each time that it is passed on.
            continue
        else:
            to = (_agent(entry["receiver"]),) if entry["receiver"] else ()
            step = entry.step(entry["api"] or "code execution", text, "tool_result", to)
        request_due = request_due and bool(entry["loop"])
        step.parent = parent
        steps.append(step)
    return steps


def _read_run(entries: list[LogEntry]) -> Iterator[Item]:
    steps = _steps([entry for entry in entries if not entry["evaluation"]])
    task = steps[0].content if steps and steps[0].agent == USER else None
    trace = Trace(steps, task=task or None, task_id=entries[0]["task"] or None, system="AppWorld")
    for entry in entries:
        if not entry["evaluation"]:
            continue
        text = entry.text.lstrip()
        try:
            trace.metadata["evaluation"], end = json.JSONDecoder().raw_decode(text)
        except ValueError:
            trace.metadata["evaluation"] = text
            yield Notice("the evaluation is cut off or is not JSON, so the outcome is unknown", entry.line)
            continue
        success = dig(trace.metadata, "evaluation", "success")
        trace.success = success if isinstance(success, bool) else None
        if rest := text[end:].strip():
            trace.metadata["epilogue"] = rest
    yield TraceItem(trace, line=entries[0].line)


def _read(source: Source) -> Iterator[Item]:
    preamble = None
    for run in split_runs(cut(source.lines(), _BANNER, _HEADER, _EVALUATION), lambda entry: entry["task"]):
        if len(run) == 1 and run[0].header is None:
            preamble = run[0].text
            continue
        for item in _read_run(run):
            if preamble and isinstance(item, TraceItem):
                item.trace.metadata["preamble"], preamble = preamble, None
            yield item


FORMAT = Format("appworld", "AppWorld logs of a supervisor and app agents", _detect, _read)
