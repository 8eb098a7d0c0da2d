"""Ending every process that a run started. As a program, it does so once its input closes."""

import os
import signal
import sys
from contextlib import suppress

import psutil

#: Every descendant inherits this, whatever group or session it moves to.
MARK = "ANNOTATOR_RUN"
_SWEEPS = 20


def sweep(mark: str) -> None:
    """Kill the processes whose mark starts with this, and the groups that they lead."""
    for _ in range(_SWEEPS):
        found = False
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(MARK, "").startswith(mark):
                    found = True
                    if os.getpgid(process.pid) == process.pid:
                        os.killpg(process.pid, signal.SIGKILL)
                    process.kill()
        if not found:
            return


if __name__ == "__main__":
    # The pipe closes however the pilot ends, even if it is killed.
    sys.stdin.buffer.read()
    sweep(sys.argv[1])
