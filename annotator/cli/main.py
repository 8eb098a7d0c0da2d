"""The entry point: turns errors into messages and exit codes."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from annotator.model.errors import SPELLING, AnnotatorError, UsageError
from annotator.model.text import printable

# Commands make many objects with no cycles, which the garbage collector would walk over and over.
OBJECTS_PER_COLLECTION = 500_000
# Parameters of `Study` whose flag has another name.
_FLAGS = {"actor": "as", "annotator": "as", "annotators": "annotator", "modes": "mode", "path": "db"}


def flag_of(parameter: str) -> str:
    return f"--{_FLAGS.get(parameter, parameter).replace('_', '-')}"


def _fail(message: str, code: int) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """A plain `kill` or a lost terminal does what Ctrl-C does, so that scratch files are removed."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        # They often come in pairs, and the second must not cut the tidying short.
        if len(received) == 1:
            on_ctrl_c = signal.getsignal(signal.SIGINT)
            (on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)(signal.SIGINT, frame)

    # Under nohup, a lost terminal is meant to stop nothing.
    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    endings = [each for each in endings if signal.getsignal(each) == signal.SIG_DFL]
    for each in endings:
        signal.signal(each, interrupt)
    try:
        yield
    finally:
        if received:
            sys.exit(128 + received[0])
        for each in endings:
            signal.signal(each, signal.SIG_DFL)


@_stopping_tidily()
def main() -> None:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Redirected output is data: it is UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    spelling = SPELLING.set(flag_of)
    try:
        # Here, so that loading the commands is neither walked for garbage nor interrupted with a traceback.
        from annotator.cli.app import app

        app(prog_name="annotator")
    except KeyboardInterrupt:
        sys.exit(130)
    except AnnotatorError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        # The reader has gone, as with `| head`; keep Python from complaining as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    finally:
        SPELLING.reset(spelling)
