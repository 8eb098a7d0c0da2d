"""Slow work in another process, as a thread would take the interpreter's lock from the keys."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar, cast

from annotator.model.errors import AnnotatorError

_Result = TypeVar("_Result")
# Not the lowest priority: while it reads the study, a save has to wait for it.
_NICENESS = 10
_ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Worker:
    """Runs jobs in turn. Its process starts with the first, prints nothing, and never outlives this one."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._closed = False

    def submit(self, job: Callable[[], _Result]) -> "Future[_Result]":
        """The job and its result are pickled. Any failure becomes an `AnnotatorError`."""
        return self._thread.submit(self._run, job)

    def _run(self, job: Callable[[], _Result]) -> _Result:
        try:
            with self._starting:
                if not (self._process or self._closed):
                    self._process = subprocess.Popen(
                        # -P, so that no file in the current folder is taken for a module.
                        [sys.executable, "-P", "-m", __name__],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                        env={**os.environ, **_ONE_CORE, "PYTHONPATH": os.pathsep.join(sys.path)},
                    )
            if not ((process := self._process) and process.stdin and process.stdout):
                raise EOFError
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            result, failure = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.PickleError) as error:
            self._end()
            raise AnnotatorError("its process ended") from error
        if failure:
            raise AnnotatorError(failure)
        return cast("_Result", result)

    def _end(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if process := self._process:
                process.kill()
        self._thread.shutdown(cancel_futures=True)
        self._end()


def _serve() -> None:
    jobs = SimpleQueue[Callable[[], object]]()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        finally:
            # The pipe closes however the interface ends, even if it is killed in the middle of a job.
            os._exit(0)

    if sys.platform != "win32":
        os.nice(_NICENESS)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    threading.Thread(target=listen, daemon=True).start()
    for job in iter(jobs.get, None):
        try:
            answer = job(), ""
        except Exception as error:
            answer = None, str(error) if isinstance(error, AnnotatorError) else repr(error)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
