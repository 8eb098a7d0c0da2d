"""Testing a person's proposals: replaying to the step, and running on with the note and without it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

from annotator.live.calls.exchange import Exchange
from annotator.live.calls.replay import Replay, request_key
from annotator.live.calls.wire import is_kept_by_server, turns_in
from annotator.live.launching.trials import Progress, Setup, Trials, row_key, run_trials
from annotator.live.pilot import PILOT
from annotator.live.runs.agents import plays_user
from annotator.live.runs.assembly import locator_of
from annotator.live.runs.keeping import Filing
from annotator.live.runs.policy import Policy
from annotator.live.runs.run import LiveRun
from annotator.model.errors import DataError, arg
from annotator.model.identity import stable_id
from annotator.model.text import counted
from annotator.model.traces.trace import RecordedIntervention, Run, Trace
from annotator.model.trials import arms_of, rerun_arms_of, trial_facts
from annotator.queries.reruns import RERUN, Proposal, Reruns, reruns_of
from annotator.queries.reviews import reviews_by
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.settings import change_settings, setting, settings_under
from annotator.store.traces.runs import collection_sizes, load_runs, set_removed
from annotator.store.traces.tapes import Taped, load_tape
from annotator.store.traces.traces import load_live_trace

Tasks = dict[str, dict[str, Any]]
#: Only such a rerun is made again. To repeat one that crashed until it does not would skew the rate.
UNANSWERED = "got no answer from the model"
#: It gives up if this many end so before any other does. `Trials` cannot tell, as replay answers a rerun.
_HOPELESS = 4


@dataclass(frozen=True, slots=True)
class _Case:
    """`tape` ends with the reply in question. `appended` are the critic's warnings, by place in it."""

    trace: Trace
    proposal: Proposal
    row: dict[str, Any]
    tape: list[Taped]
    appended: dict[int, RecordedIntervention]


@dataclass(eq=False)
class _Rerun(LiveRun):
    """The critic has no more say, but the model still reads what it had appended before."""

    appended: dict[int, RecordedIntervention] = field(default_factory=dict)
    _carried: list[tuple[int, str]] = field(default_factory=list)

    def remarks_for(self, exchange: Exchange) -> list[tuple[int, str]]:
        exchange.intervention = self.appended.get(exchange.number)
        # Neither a warning nor the note is for a simulated user.
        if plays_user(exchange.prompt) and not all(plays_user(each.prompt) for each in self.exchanges):
            return []
        end = len(turns_in(exchange.api, exchange.request))
        given = [
            mark.feedback for at, mark in self.appended.items() if at < exchange.number and mark.feedback
        ]
        self._carried += (new := [(end, text) for text in given[len(self._carried) :]])
        due = new if is_kept_by_server(exchange.request) else self._carried
        return sorted([*due, *super().remarks_for(exchange)], key=itemgetter(0))


def _case(db: Database, trace: Trace, proposal: Proposal, run: Run, tasks: Tasks) -> _Case | str:
    """Or why it cannot be tested."""
    if not proposal.note:
        return "it has no note to give as feedback"
    if not (facts := trial_facts(run)) or not (tape := load_tape(db, trace.id)):
        return "the model's replies were not kept, so there is nothing to replay"
    if (row := tasks.get(run.task_id or "")) is None:
        return f"the file of tasks lacks {run.task_id!r}"
    if facts.row != row_key(row):
        raise DataError(f"the task {run.task_id!r} has changed since {run.collection!r} ran it")
    replies = {step.locator: number for number, step in enumerate(trace.steps) if step.by_agent}
    steps = {at: replies[key] for at, each in enumerate(tape) if (key := locator_of(each.call)) in replies}
    if (last := next((at for at, step in steps.items() if step >= proposal.step), None)) is None:
        return "no reply of the model's follows it"
    stands = proposal.mechanism == "append"
    if stands and last == max(steps):
        return "the model is not asked again after it, so would never read the note; propose a rollback"
    marks = {at: trace.steps[step].intervention for at, step in steps.items() if at < last + stands}
    appended = {at: mark for at, mark in marks.items() if mark and mark.mechanism == "append"}
    return _Case(trace, proposal, row, tape[: last + 1], appended)


def _cases(
    db: Database, name: str, tasks: Tasks, actor: str
) -> Iterator[tuple[Trace, Proposal, _Case | str]]:
    arms = collection_sizes(db).keys() & arms_of(name)
    runs = {run.trace: run for arm in sorted(arms) for run in load_runs(db, arm) if run.trace}
    # Two of their reviews may propose the same.
    for trace_id, proposal in dict.fromkeys(
        (review.trace, each)
        for review in reviews_by(db, current_name(db, actor), runs)
        for each in Proposal.all_in(review)
    ):
        trace = load_live_trace(db, trace_id)
        yield trace, proposal, _case(db, trace, proposal, runs[trace_id], tasks)


