"""The line that shows, on a terminal, what a slow command is doing. It never hides the cursor."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from annotator.model.progress import WATCHER

_QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.2


def _terminal_is_ours() -> bool:
    """It is not in a background job, nor while a pager reads single keys from it."""
    with suppress(ImportError, OSError):
        import termios

        return os.tcgetpgrp(2) == os.getpgrp() and bool(termios.tcgetattr(2)[3] & termios.ICANON)
    return True


class _Line:
    def __init__(self, command: str) -> None:
        self.doing, self._command, self._screen = "", command, sys.stderr
        self._lock, self._stopped = threading.RLock(), threading.Event()
        self._shown, self._mid_line = "", False
        self._started = self._last_output = time.monotonic()

    def _draw(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            with suppress(OSError):  # The terminal may have gone.
                # A line that wrapped could not be erased.
                width = (os.get_terminal_size(2).columns or 80) - 1
                print(f"\r\x1b[K{text[:width]}", end="", file=self._screen, flush=True)

    def keep_drawing(self) -> None:
        while not self._stopped.wait(_REDRAW_SECONDS):
            with self._lock:
                is_quiet = time.monotonic() - self._last_output >= _QUIET_SECONDS and not self._mid_line
                if is_quiet and not self._stopped.is_set() and _terminal_is_ours():
                    seconds = time.monotonic() - self._started
                    self._draw(f"[{seconds:.0f} s] {self.doing or f'Running {self._command}'}")

    def write(self, stream: TextIO, text: str) -> int:
        with self._lock:
            if stream.isatty():
                self._draw("")
                self._last_output = time.monotonic()
                self._mid_line = not text.endswith("\n") if text else self._mid_line
            elif not stream.seekable():
                # Whatever reads the pipe may print at any time from now on.
                self.stop()
            return stream.write(text)

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self._draw("")


class _Sharing:
    """A standard stream for which the line makes way."""

    def __init__(self, stream: TextIO, line: _Line) -> None:
        self._stream, self.write = stream, lambda text: line.write(stream, text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def showing_progress(command: str) -> Iterator[None]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    watching = WATCHER.set(line := _Line(command))
    threading.Thread(target=line.keep_drawing, daemon=True).start()
    try:
        with redirect_stdout(_Sharing(sys.stdout, line)), redirect_stderr(_Sharing(sys.stderr, line)):
            yield
    finally:
        line.stop()
        WATCHER.reset(watching)
