"""What AG2 (AutoGen 0.2) prints: `Sender (to Recipient):`, the message, and a rule."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from annotator.importers.chat.messages import OpenCalls
from annotator.importers.logs.text import LogEntry, cut, trim
from annotator.model.traces.trace import Part, Step, Trace

HEADER = re.compile(r"(?P<sender>\w[\w .-]{0,79}) \(to (?P<recipient>\w[\w .-]{0,79})\): {0,8}$")
RULE = "-" * 80
_NEXT_SPEAKER = "Next speaker: "
_CALL = re.compile(
    r"\*{5} Suggested (?:tool|function) [cC]all(?: \((?P<id>[^()]{0,200})\))?: "
    r"(?P<name>\S{1,200}) \*{5} {0,8}$"
)
_RESULT = re.compile(
    r"\*{5} Response from calling (?:tool|function) [(\"](?P<id>[^()\"]{0,200})[)\"] \*{5} {0,8}$"
)
_BLOCK_END = re.compile(r"\*{30,} {0,8}$")
_EXIT_CODE = re.compile(r"exitcode: (-?\d{1,9}) ")


@dataclass(slots=True)
class _Message:
    entry: LogEntry
    #: What the harness printed between the previous message and this one.
    before: list[str]

    @property
    def route(self) -> tuple[str, str]:
        return self.entry["sender"], self.entry["recipient"]

    @property
    def called_on(self) -> bool:
        return any(line.startswith(_NEXT_SPEAKER) for line in self.before)


def mark_code_result(step: Step) -> Step:
    """An executor reports its code's output as an ordinary message."""
    if step.kind == "message" and (match := _EXIT_CODE.match(step.content)):
        step.kind = "tool_result"
        step.parts = [Part("tool_result", step.content, step.agent, is_error=match[1] != "0" or None)]
    return step


def _messages(lines: Iterable[str]) -> tuple[list[_Message], list[str]]:
    """The messages, and the lines after the last."""
    messages: list[_Message] = []
    between: list[str] = []
    unclosed = False
    for entry in cut((RULE if line.rstrip() == RULE else line for line in lines), HEADER):
        if entry.header is None:
            between = entry.lines
            continue
        closed = RULE in entry.lines
        end = len(entry.lines) - 1 - entry.lines[::-1].index(RULE) if closed else len(entry.lines)
        entry.lines, after = entry.lines[:end], entry.lines[end + 1 :]
        if unclosed:
            # A header before the rule is only quoted.
            messages[-1].entry.lines += [entry.header[0], *entry.lines[1:]]
        else:
            messages.append(_Message(entry, between))
        between, unclosed = after, not closed
    return messages, between


def _parts(entry: LogEntry) -> list[Part]:
    parts = []
    for block in cut(entry.lines, _CALL, _RESULT):
        ends = [at for at, line in enumerate(block.lines) if _BLOCK_END.match(line)]
        if block.header is None:
            parts.append(Part("text", block.text))
            continue
        end = ends[-1] if ends else len(block.lines)
        text = trim("\n".join(block.lines[:end]))
        if block["name"]:
            parts.append(
                Part("tool_call", text.removeprefix("Arguments:").strip(), block["name"], block["id"] or None)
            )
        elif "calling function" in block.header[0]:
            parts.append(Part("tool_result", text, block["id"]))
        else:
            parts.append(Part("tool_result", text, call_id=block["id"]))
        if rest := trim("\n".join(line for line in block.lines[end + 1 :] if line != RULE)):
            parts.append(Part("text", rest))
    return parts or [Part("text", "")]


def _step(entry: LogEntry, calls: OpenCalls) -> Step:
    step = entry.step(entry["sender"], "")
    step.parts = _parts(entry)
    calls.pair(step.parts)
    types = {part.type for part in step.parts}
    if types == {"tool_result"}:
        tools = {part.name for part in step.parts}
        step.metadata["run_by"] = step.agent
        step.kind, step.agent = "tool_result", (tools.pop() if len(tools) == 1 else None) or "tool"
    elif "tool_call" in types:
        step.kind = "tool_call"
    return mark_code_result(step)


def _remarks(lines: list[str]) -> str:
    """Harness output, less the lines that only announce the next message."""
    routine = (_NEXT_SPEAKER, ">>>>>>>> USING AUTO REPLY", ">>>>>>>> EXECUTING", ">>>>>>>> NO HUMAN INPUT")
    return trim("\n".join(line for line in lines if not line.startswith(routine)))


def _trace(messages: list[_Message], after: list[str]) -> Trace:
    senders = {message.route[0] for message in messages}
    grouped = len(senders) > 1 or any(message.called_on for message in messages)
    managers = {message.route[1] for message in messages} - senders if grouped else set()
    calls = OpenCalls()
    steps: list[Step] = []
    # The group chats that are open, outermost first, with the step that each was started from.
    chats: dict[str, int | None] = {}
    for message in messages:
        step, recipient = _step(message.entry, calls), message.route[1]
        if recipient in managers:
            chats.setdefault(recipient, len(steps) - 1 if chats else None)
            while next(reversed(chats)) != recipient:
                chats.popitem()
            step.parent, step.metadata["chat"] = chats[recipient], recipient
        else:
            step.to = (recipient,)
        if steps and (remarks := _remarks(message.before)):
            step.metadata["printed_before"] = remarks
        steps.append(step)
    around = {"preamble": _remarks(messages[0].before), "epilogue": _remarks(after)}
    metadata = {key: text for key, text in around.items() if text}
    return Trace(steps, task=steps[0].content or None, system="AG2", metadata=metadata)


def console_traces(lines: Iterable[str]) -> Iterator[Trace]:
    """A new run starts where the opener speaks after a run's end, or in a group without being called on."""
    messages, after = _messages(lines)
    run: list[_Message] = []
    for message in messages:
        if len(run) > 1 and message.route == run[0].route and not message.called_on:
            ended = any(line.startswith(">>>>>>>> TERMINATING RUN") for line in message.before)
            if ended or run[1].called_on:
                # These lines may hold the finished run's score, so they stay with it.
                yield _trace(run, message.before)
                run, message.before = [], []
        run.append(message)
    if run:
        yield _trace(run, after)
