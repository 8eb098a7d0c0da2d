"""Sets of step numbers, kept as sorted inclusive (first, last) pairs."""

from collections.abc import Iterable, Iterator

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


def range_text(first: int | None, last: int | None) -> str:
    """Where a label sits, in words."""
    if first is None:
        return "whole trace"
    return f"step {first}" if last in (None, first) else f"steps {first}-{last}"
