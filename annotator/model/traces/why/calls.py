"""Expected tool calls beside those that were made.

Each is paired with the closest call of that tool. A tool counts as a look-up by a word in its name; a missing
look-up is a remark, and an extra one is not listed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from rapidfuzz.distance import Prefix

from annotator.model.text import printable, to_json
from annotator.model.traces.hints import reads_as_an_error
from annotator.model.traces.trace import Part, Step
from annotator.model.traces.why.explanation import Contrast, Point, Standing
from annotator.model.traces.why.values import LONGEST, at, listed, words

OURS = "Calls (our comparison, not the grader's)"
#: Sources do not say which tools change anything, so this goes by the verb in the tool's name.
_LOOKS_UP = re.compile(
    r"(?:^|_)(?:get|search|find|list|read|check|can|calculate|think|test)(?:_|$)", re.IGNORECASE
)
_HANDS_OVER = "transfer_to_human_agents"
_INNER_FIELD = re.compile(r"\]\.[^\]]+$")
_MOST_COMPARED = 40
_MOST_CONTRASTS = 12
_MOST_UNEXPECTED = 50

_DEEPEST = 6
_BRIEF = 160


@dataclass(eq=False)
class Call:
    """`given` is the arguments, or their JSON. `compared` names those that count, if not all do."""

    name: str
    given: Any
    step: int | None = None
    result: Part | None = None
    compared: list[Any] | None = None

    @cached_property
    def arguments(self) -> dict[str, Any]:
        value = self.given
        if isinstance(value, str):
            try:
                value = json.loads(value or "{}")
            except (ValueError, RecursionError):
                value = self.given
        return value if isinstance(value, dict) else {} if value is None else {"arguments": value}

    @cached_property
    def error(self) -> str | None:
        if self.result is None:
            return None
        failed = self.result.is_error or reads_as_an_error(self.result.text[:_BRIEF])
        return words(self.result.text, 2 * _BRIEF) if failed else None

    @property
    def changes_data(self) -> bool:
        return self.name != _HANDS_OVER and not _LOOKS_UP.search(self.name)

    def gist(self, limit: int) -> str:
        return words(self.arguments or None, limit)


def calls_in(steps: Sequence[Step]) -> list[Call]:
    """Every call that was made, with its result."""
    calls: list[Call] = []
    waiting: dict[str | None, list[Call]] = defaultdict(list)
    for number, step in enumerate(steps):
        for part in step.parts:
            if part.type == "tool_call":
                calls.append(Call(part.name or "tool", part.text, number))
                waiting[part.call_id or part.name].append(calls[-1])
            elif part.type == "tool_result" and (open_calls := waiting[part.call_id or part.name]):
                # Ids repeat, so a result answers the latest call with its id.
                open_calls.pop().result = part
    return calls


def _expected(action: Any) -> Call:
    name, compared = at(action, "name"), at(action, "compare_args")
    # What is said on handing over is free text, which no grader compares.
    compared = [] if name == _HANDS_OVER else compared if isinstance(compared, list) else None
    return Call(words(name, _BRIEF), at(action, "arguments", "kwargs"), compared=compared)


_ABSENT: Any = object()


def _side(value: Any) -> str | None:
    return None if value is _ABSENT else words(value) or ("null" if value is None else "(empty)")


def _contrasts(path: str, expected: Any, actual: Any, depth: int = 0) -> Iterator[Contrast]:
    if expected == actual:
        return
    if depth < _DEEPEST and isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            sides = expected.get(key, _ABSENT), actual.get(key, _ABSENT)
            yield from _contrasts(f"{path}.{key}" if path else str(key), *sides, depth + 1)
    elif listed(expected) and listed(actual) and depth < _DEEPEST and isinstance(expected[0], dict | list):
        for index in range(max(len(expected), len(actual))):
            sides = tuple(side[index] if index < len(side) else _ABSENT for side in (expected, actual))
            yield from _contrasts(f"{path}[{index}]", sides[0], sides[1], depth + 1)
    else:
        wanted, got = _side(expected), _side(actual)
        if wanted == got:
            # They differ in type, in spacing, or past the point where they were cut.
            exact = to_json(expected), to_json(actual)
            start = max(Prefix.similarity(*exact) - _BRIEF // 4, 0)
            wanted, got = (printable("…" * bool(start) + text[start : start + _BRIEF]) for text in exact)
        yield Contrast(words(path, _BRIEF), wanted, got)


def _counted(wanted: Call, call: Call) -> dict[str, Any]:
    if wanted.compared is None:
        return call.arguments
    return {key: value for key, value in call.arguments.items() if key in wanted.compared}


def _distance(wanted: Call, made: Call) -> tuple[bool, bool, int]:
    """The first argument usually names what is acted on. Of the tries at that, one that worked counts."""
    expected, actual = _counted(wanted, wanted), _counted(wanted, made)
    differing = [key for key in expected | actual if expected.get(key) != actual.get(key)]
    return next(iter(expected), None) in differing, made.error is not None, len(differing)


def _pairs(wanted: list[Call], made: list[Call], *, near: bool) -> dict[Call, Call]:
    """For calls of one tool, the closest pairs first. Unless `near`, only equal calls are paired."""
    pairs: dict[Call, Call] = {}
    free = dict.fromkeys(made)
    for call in wanted:
        expected = _counted(call, call)
        same = (one for one in free if _counted(call, one) == expected and not (near and one.error))
        if found := next(same, None):
            pairs[call] = found
            del free[found]
    if near:
        left = [call for call in wanted if call not in pairs]
        close = product(left[:_MOST_COMPARED], list(free)[::-1][:_MOST_COMPARED])
        for call, found in sorted(close, key=lambda pair: _distance(*pair)):
            if call not in pairs and found in free:
                pairs[call] = found
                del free[found]
        pairs |= zip([call for call in left if call not in pairs], free, strict=False)
    return pairs


def _compared(wanted: Call, made: Call | None, fault: Standing) -> Point:
    if made is None:
        return Point(fault, f"{wanted.name} was expected and not made", detail=wanted.gist(LONGEST))
    contrasts = list(_contrasts("", _counted(wanted, wanted), _counted(wanted, made)))
    # A record that only gained fields, as when a search result is passed on whole, usually does no harm.
    telling = [one for one in contrasts if one.expected is not None or not _INNER_FIELD.search(one.name)]
    if not telling and made.error is None:
        text = f"{wanted.name}, with added fields" if contrasts else wanted.name
        return Point("note" if contrasts else "met", text, made.step, detail=made.gist(_BRIEF))
    told = ["had other arguments"] * bool(telling) + ["returned an error"] * (made.error is not None)
    if (more := len(telling) - _MOST_CONTRASTS) > 0:
        told[0] += f" ({more} are not listed)"
    shown = tuple(telling[:_MOST_CONTRASTS])
    return Point(fault, f"{wanted.name} {' and '.join(told)}", made.step, shown, made.error or made.gist(60))


def compare_calls(
    actions: Any, steps: Sequence[Step], *, changes: Standing, others: Standing, extras: Standing
) -> Iterator[Point]:
    """The standings are those of a difference in an expected call that changes data, of one in any
    other expected call, and of a change that was not expected.
    """
    expected = [_expected(action) for action in listed(actions) if at(action, "name")]
    made = calls_in(steps)
    if not made and any(step.kind == "tool_call" for step in steps):
        unread = "was expected; the calls made are plain text, and were not compared"
        yield from (Point("note", f"{call.name} {unread}", detail=call.gist(LONGEST)) for call in expected)
        return
    by_tool: dict[str, tuple[list[Call], list[Call]]] = defaultdict(lambda: ([], []))
    for side, calls in enumerate((expected, made)):
        for call in calls:
            by_tool[call.name][side].append(call)
    pairs: dict[Call, Call] = {}
    for wanted, found in by_tool.values():
        if wanted:
            # A look-up of something else is another look-up, and no mistake.
            pairs |= _pairs(wanted, found, near=wanted[0].changes_data or others == "missed")
    for call in expected:
        yield _compared(call, pairs.get(call), changes if call.changes_data else others)
    paired = set(pairs.values())
    unexpected = [call for call in made if call not in paired and not _LOOKS_UP.search(call.name)]
    for call in unexpected[-_MOST_UNEXPECTED:]:
        name = words(call.name, _BRIEF)
        if call.error is not None:
            yield Point("note", f"{name} returned an error", call.step, detail=call.error)
        else:
            fault = extras if call.changes_data else "note"
            yield Point(fault, f"{name} was not expected", call.step, detail=call.gist(_BRIEF))
    if earlier := unexpected[:-_MOST_UNEXPECTED]:
        yield Point("note", f"Earlier calls that were not expected: {len(earlier):,}", earlier[0].step)
