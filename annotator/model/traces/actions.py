"""Where the agents of two runs of a task did the same, and where they did not.

An action is an agent's tool call with its arguments, or its message after the last call.
"""

import json
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from annotator.model.traces.trace import Part, Trace

#: A step of each run.
Steps = tuple[int, int]


class Action(NamedTuple):
    """A call of `tool`, or with none a message. Actions are the same if their `key` is."""

    step: int
    tool: str
    content: Any

    @property
    def key(self) -> str:
        return json.dumps([self.tool, self.content], sort_keys=True)


def content_of(part: Part) -> Any:
    """What a part says, whatever the spacing and key order of a tool call's arguments."""
    try:
        return json.loads(part.text) if part.type == "tool_call" else part.text
    except (ValueError, RecursionError):
        return part.text


def _is_thought(arguments: Any) -> bool:
    """Some harnesses have the agent think aloud through a tool, which does nothing."""
    return isinstance(arguments, dict) and list(arguments) == ["thought"]


def actions_of(trace: Trace) -> list[Action]:
    """The agents' tool calls, then what they say after the last one. Talk in between never reads the same."""
    calls, said = list[Action](), list[Action]()
    for number, step in enumerate(trace.steps):
        for part in step.parts if step.by_agent else ():
            if part.type == "tool_call" and not _is_thought(content := content_of(part)):
                calls.append(Action(number, part.name or "tool", content))
                said = []
            elif part.type == "text" and step.kind != "thought" and (words := part.text.split()):
                said.append(Action(number, "", " ".join(words)))
    return calls + said


def _contrast(one: Action | None, other: Action | None) -> str:
    if one and other and one.tool == other.tool:
        if not (isinstance(one.content, dict) and isinstance(other.content, dict)):
            return f"the arguments of {one.tool}" if one.tool else "what is said"
        first, second = one.content, other.content
        names = [name for name in first | second if first.get(name, ...) != second.get(name, ...)]
        return f"{', '.join(names) or 'the arguments'} of {one.tool}"
    return " against ".join((each.tool or "a message") if each else "nothing" for each in (one, other))


@dataclass(frozen=True)
class Alignment:
    """`forks` are where the runs part, in order, each with what differs. `shared` actions precede them."""

    matches: list[Steps]
    forks: dict[Steps, str]
    shared: int

    @cached_property
    def fork_at(self) -> list[dict[int, tuple[int, str]]]:
        """For each side, the number of the first fork at a step, and what differs there."""
        forks = list(enumerate(self.forks.items()))[::-1]
        return [{steps[side]: (number, what) for number, (steps, what) in forks} for side in (0, 1)]

    @cached_property
    def _anchors(self) -> list[Steps]:
        return sorted([(0, 0), *self.matches, *self.forks])

    def across(self, side: int, step: int) -> int:
        """The step beside one of this side's: as far past the last match or fork, and short of the next."""
        anchors, other = self._anchors, 1 - side
        at = bisect_right(anchors, step, key=itemgetter(side))
        last = anchors[at - 1]
        beside = last[other] + step - last[side]
        return max(min(beside, anchors[at][other] - 1), last[other]) if at < len(anchors) else beside


def _matches(ones: list[str], others: list[str]) -> list[tuple[int, int]]:
    """The places of a longest common subsequence, which takes in all that the two begin with."""
    # rapidfuzz is slow to import.
    from rapidfuzz.distance import Indel

    blocks = Indel.opcodes(ones, others).as_matching_blocks()
    return [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]


def _gaps(matches: list[tuple[int, int]], size: int, other_size: int) -> list[tuple[range, range]]:
    bounds = pairwise([(-1, -1), *matches, (size, other_size)])
    between = ((range(last[0] + 1, match[0]), range(last[1] + 1, match[1])) for last, match in bounds)
    return [gap for gap in between if any(gap)]


def _stops(ones: list[str], others: list[str]) -> Iterator[tuple[int, int]]:
    """Where to look in a differing stretch, given its tools: at calls of one tool, and at each new tool."""

    def turns(tools: list[str], span: range) -> list[int]:
        return [span.start, *(at for at in span[1:] if tools[at] not in ("", tools[at - 1]))]

    # After different deeds, different words are no news.
    only_talk = not any(ones + others)
    alike = [pair for pair in _matches(ones, others) if ones[pair[0]] or only_talk]
    yield from alike
    for here, there in _gaps(alike, len(ones), len(others)):
        left, right = turns(ones, here), turns(others, there)
        for n in range(max(len(left), len(right))):
            yield left[min(n, len(left) - 1)], right[min(n, len(right) - 1)]


def _action(actions: list[Action], at: int) -> Action | None:
    return actions[at] if at < len(actions) else None


def align(first: Trace, second: Trace) -> Alignment:
    """Match as many actions as can be, in order; and between those, calls of the same tool."""
    ones, others = actions_of(first), actions_of(second)
    same = _matches([each.key for each in ones], [each.key for each in others])
    forks: dict[Steps, str] = {}
    for here, there in _gaps(same, len(ones), len(others)):
        tools = [ones[at].tool for at in here], [others[at].tool for at in there]
        for at, other_at in sorted(_stops(*tools)):
            one, other = _action(ones, here.start + at), _action(others, there.start + other_at)
            # A run with nothing more to do is shown at its end.
            steps = one.step if one else len(first.steps) - 1, other.step if other else len(second.steps) - 1
            forks.setdefault(steps, _contrast(one, other))
    shared = sum(pair == (at, at) for at, pair in enumerate(same))
    return Alignment([(ones[one].step, others[other].step) for one, other in same], forks, shared)
