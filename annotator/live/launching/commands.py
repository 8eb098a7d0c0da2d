"""Running the user's agent, and reading its outcome."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import threading
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import IO, Literal

from annotator.live.launching.sweeper import MARK, sweep
from annotator.model.errors import DataError, UsageError

Status = Literal["finished", "crashed", "timed out", "stopped", "lost the model"]
#: Older names of the same settings, which would send the agent elsewhere if they were left.
_ALIASES = {
    "OPENAI_API_BASE": "{OPENAI_BASE_URL}",
    "ANTHROPIC_API_URL": "{ANTHROPIC_BASE_URL}",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "{OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces",
    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "{OTEL_EXPORTER_OTLP_ENDPOINT}/v1/logs",
    "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "{OTEL_EXPORTER_OTLP_PROTOCOL}",
}
_LONGEST_LINE, _ERRORS_KEPT = 4 * 2**20, 2_000
_SECONDS_TO_END, _SECONDS_TO_TIDY = 3, 15


@dataclass(frozen=True, slots=True)
class Ending:
    """`errors` is the end of what it printed on standard error."""

    status: Status
    exit_code: int
    success: bool | None = None
    errors: str = ""

    @classmethod
    def of(cls, exit_code: int, cut_short: Status | None, output: bytes, errors: str = "") -> "Ending":
        success = None if cut_short else _outcome(output)
        status = cut_short or ("crashed" if exit_code and success is None else "finished")
        return cls(status, exit_code, success, errors if success is None else "")


def _outcome(output: bytes) -> bool | None:
    with suppress(ValueError, RecursionError):
        said = json.loads(output.rstrip().rpartition(b"\n")[2])
        if isinstance(said, dict) and said.get("success") in (True, False):
            return bool(said["success"])
    return None


def require_program(command: Sequence[str]) -> None:
    if isinstance(command, str):
        raise UsageError("the command is a list of words, such as ['python', 'agent.py']")
    if not command:
        raise UsageError("name the agent's command after --, as in: -- python agent.py")
    if shutil.which(command[0]) is None:
        raise DataError(f"{command[0]}: no such program, or it is not executable")


def _environment(own: dict[str, str], mark: str) -> dict[str, str]:
    environment = {**os.environ, **own, MARK: mark}
    for name, value in _ALIASES.items():
        with suppress(KeyError):
            environment[name] = value.format_map(own)
    # A web proxy could not reach this machine's loopback.
    direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    return environment | {"no_proxy": direct, "NO_PROXY": direct}


@contextmanager
def stopping_on_signals() -> Iterator[asyncio.Event]:
    """An event that is set by Ctrl-C, a plain `kill` or a lost terminal. Use it inside the event loop."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    on_main = threading.current_thread() is threading.main_thread()
    # Under nohup, a lost terminal is meant to stop nothing.
    hangups = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    signals = [signal.SIGINT, signal.SIGTERM, *hangups] * on_main
    for each in signals:
        loop.add_signal_handler(each, stop.set)
    try:
        yield stop
    finally:
        for each in signals:
            loop.remove_signal_handler(each)


async def _started(command: Sequence[str], **options: object) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(*command, **options)  # type: ignore[arg-type]
    except OSError as error:
        raise DataError(f"{command[0]}: cannot be run: {error.strerror}") from error


async def _ended(
    process: asyncio.subprocess.Process, stop: asyncio.Event, seconds: float | None, grace: float = 0
) -> Status | None:
    """Why it had to be cut short, if it had. After `grace` it is asked to end, and given a moment to."""
    ended, stopped = asyncio.ensure_future(process.wait()), asyncio.ensure_future(stop.wait())
    await asyncio.wait([ended, stopped], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    if ended.done():
        return "stopped" if stop.is_set() and process.returncode else None
    await asyncio.wait([ended], timeout=grace)
    with suppress(ProcessLookupError):
        process.terminate()
        if not (await asyncio.wait([ended], timeout=_SECONDS_TO_END))[0]:
            process.kill()
    await ended
    return "stopped" if stop.is_set() else "timed out"


def _tail(file: IO[bytes], size: int) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read()


class Launcher:
    """Runs a command out of sight, many times at once. Nothing that it starts outlives it."""

    def __init__(self, command: Sequence[str], stop: asyncio.Event, seconds: float) -> None:
        self._command, self._stop, self._seconds, self._mark = command, stop, seconds, token_hex(8)
        self._sweeper = subprocess.Popen(
            [sys.executable, "-P", "-m", sweep.__module__, self._mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )

    def close(self) -> None:
        self._sweeper.communicate()

    async def run(self, environment: dict[str, str]) -> Ending:
        mark = self._mark + token_hex(8)
        # Files, since a pipe stays open for as long as any child of the command lives.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
            process = await _started(
                self._command, env=_environment(environment, mark), start_new_session=True, **streams
            )
            try:
                cut_short = await _ended(process, self._stop, self._seconds)
            finally:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                await asyncio.to_thread(sweep, mark)
            said = _tail(errors, _ERRORS_KEPT).decode(errors="replace").strip()
            return Ending.of(await process.wait(), cut_short, _tail(output, _LONGEST_LINE), said)


def _copy_output(source: int, seen: bytearray) -> None:
    with suppress(OSError), open(source, "rb", buffering=0) as stream:
        while chunk := stream.read(2**16):
            seen += chunk
            del seen[:-_LONGEST_LINE]
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


async def run_in_sight(command: Sequence[str], environment: dict[str, str], stop: asyncio.Event) -> Ending:
    """With the user's own input and output. Its output is copied, and is a terminal if ours is."""
    source, sink = os.openpty() if (on_screen := sys.stdout.isatty()) else os.pipe()
    mark, seen = token_hex(8), bytearray()
    copying = threading.Thread(target=_copy_output, args=(source, seen), daemon=True)
    copying.start()
    try:
        if on_screen:
            tty.setraw(sink)
            termios.tcsetwinsize(sink, termios.tcgetwinsize(sys.stdout))
        process = await _started(command, env=_environment(environment, mark), stdout=sink)
    finally:
        os.close(sink)
    # Ctrl-C reaches the command too, which may have things to save.
    if cut_short := await _ended(process, stop, None, _SECONDS_TO_TIDY if on_screen else _SECONDS_TO_END):
        await asyncio.to_thread(sweep, mark)
    # A child that the command left running may never close it.
    await asyncio.to_thread(copying.join, 1)
    return Ending.of(await process.wait(), cut_short, bytes(seen))
