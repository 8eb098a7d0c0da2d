"""Joining the turns of a conversation into one trace, in which each thing is said once.

The task is the first turn's; the outcome, model and metadata are the last's; the task id is the one that they
agree on. `joined_turns` lists the turns, and each step has its `joined_turn`. A turn's last words from the
user, and all that follows them, are kept even if they were said before.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

from annotator.model.traces.growth import TURN, TURNS
from annotator.model.traces.likeness import call_ids, is_random
from annotator.model.traces.trace import Step, Trace, is_person


def _key(step: Step) -> Hashable:
    """History may come back under a stock name, without its reasoning, or with a result in other wrapping."""
    if (ids := call_ids(step)) and all(is_random(call) for _, call in ids):
        return ids
    said = "".join(part.readable for part in step.parts if part.type != "reasoning") or step.content
    return step.kind == "system", is_person(step.agent), "".join(said.split())


class _Joined:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._places: dict[Hashable, list[int]] = defaultdict(list)

    def _earlier(self, step: Step, start: int) -> int | None:
        places = self._places.get(_key(step), [])
        for at in places[bisect_left(places, start) :]:
            times = {each.metadata.get("time") for each in (step, self.steps[at])}
            if len(times - {None}) < 2:
                return at
        return None

    def _history(self, steps: list[Step]) -> dict[int, int]:
        """Where each step that a turn only repeats was first said.

        A turn's own part starts with its last words from the user, so those are kept even if said before.
        """
        asked = [n for n, step in enumerate(steps) if is_person(step.agent) and step.parent is None]
        own = last = max(asked, default=0)
        while own - 1 in asked:
            own -= 1
        found, start, opening = {}, 0, True
        for number, step in enumerate(steps):
            opening = opening and step.kind == "system"
            if (at := self._earlier(step, 0 if opening else start)) is not None:
                found[number], start = at, start if opening else at + 1
                own = max(own, number + 1) if opening else own
                # Unless it takes up where the last turn broke off, as after a tool call is approved.
                if at == len(self.steps) - 1 and number < len(steps) - 1 and (number != last or not asked):
                    own = max(own, number + 1)
            elif number >= own and not opening:
                break
        return {number: at for number, at in found.items() if number < own}

    def add(self, steps: list[Step], turn: int) -> None:
        places = self._history(steps)
        for number, step in enumerate(steps):
            if number not in places:
                places[number] = len(self.steps)
                self._places[_key(step)].append(len(self.steps))
                parent = None if step.parent is None else places[step.parent]
                self.steps.append(replace(step, parent=parent, metadata={**step.metadata, TURN: turn}))


def join_turns(conversation: str, turns: Iterable[Trace]) -> Trace:
    """It has the first turn's task, the last turn's outcome, and a task id if the turns agree on one."""
    joined, heads = _Joined(), list[Trace]()
    for turn in turns:
        joined.add(turn.steps, len(heads) + 1)
        heads.append(replace(turn, steps=[]))
    first, last = heads[0], heads[-1]
    task_ids = {turn.task_id for turn in heads} - {None}
    listed = [{"name": turn.name, "id": turn.id, "success": turn.success} for turn in heads]
    started = {"started": first.metadata["started"]} if "started" in first.metadata else {}
    return replace(
        last,
        steps=joined.steps,
        id="",
        name=conversation,
        source_id=conversation,
        task=first.task,
        task_id=task_ids.pop() if len(task_ids) == 1 else None,
        metadata={**last.metadata, **started, TURNS: listed},
    )
