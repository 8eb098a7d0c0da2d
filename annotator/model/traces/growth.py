"""Which steps of a trace are still there, unchanged, in a later version of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import astuple, dataclass, field

from annotator.model.traces.trace import Step, Trace


@dataclass(slots=True)
class Alignment:
    """New step numbers by old. A `continued` step had been cut off, and now ends differently."""

    old: Trace
    new: Trace
    unchanged: dict[int, int] = field(default_factory=dict)
    continued: dict[int, int] = field(default_factory=dict)

    @property
    def same_steps(self) -> bool:
        return len(self.unchanged) == len(self.old.steps) == len(self.new.steps)

    @property
    def has_grown(self) -> bool:
        """Whether the new trace is the old one carried on, rather than another run that opens alike."""
        old, new = self.old.steps, self.new.steps
        if 0 not in self.unchanged or len(self.unchanged) + len(self.continued) < len(old):
            return False
        if self.same_steps:
            return self.old.success is None and self.new.success is not None
        longer = all(len(new[now].content) > len(old[was].content) for was, now in self.continued.items())
        return len(new) > len(old) or longer


def _said(step: Step) -> Hashable:
    parts = tuple((part.type, part.text, part.name, part.call_id, part.is_error) for part in step.parts)
    return step.kind, step.to, parts, step.intervention and astuple(step.intervention)


def _continues(old: Step, new: Step) -> bool:
    # A log cut inside the next step's heading leaves a scrap of it on the old step.
    before, after = ("\n".join(part.text for part in step.parts) for step in (old, new))
    return after.startswith(before) or (bool(after) and before.startswith(after))


def align(old: Trace, new: Trace) -> Alignment:
    """Pair the steps of each agent under each parent in order, so that others may come between them."""
    threads: dict[Hashable, list[int]] = defaultdict(list)
    places: dict[Hashable, list[int]] = defaultdict(list)
    for number, step in enumerate(new.steps):
        key = (step.parent, step.agent)
        places[key, _said(step)].append(len(threads[key]))
        threads[key].append(number)
    last_of_thread = {(step.parent, step.agent): number for number, step in enumerate(old.steps)}
    alignment = Alignment(old, new)
    paired: dict[int | None, int | None] = {None: None}
    reached: dict[Hashable, int] = defaultdict(int)
    for number, step in enumerate(old.steps):
        if step.parent not in paired:
            continue
        key = (paired[step.parent], step.agent)
        thread, at = threads[key], reached[key]
        if at == len(thread):
            continue
        same = places[key, _said(step)]
        ahead = same[index] if (index := bisect_left(same, at)) < len(same) else None
        nested = step.parent is not None
        may_be_cut = nested or last_of_thread[None, step.agent] == number
        if ahead != at and may_be_cut and _continues(step, new.steps[thread[at]]):
            alignment.continued[number] = thread[at]
        # Subagents that one step started can share a name, so the first one's new steps are passed over.
        elif ahead is not None and (ahead == at or nested):
            at = ahead
            alignment.unchanged[number] = thread[at]
        paired[number], reached[key] = thread[at], at + 1
    return alignment
