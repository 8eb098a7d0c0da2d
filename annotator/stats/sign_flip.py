"""The sign-flip permutation test over tasks. With one run a task in each arm, it is McNemar's exact test.

With unequal arms chance is lopsided, as a lone run of an easy task usually beats the mean of many. So those
tasks' runs are also permuted between the arms, and p is the larger of the two results. More runs need not
lower p, since a further run can shrink its task's difference.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from annotator.model.traces.pairing import TaskArms

#: Differences are counted in steps. These bound the work, and how coarse a step may get.
_MOST_WORK, _FEWEST_STEPS = 100_000_000, 120
#: What chance could have added to a task's difference, in steps, and how likely each amount is.
_Draws = dict[int, float]


class TaskCounts(NamedTuple):
    """One task's successes and runs, in the baseline and in the treatment."""

    before: int
    runs_before: int
    after: int
    runs_after: int

    @classmethod
    def of(cls, task: TaskArms) -> "TaskCounts":
        before, after = (sum(bool(run.success) for run in arm) for arm in (task.baseline, task.treatment))
        return cls(before, len(task.baseline), after, len(task.treatment))

    @property
    def difference(self) -> float:
        gain = self.after * self.runs_before - self.before * self.runs_after
        return gain / (self.runs_before * self.runs_after)


def _flipped(task: TaskCounts, steps: int) -> _Draws:
    gain = round(task.difference * steps)
    return {0: 0.5, -2 * gain: 0.5} if gain else {0: 1}


def _dealt(task: TaskCounts, steps: int) -> _Draws:
    """The task's runs are dealt to the two arms afresh."""
    successes, runs = task.before + task.after, task.runs_before + task.runs_after
    worth = max(round(steps / task.runs_before + steps / task.runs_after), 1)
    deals = math.comb(runs, successes)
    return {
        worth * (after - task.after): ways / deals
        for after in range(successes + 1)
        if (ways := math.comb(task.runs_after, after) * math.comb(task.runs_before, successes - after))
    }


def _chance_of_no_less(tasks: list[_Draws]) -> float:
    """The chance that one draw for each task adds up to 0 or more."""
    # Slow to load, and a what-if does not need it.
    import numpy as np

    unit = math.gcd(*(amount for draws in tasks for amount in draws)) or 1
    # By how far the draws so far fall short of their highest. Beyond `room`, the sum is below 0.
    room = sum(map(max, tasks)) // unit + 1
    chances = np.zeros(room)
    chances[0] = 1
    for draws in (each for each in tasks if len(each) > 1):
        earlier, chances, highest = chances, np.zeros(room), max(draws)
        for amount, chance in draws.items():
            if (short := (highest - amount) // unit) < room:
                chances[short:] += chance * earlier[: room - short]
    return float(chances.sum())


def sign_flip_p(tasks: Sequence[TaskCounts]) -> float:
    """Two-sided. It is exact, but for rounding the differences if many tasks have many sizes.

    Flipping a set of tasks reaches the observed sum only if their differences add up to 0 or less. Raising a
    difference can only shrink the number of such sets, so better outcomes never give a larger p. A
    statistic that divides by the spread, as t does, lacks this property.
    """
    if math.fsum(task.difference for task in tasks) < 0:
        tasks = [TaskCounts(*task[2:], *task[:2]) for task in tasks]
    sizes = [runs for task in tasks for runs in (task.runs_before, task.runs_after)]
    steps = min(math.lcm(*sizes), max(_MOST_WORK // (len(tasks) * sum(sizes)), _FEWEST_STEPS, *sizes))
    tail = _chance_of_no_less([_flipped(task, steps) for task in tasks])
    if any(task.runs_before != task.runs_after for task in tasks):
        # Chance is then lopsided: on an easy task, a lone run usually beats the mean of many.
        draws = [(_flipped if task.runs_before == task.runs_after else _dealt)(task, steps) for task in tasks]
        tail = max(tail, _chance_of_no_less(draws))
    return min(2 * tail, 1.0)
