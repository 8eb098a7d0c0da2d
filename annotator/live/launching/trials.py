"""Running the agent on tasks, several at once. A pilot and a test of proposals are both made of this."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from annotator.live.launching.commands import Ending, Launcher, stopping_on_signals
from annotator.live.runs.keeping import Filing, Keeper
from annotator.live.runs.routing import Runs
from annotator.live.runs.run import LiveRun
from annotator.live.serving.server import Server
from annotator.model.errors import DataError, arg
from annotator.model.identity import stable_id
from annotator.model.servers import NamedServer
from annotator.model.shape import json_of
from annotator.model.text import one_line
from annotator.model.traces.trace import Run
from annotator.model.trials import TRIAL, TrialFacts

#: It gives up once this many tasks have got no answer from the model, and none has got one.
_HOPELESS = 5


@dataclass(frozen=True, slots=True)
class Setup:
    study: Path
    command: Sequence[str]
    upstream: NamedServer
    jobs: int
    seconds: float
    actor: str


@dataclass(slots=True)
class Progress:
    total: int
    done: int = 0
    without_outcome: int = 0
    interventions: int = 0
    tokens: int = 0


def row_key(row: dict[str, Any]) -> str:
    return stable_id(json.dumps(row, sort_keys=True))


def _facts(run: LiveRun, ending: Ending, row: dict[str, Any]) -> TrialFacts:
    paid = [
        each.reply if answer is each.answer else each.read(answer)
        for each in run.exchanges
        for answer in (each.answer, *each.discarded)
        if answer and answer.status < 300 and not answer.replayed
    ]
    refusals = [error for each in run.exchanges if (error := each.reply.error)]
    # An agent's traceback may give only the status of a refusal, and not its cause.
    unanswered = refusals and not any(each.is_action for each in run.exchanges)
    errors = refusals[-1] if ending.success is None and refusals and (unanswered or not ending.errors) else ""
    return TrialFacts(
        ending.status,
        ending.exit_code,
        errors or ending.errors,
        row_key(row),
        calls=sum(each.is_action for each in run.exchanges),
        replayed=run.replay.given if run.replay else None,
        diverged=bool(run.replay and run.replay.diverged),
        interventions=run.interventions,
        critic_errors=run.critic_errors,
        tokens=sum((each.input_tokens or 0) + (each.output_tokens or 0) for each in paid),
        uncounted_calls=sum(each.output_tokens is None for each in paid),
    )


class Trials:
    def __init__(
        self,
        server: Server,
        launcher: Launcher,
        keeper: Keeper,
        stop: asyncio.Event,
        progress: Progress,
        show: Callable[[Progress], None],
    ) -> None:
        self._server, self._launcher, self.keeper, self.stop = server, launcher, keeper, stop
        self._progress, self._show = progress, show
        self._unanswered: set[str] | None = None if progress.done else set()

    async def run(self, run: LiveRun, row: dict[str, Any], filing: Filing) -> Run | None:
        """Run the agent on a row, and store what happens. None if the user has stopped it all."""
        if self.stop.is_set():
            return None
        self._server.runs.add(run)
        try:
            ending = await self._launcher.run(
                self._server.environment(run) | {"ANNOTATOR_TASK": json.dumps(row)}
            )
        finally:
            self._server.runs.forget(run)
        run.end()
        # Many harnesses catch the error and print a failure, which would be blamed on one arm.
        if (
            run.exchanges
            and run.exchanges[-1].met_an_outage
            and not ending.success
            and ending.status in ("finished", "crashed")
        ):
            ending = replace(ending, status="lost the model", success=None, errors="")
        facts = _facts(run, ending, row)
        metadata = {key: value for key, value in row.items() if key != "task_id"} | filing.metadata
        if is_eventful := bool(facts.critic_errors) or ending.status != "finished":
            metadata |= {"status": ending.status, "exit_code": ending.exit_code, "errors": facts.errors}
        filing = replace(
            filing,
            # What went wrong is in metadata, which a shared trace would not have.
            source_id=filing.source_id or (run.identity if is_eventful else None),
            success=ending.success,
            metadata=metadata
            | ({"critic": run.policy.settings} if run.policy and facts.interventions else {}),
            facts={TRIAL: json_of(facts)},
        )
        stored = await self.keeper.keep(run, filing)
        self._count(facts, ending)
        return None if ending.status == "stopped" else stored

    def _count(self, facts: TrialFacts, ending: Ending) -> None:
        progress = self._progress
        progress.done += ending.status != "stopped"
        progress.without_outcome += ending.success is None and ending.status != "stopped"
        progress.interventions += facts.interventions
        progress.tokens += facts.tokens
        self._show(progress)
        under_way = (each.is_action for run in self._server.runs for each in run.exchanges)
        if self._unanswered is None or facts.calls or ending.success is not None or any(under_way):
            self._unanswered = None
        elif not self.stop.is_set():
            self._unanswered.add(facts.row)
            if len(self._unanswered) >= _HOPELESS:
                said = one_line(self._server.secrets.redact(facts.errors)[-400:], 400) or "nothing"
                how = f"timed out ({arg('timeout')})" if ending.status == "timed out" else ending.status
                raise DataError(
                    f"the first {_HOPELESS} tasks got no answer from the model, so the rest were not started."
                    f" The last run {how}, and said: {said}"
                )


Job = Callable[[Trials], Awaitable[object]]


async def _work_through(trials: Trials, jobs: Iterator[Job]) -> None:
    try:
        for job in jobs:
            await job(trials)
    except BaseException:
        trials.stop.set()
        raise


async def run_trials(
    setup: Setup, jobs: Iterable[Job], progress: Progress, show: Callable[[Progress], None]
) -> bool:
    """False if the user stopped it. If a job raises, the others are stopped and stored first."""
    server, waiting = Server(Runs(), setup.upstream), iter(jobs)
    with (
        stopping_on_signals() as stop,
        closing(Keeper(setup.study, server.secrets, setup.actor)) as keeper,
        closing(Launcher(setup.command, stop, setup.seconds)) as launcher,
    ):
        async with server.serving():
            show(progress)
            trials = Trials(server, launcher, keeper, stop, progress, show)
            workers = (_work_through(trials, waiting) for _ in range(setup.jobs))
            for result in await asyncio.gather(*workers, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result
            return not stop.is_set()
