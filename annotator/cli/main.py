"""The entry point: turns errors into messages and exit codes."""

import gc
import io
import os
import sys

from annotator.model.errors import SPELLING, AnnotatorError, UsageError
from annotator.model.text import printable

# Commands make many objects with no cycles, which the garbage collector would walk over and over.
_OBJECTS_PER_COLLECTION = 500_000
# Parameters of `Study` whose flag has another name.
_FLAGS = {"actor": "as", "annotator": "as", "annotators": "annotator", "modes": "mode", "path": "db"}


def flag_of(parameter: str) -> str:
    return f"--{_FLAGS.get(parameter, parameter).replace('_', '-')}"


def _fail(message: str, code: int) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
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
