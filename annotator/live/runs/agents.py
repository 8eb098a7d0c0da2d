"""Which agent made each call of a run, told from what the calls say.

Agents are told apart by their instructions, ignoring dates and numbers. A name comes from telemetry, a
message's `name`, a `transfer_to_X` call or "You are X", and is otherwise `agent-1`, `agent-2`.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from annotator.importers.chat.blocks import content_text
from annotator.importers.chat.messages import USER, read_messages
from annotator.importers.contract import MALFORMED
from annotator.importers.spans.span import Message, Span
from annotator.importers.values import as_id
from annotator.live.calls.wire import is_instruction, last_words
from annotator.model.traces.trace import Step

_ASSISTANT = "assistant"
_HANDOFF = re.compile(r"(?:transfer|hand_?off)_(?:back_)?to_(\w+)")
#: Numbers, ids and the words of a date.
_PASSING = re.compile(
    r"\b\w*\d[\w-]*|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]*day)?|[AP]M|May|June?|July?"
    r"|(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)(?:r?uary|ch|il|ust|t?em?ber|ober|t)?)\b"
)
_LINK = r"(?:who|that|which|and|for|with|in|of|at|on|to|from|an?|the)\b"
_OPENING = re.compile(
    r"(?:^|[.!] )You(?: are|'re) (?:playing the role of |acting as |simulating )?"
    r"(?:(?:an?|the) (?:helpful |simulated )?|(?=[A-Z]))([\w-]+(?: [\w-]+){0,3}?)"
    rf"(?= *$|[.,;:!]| \(| (?:\w+(?:ing|ed) )?{_LINK})",
    re.MULTILINE,
)


def _text(message: Message) -> str:
    return content_text(message.get("content"), {}).strip()


def _instructions(prompt: list[Message]) -> str:
    return "\n".join(map(_text, takewhile(is_instruction, prompt)))


@lru_cache(maxsize=64)
def _stated_name(instructions: str) -> str | None:
    found = _OPENING.search(instructions[:2_000])
    return found and (USER if found[1].lower() in (USER, "customer") else found[1])


def plays_user(prompt: list[Message]) -> bool:
    with suppress(*MALFORMED):
        return _stated_name(_instructions(prompt)) == USER
    return False


@dataclass(eq=False)
class Call:
    """`follows` is the call whose reply is the last in its prompt. `first` is its agent's first call."""

    span: Span
    tools: Any
    follows: "Call | None" = None

    def __post_init__(self) -> None:
        instructions = _instructions(self.span.inputs)
        self.stated, self.gist = _stated_name(instructions), _PASSING.sub("#", instructions)
        self.words, self.first = last_words(self.span.outputs), self
        parts = (part for step in read_messages(self.span.outputs) for part in step.parts)
        self.asks = [part for part in parts if part.type == "tool_call"]
        self.hands_to = next(
            (to[1] for part in self.asks if (to := _HANDOFF.fullmatch(part.name or ""))), None
        )

    def revises(self, last: "Call") -> bool:
        """Whether its instructions are those of the call that it follows, with notes added or changed."""
        opening, own = (re.split(r"[.\n]", each.gist, maxsplit=1)[0] for each in (last, self))
        return not last.hands_to and (opening, last.stated, last.tools) == (own, self.stated, self.tools)


def _group(calls: list[Call]) -> None:
    firsts: dict[tuple[str | None, str], Call] = {}
    by_words: dict[str | None, Call] = {}
    for before, call in zip([None, *calls], calls, strict=False):
        # A handoff may pass on none of the conversation.
        last = by_words.get(last_words(call.span.inputs)) or (before if before and before.hands_to else None)
        first = last.first if last and call.revises(last) else call
        call.follows, call.first = last, firsts.setdefault((call.stated, call.gist), first)
        if call.words:
            by_words[call.words] = call


def _names(calls: list[Call], told: dict[Call, str]) -> dict[Call, str | None]:
    """By each agent's first call. `told` are telemetry's names."""
    firsts = list(dict.fromkeys(call.first for call in calls))
    agents = [each for each in firsts if each.stated != USER] or firsts
    names: dict[Call, str | None] = {each: USER for each in firsts if each not in agents}
    if len(agents) == 1:
        return names | {agents[0]: told.get(agents[0], _ASSISTANT if names else None)}
    signed, handed = dict[Call, str](), dict[Call, str]()
    for call in calls:
        if last := call.follows:
            replies = [each for each in call.span.inputs if each.get("role") == _ASSISTANT]
            if replies and (name := as_id(replies[-1].get("name"))):
                signed.setdefault(last.first, name)
            if last.hands_to and last.first is not call.first:
                handed.setdefault(call.first, last.hands_to)
    for number, each in enumerate(agents, 1):
        found = (signed.get(each), handed.get(each), each.stated)
        free = (name for name in found if name and name not in names.values() and Step(name, []).by_agent)
        # Telemetry that names some agents and not this one takes it for the main one.
        is_main = told and each.span.parent
        names[each] = told.get(each) or (_ASSISTANT if is_main else next(free, f"agent-{number}"))
    return names


def _without_relayed(call: Call, others_said: Counter[str | None]) -> list[Message]:
    """Where agents talk to each other, each gets the other's replies as a user's messages."""
    kept = []
    for message in call.span.inputs:
        if message.get("role") != USER:
            kept.append(message)
        elif others_said[text := _text(message)] > 0:
            others_said[text] -= 1
        else:
            # Whatever a simulated user is told, the agent says.
            kept.append(
                message | {"role": _ASSISTANT, "name": _ASSISTANT} if call.span.agent == USER else message
            )
    return kept


def _caller(call: Call, before: list[Call], after: list[Call]) -> Call | None:
    """The call whose tool began this conversation: it holds the brief, or is answered only afterwards."""
    answered, later = {each.follows for each in before}, {each.follows for each in after}
    waiting = [each for each in before if each.asks and each not in answered and each.first is not call.first]
    brief = _text(call.span.inputs[-1]) if call.span.inputs else ""
    briefing = (each for each in waiting if brief and any(brief in part.text for part in each.asks))
    return next(briefing, None) or next((each for each in waiting if each in later), None)


def tell_apart(calls: list[Call], told: list[str | None]) -> list[Span]:
    """The calls' spans with their agents, and a span for each subagent. `told` are telemetry's names."""
    _group(calls)
    names = _names(calls, {call.first: name for call, name in zip(calls, told, strict=True) if name})
    for call, name in zip(calls, told, strict=True):
        call.span.agent = name or names[call.first]
    subagents = []
    for at, call in enumerate(calls if len({call.span.agent for call in calls}) > 1 else ()):
        span, last = call.span, call.follows
        if last and last.hands_to and last.span.agent != span.agent:
            last.span.to = span.agent
        if last:
            span.parent = span.parent or last.span.parent
        elif not span.parent and (caller := _caller(call, calls[:at], calls[at + 1 :])):
            span.parent = f"{span.id}, subagent"
            subagents.append(
                Span(span.parent, caller.span.id, role="agent", agent=span.agent, start=span.start)
            )
        others = (each.words for each in calls[:at] if each.span.agent != span.agent)
        span.inputs = _without_relayed(call, Counter(filter(None, others)))
    return [*subagents, *(call.span for call in calls)]
