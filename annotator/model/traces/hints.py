"""Places worth a look, found without a model. A hint is never a label.

A repeat is one of the agent's last 100 turns again: the same tool calls, or at least 40 characters that are
92% alike. An error is a result that its source does not flag, but that opens with one, or holds a traceback,
a non-zero exit code or an error field near its start.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from rapidfuzz import fuzz, process

from annotator.model.memo import remembered
from annotator.model.text import simplified
from annotator.model.traces.trace import Step, Trace

_ALIKE = 92
_SHORTEST = 40
# Bounds on the work for one step, so that hints keep up with the keys on any trace.
_COMPARED_CHARACTERS = 2_000
_EARLIER_TURNS = 100

_ERROR = re.compile(
    r"""\A[\s\[<*]{0,3}(?:error|exception|fatal|failed)\b
    | \A\w{1,40}(?:Error|Exception)\b
    | Traceback\ \(most\ recent\ call\ last\)
    | \bexit\ ?code:?\ (?!0\b)-?\d
    | ["'](?:errors?|exception)["']:\ ?(?!\ |null|none|false|0|""|''|\[\]|\{\})
    | ["'](?:ok|success)["']:\ ?false
    | ["']status["']:\ ?["'](?:error|fail)""",
    re.IGNORECASE | re.VERBOSE,
)
#: Whatever matches has one of these, and looking for them is far quicker.
_IN_EVERY_ERROR = ("error", "exception", "fatal", "fail", "traceback", "exit", "false")


@dataclass(frozen=True, slots=True)
class Hint:
    """`earlier` is the step that a repeat resembles."""

    kind: Literal["repeat", "error"]
    earlier: int | None = None


def reads_as_an_error(text: str) -> bool:
    start = text[:_COMPARED_CHARACTERS]
    return any(map(start.lower().__contains__, _IN_EVERY_ERROR)) and _ERROR.search(start) is not None


def reports_an_error(step: Step) -> bool:
    """Whether a tool result reads like an error although the source does not flag it as one."""
    results = (part for part in step.parts if part.type == "tool_result" or step.kind == "tool_result")
    return any(not part.is_error and reads_as_an_error(part.text) for part in results)


class Hints:
    """A trace's hints, worked out for a step when it is first asked about."""

    def __init__(self, trace: Trace) -> None:
        self._steps = trace.steps
        self._turns: dict[str, list[int]] = defaultdict(list)
        for number, step in enumerate(trace.steps):
            if step.by_agent:
                self._turns[step.agent].append(number)

    @remembered
    def _saying(self, number: int) -> tuple[str, str]:
        """A step's tool calls, and its words with the middle of a long text left out."""
        parts, half = self._steps[number].parts, _COMPARED_CHARACTERS // 2
        calls = "\n".join(part.readable for part in parts if part.type == "tool_call")
        text = "\n".join(part.text for part in parts if part.type in ("text", "reasoning"))
        return calls, simplified(text if len(text) <= 2 * half else text[:half] + text[-half:])

    def _repeated(self, number: int) -> int | None:
        turns = self._turns[self._steps[number].agent]
        place = bisect_left(turns, number)
        earlier = turns[max(place - _EARLIER_TURNS, 0) : place][::-1]
        calls, words = self._saying(number)
        # Two calls that differ in one id are different work, however alike they look.
        if calls:
            return next((other for other in earlier if self._saying(other)[0] == calls), None)
        if len(words) < _SHORTEST:
            return None
        choices = {other: self._saying(other)[1] for other in earlier}
        match = process.extractOne(words, choices, scorer=fuzz.ratio, score_cutoff=_ALIKE)
        return match[2] if match else None

    @remembered
    def at(self, number: int) -> Hint | None:
        step = self._steps[number]
        if step.by_agent and (earlier := self._repeated(number)) is not None:
            return Hint("repeat", earlier)
        return Hint("error") if reports_an_error(step) else None
