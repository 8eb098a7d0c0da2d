"""`record`: serving until a command ends or the user stops it, and storing each run as it grows."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from annotator.live.launching.commands import Ending, run_in_sight, stopping_on_signals
from annotator.live.runs.keeping import Filing, Keeper
from annotator.live.runs.policy import Policy
from annotator.live.runs.routing import Runs
from annotator.live.runs.run import LiveRun
from annotator.live.serving.server import Server
from annotator.model.errors import StudyError
from annotator.model.servers import NamedServer

_TICK = 0.25
#: A run that goes on is stored after this wait, and again after each doubling of it, up to the longest.
_FIRST_WAIT, _LONGEST_WAIT = 2, 60
_FORGOTTEN_AFTER = 6 * 3_600


@dataclass(slots=True)
class Recorded:
    """`traces` has the id of each run's latest state. `exit_code` is the command's, if there was one."""

    collection: str
    traces: list[str] = field(default_factory=list)
    calls: int = 0
    interventions: int = 0
    critic_errors: int = 0
    status: str | None = None
    success: bool | None = None
    exit_code: int | None = None


class _Recorder:
    def __init__(self, runs: Runs, keeper: Keeper, collection: str, warn: Callable[[str], None]) -> None:
        self._runs, self._keeper, self._warn = runs, keeper, warn
        self.result = Recorded(collection)
        self._stored: dict[str, str] = {}
        self._saves: Counter[str] = Counter()
        self._first_critic_error: str | None = None

    async def _store(self, run: LiveRun, ending: Ending | None = None) -> None:
        run.unsaved_since = None
        self._saves[run.token] += 1
        metadata: dict[str, object] = {"critic": run.policy.settings} if run.policy else {}
        if ending:
            metadata |= {"status": ending.status, "exit_code": ending.exit_code}
        success, earlier = ending.success if ending else None, self._stored.get(run.token)
        # An id leaves out metadata, so the source id tells a run's last state from one stored before it.
        source_id = run.identity if ending or not self._runs.default else f"{run.identity} so far"
        filing = Filing(
            self.result.collection,
            run.name or f"run-{run.identity[:8]}",
            source_id,
            success=success,
            metadata=metadata,
            replaces=earlier,
        )
        if (stored := await self._keeper.keep(run, filing, even_if_empty=False)) and stored.trace:
            self._stored[run.token] = stored.trace

    def _close(self, run: LiveRun) -> None:
        errors = run.critic_errors
        self._first_critic_error = self._first_critic_error or next(iter(errors), None)
        self.result.calls += len(run.exchanges)
        self.result.interventions += run.interventions
        self.result.critic_errors += len(errors)
        self.result.traces += filter(None, [self._stored.pop(run.token, None)])
        self._runs.forget(run)

    async def keep_up(self, done: asyncio.Event) -> None:
        while not done.is_set():
            for run in self._runs:
                wait = min(_FIRST_WAIT * 2 ** self._saves[run.token], _LONGEST_WAIT)
                if run.unsaved_since and time.monotonic() - run.unsaved_since >= wait:
                    try:
                        await self._store(run)
                    except StudyError as error:
                        self._warn(str(error))
                        run.touch()
                elif run is not self._runs.default and time.monotonic() - run.changed > _FORGOTTEN_AFTER:
                    self._close(run)
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), _TICK)

    async def finish(self, ending: Ending | None) -> str | None:
        """Gives the first of the critic's errors."""
        failures = []
        for run in self._runs:
            try:
                if run.unsaved_since or ending:
                    await self._store(run, ending)
            except StudyError as error:
                failures.append(str(error))
            self._close(run)
        if failures:
            raise StudyError("\n".join(failures))
        return self._first_critic_error


async def record(
    study: Path,
    command: Sequence[str],
    upstream: NamedServer | None,
    address: tuple[str, int],
    collection: str,
    policy: Policy | None,
    *,
    actor: str,
    warn: Callable[[str], None],
    on_start: Callable[[dict[str, str]], None],
) -> Recorded:
    """With no command, `on_start` is given the variables to set."""
    runs, ending = Runs(policy, open=not command), None
    server = Server(runs, upstream, *address)
    with closing(Keeper(study, server.secrets, actor)) as keeper, stopping_on_signals() as stop:
        recorder, done = _Recorder(runs, keeper, collection, warn), asyncio.Event()
        keeping_up = asyncio.ensure_future(recorder.keep_up(done))
        try:
            async with server.serving():
                if command:
                    runs.default = runs.add(LiveRun(policy))
                    ending = await run_in_sight(command, server.environment(runs.default), stop)
                else:
                    on_start(server.environment(None))
                    await stop.wait()
        finally:
            done.set()
            await keeping_up
            if error := await recorder.finish(ending):
                warn(
                    f"the agent went on without the critic, as its trace says: {server.secrets.redact(error)}"
                )
    if ending:
        result = recorder.result
        result.status, result.success, result.exit_code = ending.status, ending.success, ending.exit_code
    return recorder.result
