"""Sets of step numbers, kept as sorted inclusive (first, last) pairs."""

from collections.abc import Iterable, Iterator

StepRanges = tuple[tuple[int, int], ...]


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


def steps_in(spans: StepRanges) -> Iterator[int]:
    for first, last in spans:
        yield from range(first, last + 1)


def range_text(first: int | None, last: int | None) -> str:
    """Where a label sits, in words."""
    if first is None:
        return "whole trace"
    return f"step {first}" if last in (None, first) else f"steps {first}-{last}"
