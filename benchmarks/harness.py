"""What every benchmark shares: running a whole process, and a result set against its floor."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

ANNOTATOR = (sys.executable, "-m", "annotator")


@dataclass(frozen=True)
class Bench:
    """`scale` shrinks the sizes for a quick run; the targets are stated for 1."""

    folder: Path
    scale: float = 1.0

    def size(self, full: int) -> int:
        return max(round(full * self.scale), 1)


@dataclass(frozen=True)
class Result:
    """With a `floor`, `limit` is on the ratio to it; without, on the value itself, as `least` is."""

    name: str
    value: float
    unit: str
    floor: float | None = None
    limit: float | None = None
    least: float | None = None

    @property
    def figure(self) -> float:
        return self.value / self.floor if self.floor else self.value

    @property
    def holds(self) -> bool:
        return (self.limit is None or self.figure <= self.limit) and self.value >= (self.least or self.value)


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(*command: object) -> Usage:
    """Time a process from start to exit, and read its peak memory."""
    # A child's peak memory starts from its parent's, so a fresh, small process is the parent.
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(_run, command)


def _run(*command: object) -> Usage:
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{errors.decode(errors='replace')}")
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return Usage(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte
    )
