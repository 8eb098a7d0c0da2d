"""Sets of step numbers, kept as sorted inclusive (first, last) pairs."""

import re
from collections.abc import Iterable, Iterator

from annotator.model.errors import UsageError, arg

StepRanges = tuple[tuple[int, int], ...]
_MOST_STEPS = 10_000_000


def ranges_of(steps: Iterable[int]) -> StepRanges:
    spans: list[tuple[int, int]] = []
    for step in sorted(set(steps)):
        if spans and spans[-1][1] == step - 1:
            spans[-1] = (spans[-1][0], step)
        else:
            spans.append((step, step))
    return tuple(spans)


def all_steps(count: int) -> StepRanges:
    return ((0, count - 1),) if count else ()


def step_range(first: int, last: int) -> range:
    if max(-first, last) > _MOST_STEPS:
        # Only a damaged study holds such a range, and going through it would use up the memory.
        raise OverflowError(f"no trace has the steps {first} to {last}")
    return range(first, last + 1)


def steps_in(spans: StepRanges) -> Iterator[int]:
    for first, last in spans:
        yield from step_range(first, last)


def parse_steps(text: str, count: int) -> range:
    """One step, or "3..9" with both ends included, of a trace with so many. An end may be left open."""
    if not (match := re.fullmatch(r"([0-9]{1,9})?(?:(\.\.|-)([0-9]{1,9})?)?", text.strip())) or not match[0]:
        raise UsageError(f"{arg('steps')} {text}: give a step or a range, such as 3..9")
    first = int(match[1] or 0)
    last = int(match[3] or count - 1) if match[2] else first
    if not first <= last < count:
        raise UsageError(f"{arg('steps')} {text}: this trace has steps 0..{count - 1}, in that order")
    return range(first, last + 1)


def range_text(first: int | None, last: int | None) -> str:
    """Where a label sits, in words."""
    if first is None:
        return "whole trace"
    return f"step {first}" if last in (None, first) else f"steps {first}-{last}"
