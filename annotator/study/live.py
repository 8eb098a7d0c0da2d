"""Running a live agent: recording it, and piloting a critic on it."""

import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from annotator.model.errors import UsageError, arg
from annotator.model.progress import leave_terminal
from annotator.model.servers import NamedServer, is_loopback
from annotator.model.text import storable
from annotator.reports.registry import Measured, report
from annotator.study.base import AnyPath, StudyBase, require_one_of, require_range

if TYPE_CHECKING:
    from annotator.live.launching.trials import Progress, Setup
    from annotator.live.recording import Recorded
    from annotator.live.runs.policy import Policy

LiveMechanism = Literal["rollback", "append"]
FEEDBACK = (
    "Warning: a critic doubts this step. Check it against the task and what you have found, then go on."
)
MOST_JOBS = 256
_DEFAULT_SETTINGS = "rollback", 0.5, 2, 3, FEEDBACK, 5


def _require_extra() -> None:
    if os.name != "posix":
        raise UsageError("recording a live agent needs Linux or macOS")
    if not all(map(find_spec, ("aiohttp", "psutil"))):
        raise UsageError("this needs the extra `live`: pip install 'mast-annotator[live]'")


def _require_seconds(name: str, seconds: float) -> None:
    if not 0 < seconds < float("inf"):
        raise UsageError(f"{arg(name)} is a number of seconds above 0")


def _policy(
    critic: AnyPath,
    mechanism: LiveMechanism,
    threshold: float,
    min_step: int,
    budget: int,
    feedback: str,
    seconds: float,
) -> "Policy":
    from annotator.live.runs.policy import Policy, load_scorer

    require_one_of("mechanism", mechanism, ("rollback", "append"))
    require_range("min_step", min_step, 0)
    require_range("budget", budget, 0)
    _require_seconds("critic_timeout", seconds)
    if not 0 <= threshold <= 1:
        raise UsageError(f"{arg('threshold')} is a score from 0 to 1")
    scorer, name = load_scorer(os.fspath(critic))
    return Policy(scorer, storable(name), mechanism, threshold, min_step, budget, storable(feedback), seconds)


class Live(StudyBase):
    def _upstream(self, url: str) -> NamedServer:
        server = NamedServer(url, "upstream", "the agent sends its own key")
        if server.is_unencrypted:
            self._warn(
                f"{server.address} is plain HTTP, so the agent's key and prompts cross the network"
                " unencrypted"
            )
        return server

    def _setup(self, command: Sequence[str], upstream: str, jobs: int, timeout: float) -> "Setup":
        _require_extra()
        from annotator.live.launching.commands import require_program
        from annotator.live.launching.trials import Setup

        require_range("jobs", jobs, 1, MOST_JOBS)
        _require_seconds("timeout", timeout)
        require_program(command)
        return Setup(self.path.absolute(), list(command), self._upstream(upstream), jobs, timeout, self.actor)

    def record(
        self,
        command: Sequence[str] = (),
        *,
        upstream: str | None = None,
        host: str = "127.0.0.1",
        port: int = 0,
        collection: str = "recorded",
        critic: AnyPath | None = None,
        mechanism: LiveMechanism = "rollback",
        threshold: float = 0.5,
        min_step: int = 2,
        budget: int = 3,
        feedback: str = FEEDBACK,
        critic_timeout: float = 5,
        on_start: Callable[[dict[str, str]], None] = lambda _: None,
    ) -> "Recorded":
        """`annotator record`. With no command it serves until it is interrupted."""
        import asyncio

        _require_extra()
        from annotator.live.launching.commands import require_program
        from annotator.live.recording import record
        from annotator.workflows.importing.entries import collection_name

        require_range("port", port, 0, 65_535)
        if critic is not None and upstream is None:
            raise UsageError(f"{arg('critic')} needs {arg('upstream')}: telemetry comes too late to step in")
        if command:
            require_program(command)
        if not is_loopback(host):
            self._warn(f"anyone who can reach {host} can add runs to the study, and use the model server")
        server, collection = (
            None if upstream is None else self._upstream(upstream),
            collection_name(collection),
        )
        settings = mechanism, threshold, min_step, budget, feedback, critic_timeout
        if critic is None and settings != _DEFAULT_SETTINGS:
            self._warn(f"with no {arg('critic')} nothing steps in, so the options for one change nothing")
        policy = None if critic is None else _policy(critic, *settings)
        self._open(create=True)
        serving = record(
            self.path.absolute(),
            command,
            server,
            (host, port),
            collection,
            policy,
            actor=self.actor,
            warn=self._warn,
            on_start=on_start,
        )
        leave_terminal()
        return asyncio.run(serving)

    def pilot(
        self,
        tasks: AnyPath,
        command: Sequence[str],
        *,
        upstream: str,
        critic: AnyPath,
        name: str = "pilot",
        repeats: int = 1,
        jobs: int = 4,
        timeout: float = 600,
        independent: bool = False,
        mechanism: LiveMechanism = "rollback",
        threshold: float = 0.5,
        min_step: int = 2,
        budget: int = 3,
        feedback: str = FEEDBACK,
        critic_timeout: float = 5,
        on_progress: "Callable[[Progress], None]" = lambda _: None,
    ) -> Measured:
        """`annotator pilot`. If interrupted, it stores what has happened and raises KeyboardInterrupt."""
        setup = self._setup(command, upstream, jobs, timeout)
        from annotator.live.launching.tasks import read_tasks
        from annotator.live.pilot import Plan, run_pilot
        from annotator.workflows.importing.entries import collection_name

        require_range("repeats", repeats, 1, 1_000)
        policy = _policy(critic, mechanism, threshold, min_step, budget, feedback, critic_timeout)
        plan = Plan(collection_name(name), read_tasks(Path(tasks), self._warn), repeats, policy, independent)
        if not run_pilot(self._open(create=True), plan, setup, on_progress):
            raise KeyboardInterrupt
        return report("pilot", self._db, plan.name)

    def test_proposals(
        self,
        tasks: AnyPath,
        command: Sequence[str],
        *,
        upstream: str,
        name: str = "pilot",
        repeats: int = 5,
        jobs: int = 4,
        timeout: float = 600,
        on_progress: "Callable[[Progress], None]" = lambda _: None,
    ) -> Measured:
        """`annotator pilot --proposals`, for the actor's own. It is interrupted as `pilot` is."""
        setup = self._setup(command, upstream, jobs, timeout)
        from annotator.live.launching.tasks import read_tasks
        from annotator.live.proposals import run_proposals
        from annotator.workflows.importing.entries import collection_name

        require_range("repeats", repeats, 1, 1_000)
        name, rows = collection_name(name), read_tasks(Path(tasks), self._warn)
        if (proposals := run_proposals(self._db, name, rows, repeats, setup, on_progress)) is None:
            raise KeyboardInterrupt
        return report("proposals", self._db, name, proposals)