def _remove_unfinished(db: Database, name: str, actor: str) -> None:
    """A rerun that was stopped was never tied to its proposal."""
    settled = {
        key.rpartition(" ")[2]
        for key, tie in settings_under(db, RERUN).items()
        if tie.get("fault") != UNANSWERED
    }
    arms = collection_sizes(db).keys() & rerun_arms_of(name)
    again = [run for arm in sorted(arms) for run in load_runs(db, arm) if run.id not in settled]
    if foreign := next((run for run in again if not trial_facts(run)), None):
        raise DataError(f"the collection {foreign.collection!r} has runs that no pilot made")
    if again:
        action = f"remove {counted(len(again), 'unfinished rerun')} of {name}, to make again"
        set_removed(db, [run.id for run in again], True, actor=actor, action=action)


def _fault(case: _Case, run: LiveRun, stored: Run) -> str | None:
    """Why a rerun says nothing of the proposal. Both arms must have asked the same up to its step."""
    facts, last = trial_facts(stored), len(case.tape) - 1
    assert facts
    asked, taped = [request_key(each) for each in run.exchanges[: last + 1]], [each.key for each in case.tape]
    held = sorted(asked) == sorted(taped) and asked[-1] == taped[-1]
    paid_for = facts.tokens or facts.uncounted_calls
    # If asking again fails, the reply stands and the note is never read.
    failed = (each.critic_error or (each.reply.error and not paid_for) for each in run.exchanges)
    if facts.status == "lost the model" or any(failed):
        return UNANSWERED
    if facts.status != "finished":
        return facts.status
    return None if held else "left the replay before the step"


async def _rerun(
    case: _Case, name: str, actor: str, faults: list[str | None], each: Trials, *, with_note: bool
) -> None:
    """`faults` gathers those of all the reruns."""
    proposal, last = case.proposal, len(case.tape) - 1
    policy = Policy(None, "proposal", proposal.mechanism, 0, last, 1, proposal.note, 0) if with_note else None
    # Both arms go live at one call: this one if its reply is withdrawn, and else the next.
    tape = case.tape if with_note or proposal.mechanism == "append" else case.tape[:last]
    run = _Rerun(policy, Replay(tape), appended=case.appended)
    collection = rerun_arms_of(name)[with_note]
    own_name = f"{case.trace.name}-step{proposal.step}-{collection.rpartition('-')[2]}-{run.identity[:6]}"
    filing = Filing(collection, own_name, run.identity, case.trace.task_id)
    if stored := await each.run(run, case.row, filing):
        key = f"{RERUN}{case.trace.id} {proposal.key} {stored.id}"
        tie = {key: {"with_note": with_note, "fault": (fault := _fault(case, run, stored))}}
        await each.keeper.do(partial(change_settings, changes=tie, actor=actor, action="test a proposal"))
        faults.append(fault)
        if faults == [UNANSWERED] * _HOPELESS:
            raise DataError(
                f"the first {_HOPELESS} reruns {UNANSWERED}, so the rest were not started. The error is in"
                f" `annotator show {own_name}`"
            )


def run_proposals(
    db: Database, name: str, tasks: Tasks, repeats: int, setup: Setup, show: Callable[[Progress], None]
) -> list[tuple[Trace, Proposal, str | None]] | None:
    """Each proposal, with why it was left if it was. None if it was stopped."""
    if (begun := setting(db, PILOT + name)) is None:
        raise DataError(f"the study has no pilot called {name!r}; give its {arg('name')}")
    if begun.get("command") != stable_id(*setup.command):
        raise DataError(f"the pilot {name!r} was run with another command, and only that one can replay it")
    if not (found := list(_cases(db, name, tasks, setup.actor))):
        raise DataError(
            f"{setup.actor} has proposed nothing in {' or '.join(arms_of(name))}; in `annotator label`,"
            " press p on a step, and then m to write the feedback"
        )
    _remove_unfinished(db, name, setup.actor)
    cases, due = [case for *_, case in found if isinstance(case, _Case)], list[tuple[_Case, bool]]()
    for case in cases:
        made = reruns_of(db, case.trace.id).get(case.proposal.key) or Reruns()
        # In turns, so that a model server that drifts or fails does so for both.
        arms = (True, made.with_note), (False, made.plain)
        due += [
            (case, noted) for repeat in range(repeats) for noted, arm in arms if repeat >= arm.runs + arm.lost
        ]
    total, faults = 2 * repeats * len(cases), list[str | None]()
    jobs = (partial(_rerun, case, name, setup.actor, faults, with_note=noted) for case, noted in due)
    left = [(trace, proposal, case if isinstance(case, str) else None) for trace, proposal, case in found]
    return left if asyncio.run(run_trials(setup, jobs, Progress(total, total - len(due)), show)) else None
