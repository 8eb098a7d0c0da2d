"""Transcripts: plain `Speaker: text`, aider's chat history, and what LangChain's `pretty_print` writes.

A turn opens with `Name:`, `**Name**:` or `Name -> Other:`, optionally after `[time]`. Labels such as `Note:`,
and lines in code blocks, continue the turn. Each aider session is a trace, and aider's own output is a tool
result. `pretty_print` does not show which results are errors, and every argument becomes text.
"""

import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.messages import USER, MessageReader, first_request
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.logs.text import LogEntry, cut, head_lines, opening_matches, strip_ansi, trim
from annotator.importers.logs.turns import is_dialogue, may_be_log, speaker_turns, turn_step
from annotator.importers.values import dig, evaluated, filled
from annotator.model.errors import DataError, arg
from annotator.model.traces.trace import Step, Trace

_TITLE_LINES = 2
_AIDER_SESSION = re.compile(r"# aider chat started at (?P<session>[\d :-]{19})")
# Aider ends what it marks with two spaces, unlike the model's own headings and quotations.
_AIDER_MARKED = re.compile(r"^(####|>)(?= ) ?((?:.+\n){0,20}?.*)  $", re.MULTILINE)
_AIDER_TRIMMED = re.compile(r"^(####|>)(?: |$)(.*)", re.MULTILINE)
_AIDER_SPEAKERS = {"####": USER, ">": "aider", "": "assistant"}
_PRINTED = re.compile(
    r"={20,40} (?P<type>Human|Ai|System|Tool|Function|Chat)(?:messagechunk)? Message ={20,40}\s*$"
)
_PRINTED_CALL = re.compile(r"^  (\S{1,200}) \((\S{0,200})\)\n Call ID: \2\n", re.MULTILINE)
_PRINTED_ARGUMENT = re.compile(r"\n    (\w{1,80}):(?: |$)", re.MULTILINE)


def _detect(source: Source) -> Fit:
    if not may_be_log(source):
        return Fit.NO
    if _AIDER_SESSION.match(source.head.lstrip()):
        return Fit.SPECIFIC
    if opening_matches(source, _PRINTED):
        return Fit.FALLBACK
    preamble, *turns = speaker_turns(head_lines(source))
    opens_early = sum(bool(line.strip()) for line in preamble.lines) <= _TITLE_LINES
    return Fit.FALLBACK if opens_early and is_dialogue(turns) else Fit.NO


def _item(steps: list[Step], preamble: str = "", **fields: Any) -> TraceItem:
    return TraceItem(
        Trace(steps, task=first_request(steps), metadata=filled({"preamble": preamble}), **fields)
    )


def _aider_steps(session: LogEntry) -> list[Step]:
    text = "\n".join(session.lines)
    opening, *pieces = (_AIDER_MARKED if _AIDER_MARKED.search(text) else _AIDER_TRIMMED).split(text)
    stretches = [("", opening)]
    for mark, marked, unmarked in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        stretches += [(mark, marked), ("", unmarked)]
    turns: list[tuple[str, LogEntry]] = []
    line = session.line
    for mark, said in stretches:
        if mark or said.strip():
            if not turns or turns[-1][0] != mark:
                turns.append(
                    (mark, LogEntry(line + said.count("\n", 0, len(said) - len(said.lstrip())), None))
                )
            turns[-1][1].lines.append(said)
        line += said.count("\n")
    return [
        turn.step(_AIDER_SPEAKERS[mark], kind="tool_result" if mark == ">" else "message")
        for mark, turn in turns
    ]


def _aider_sessions(source: Source) -> Iterator[Item]:
    for session in cut(source.lines(), _AIDER_SESSION):
        steps = _aider_steps(session)
        if any(step.kind == "message" for step in steps):
            yield _item(steps, source_id=session["session"], system="aider")
        else:
            yield Notice("nothing was said in this session, so it is left out", session.line)


def _printed_message(entry: LogEntry) -> dict[str, Any]:
    """The message that was printed, except that every argument has become text."""
    text, name = "\n".join(map(str.rstrip, entry.lines[1:])), None
    if text.startswith("Name: "):
        name, _, text = text.removeprefix("Name: ").partition("\n")
    text, *pieces = _PRINTED_CALL.split(text)
    calls = []
    for tool, call_id, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        unnamed, *named = _PRINTED_ARGUMENT.split(rest.rstrip().removeprefix("  Args:"))
        arguments = rest.strip() if unnamed else dict(zip(named[::2], named[1::2], strict=True))
        calls.append({"name": tool, "id": call_id, "args": arguments})
    content: Any = trim(re.sub(r"(?:Invalid )?Tool Calls:\n$", "", text) if calls else text)
    if entry["type"] == "Ai" and content.startswith("[{'"):
        # Content blocks are printed as Python.
        blocks = evaluated(content)
        content = blocks if all(dig(block, "type") for block in blocks) else content
    return {"type": entry["type"].lower(), "name": name, "content": content, "tool_calls": calls}


def _read(source: Source) -> Iterator[Item]:
    if _AIDER_SESSION.match(source.head.lstrip()):
        yield from _aider_sessions(source)
    elif opening_matches(source, _PRINTED):
        reader, entries = MessageReader(), list(cut(source.lines(), _PRINTED))
        steps = [reader.step(_printed_message(one), f"line {one.line}") for one in entries if one.header]
        yield _item(steps, "" if entries[0].header else entries[0].text, system="LangChain")
    else:
        preamble, *turns = speaker_turns(strip_ansi(source.text()).split("\n"))
        if not turns:
            raise DataError(f"no steps were found: no line names a speaker; try {arg('format')} log")
        yield _item([turn_step(turn, turn["speaker"], turn["to"]) for turn in turns], preamble.text)


FORMAT = Format("transcript", "`Speaker: text`, aider's history and LangChain's pretty_print", _detect, _read)
