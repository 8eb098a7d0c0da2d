"""`pilot`: every task without the critic and then with it, going on from whatever the study already has."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from annotator.live.calls.replay import Replay
from annotator.live.launching.trials import Progress, Setup, Trials, row_key, run_trials
from annotator.live.runs.keeping import Filing
from annotator.live.runs.policy import Policy
from annotator.live.runs.run import LiveRun
from annotator.model.errors import DataError, arg
from annotator.model.identity import stable_id
from annotator.model.text import counted
from annotator.model.traces.trace import Run
from annotator.model.trials import arms_of, trial_facts
from annotator.store.database import Database
from annotator.store.settings import change_settings, setting
from annotator.store.traces.runs import collection_sizes, load_runs, set_removed
from annotator.store.traces.tapes import load_tape

PILOT = "pilot "
#: A task and a repeat.
Place = tuple[str | None, int | None]


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    tasks: dict[str, dict[str, Any]]
    repeats: int
    policy: Policy
    independent: bool


def _places(plan: Plan) -> list[tuple[str, int]]:
    return [(task, repeat) for repeat in range(plan.repeats) for task in plan.tasks]


def _runs_to_keep(db: Database, plan: Plan, collection: str) -> tuple[dict[Place, Run], list[str]]:
    """With the ids of those to make again: they were stopped, or the model did not answer them."""
    kept, again, advice = {}, [], f"choose another {arg('name')}"
    for run in load_runs(db, collection) if collection in collection_sizes(db) else ():
        if (facts := trial_facts(run)) is None:
            raise DataError(f"the collection {collection!r} has runs that no pilot made; {advice}")
        if facts.status in ("stopped", "lost the model") or (run.success is None and not facts.calls):
            again += [run.id] * (run.task_id in plan.tasks and (run.repeat or 0) < plan.repeats)
        elif run.task_id in plan.tasks and facts.row != row_key(plan.tasks[run.task_id]):
            raise DataError(f"the task {run.task_id!r} has changed since {collection!r} ran it; {advice}")
        else:
            kept[run.task_id, run.repeat] = run
    return kept, again


def _resume(db: Database, plan: Plan, setup: Setup) -> tuple[dict[Place, Run], dict[Place, Run]]:
    """What each arm already has. Runs made in another way must not join them."""
    (baseline, redo), (treated, redo_too) = (_runs_to_keep(db, plan, arm) for arm in arms_of(plan.name))
    if not plan.independent:
        # These replayed a baseline that is about to be replaced.
        redo_too += [
            treated.pop(place).id for place in _places(plan) if place in treated and place not in baseline
        ]
    # A command may hold a key, so only its hash is stored.
    shared = {"command": stable_id(*setup.command)}
    own = shared | plan.policy.settings | {"independent": plan.independent}
    before = setting(db, PILOT + plan.name) or own
    if changed := [
        key for key in (own if treated else shared if baseline else ()) if before.get(key) != own[key]
    ]:
        what = " and ".join("command" if key == "command" else arg(key) for key in changed)
        raise DataError(
            f"the pilot {plan.name!r} was begun with another {what}; choose another {arg('name')}"
        )
    with db.write():
        if setting(db, PILOT + plan.name) != own:
            change_settings(
                db, {PILOT + plan.name: own}, actor=setup.actor, action=f"begin the pilot {plan.name}"
            )
        if again := redo + redo_too:
            action = f"remove {counted(len(again), 'unfinished run')} of {plan.name}, to make again"
            set_removed(db, again, True, actor=setup.actor, action=action)
    return baseline, treated


async def _pair(
    plan: Plan, task: str, repeat: int, baseline: Run | None, each: Trials, *, treated: bool
) -> None:
    row, name = plan.tasks[task], task if plan.repeats == 1 else f"{task}-{repeat}"
    plain, with_critic = (
        Filing(arm, own, task_id=task, repeat=repeat, with_tape=True)
        for arm, own in zip(arms_of(plan.name), (name, f"{name}-critic"), strict=True)
    )
    if (baseline := baseline or await each.run(LiveRun(), row, plain)) is None or treated:
        return
    tape = await each.keeper.do(partial(load_tape, trace=baseline.trace))
    await each.run(LiveRun(plan.policy, None if plan.independent else Replay(tape)), row, with_critic)


def run_pilot(db: Database, plan: Plan, setup: Setup, show: Callable[[Progress], None]) -> bool:
    """False if it was stopped."""
    baseline, treated = _resume(db, plan, setup)
    places = _places(plan)
    progress = Progress(2 * len(places), sum((place in baseline) + (place in treated) for place in places))
    jobs = (partial(_pair, plan, *place, baseline.get(place), treated=place in treated) for place in places)
    return asyncio.run(run_trials(setup, jobs, progress, show))
