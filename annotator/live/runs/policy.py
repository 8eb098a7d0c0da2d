"""Which critic scores a live agent's actions, and what happens when it fires."""

import asyncio
import importlib
import inspect
import os
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

from annotator.importers.spans.span import Message
from annotator.live.calls.wire import strict_copy
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.text import one_line

Scorer = Callable[[list[Message]], Any]


class CriticError(Exception):
    """The critic gave no score. The agent goes on."""


def _imported(reference: str) -> tuple[Scorer, str]:
    """Its name has a hash of its module's file, so that an edited critic is another one."""
    place, _, name = reference.rpartition(":")
    folder, stem = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    # As for `python -m`, modules in the current folder are found.
    sys.path.insert(0, os.path.realpath(folder))
    try:
        module = importlib.import_module(stem)
        function, file = getattr(module, name), getattr(module, "__file__", None)
        source = Path(file).read_bytes() if file and Path(file).is_file() else b""
    except (Exception, SystemExit) as error:
        raise DataError(f"{arg('critic')} {reference}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise DataError(f"{arg('critic')} {reference}: {name} is not a function")
    # It may change what it is given, which is also the record of the run.
    return lambda messages: function(strict_copy(messages)), f"{reference} {sha256(source).hexdigest()[:8]}"


def load_scorer(critic: str) -> tuple[Scorer, str]:
    """With the name that it is recorded under."""
    if critic == "always":
        return lambda _: 1.0, critic
    if re.fullmatch(r"(.+\.py|[\w.]+):\w+", critic) and not Path(critic).exists():
        return _imported(critic)
    if not Path(critic).exists():
        raise DataError(
            f"{arg('critic')} {critic}: no such file; name a trained one, module:function or always"
        )
    from annotator.learning.critic import Critic

    trained = Critic.load(critic)
    if trained.hindsight:
        raise UsageError(
            f"{arg('critic')} {critic}: it was trained to read later steps, which a live run lacks;"
            " train one for `step` or `outcome`, without hindsight"
        )
    # The first score sets up its tables, which no agent should wait for.
    trained.score([{"role": "assistant", "content": "Ready."}])
    return trained.score, trained.name


def _checked(scorer: Scorer, messages: list[Message]) -> float:
    try:
        given = scorer(messages)
        given = asyncio.run(given) if inspect.iscoroutine(given) else given
    except BaseException as error:
        raise CriticError(
            f"the critic failed: {type(error).__name__}: {one_line(str(error), 500)}"
        ) from error
    try:
        if not isinstance(given, str) and 0 <= (score := float(given)) <= 1:
            return score
    except (TypeError, ValueError):
        pass
    raise CriticError(f"the critic gave {one_line(repr(given), 60)}, which is no score from 0 to 1")


_Job = tuple[Scorer, list[Message], Future[float]]


class _Threads:
    """Each score has a thread to itself, so that a critic that hangs holds up no other run, nor the exit."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[_Job]] = []

    def start(self, scorer: Scorer, messages: list[Message]) -> Future[float]:
        if self._idle:
            jobs = self._idle.pop()
        else:
            threading.Thread(target=self._work, args=(jobs := SimpleQueue[_Job](),), daemon=True).start()
        result = Future[float]()
        result.set_running_or_notify_cancel()
        jobs.put((scorer, messages, result))
        return result

    def _work(self, jobs: SimpleQueue[_Job]) -> None:
        while True:
            scorer, messages, result = jobs.get()
            try:
                result.set_result(_checked(scorer, messages))
            except CriticError as error:
                result.set_exception(error)
            self._idle.append(jobs)


_THREADS = _Threads()


@dataclass(frozen=True, slots=True)
class Policy:
    """With no `scorer` it fires whenever it may, as a person's proposal does."""

    scorer: Scorer | None
    critic: str
    mechanism: Literal["rollback", "append"]
    threshold: float
    min_step: int
    budget: int
    feedback: str
    seconds: float

    @property
    def settings(self) -> dict[str, Any]:
        names = ("critic", "mechanism", "threshold", "min_step", "budget", "feedback")
        return {name: getattr(self, name) for name in names}

    async def score(self, messages: list[Message]) -> float | None:
        if (scorer := self.scorer) is None:
            return None
        try:
            async with asyncio.timeout(self.seconds):
                return await asyncio.wrap_future(_THREADS.start(scorer, messages))
        except TimeoutError:
            raise CriticError(
                f"the critic timed out after {self.seconds:g} s ({arg('critic_timeout')})"
            ) from None
