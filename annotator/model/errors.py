"""The errors that users are meant to read. Anything else that escapes is a bug."""

from collections.abc import Callable
from contextvars import ContextVar

#: How the front end in use spells a parameter of `Study`. The command line sets it to give flags.
SPELLING: ContextVar[Callable[[str], str]] = ContextVar("spelling", default="`{}`".format)


def arg(parameter: str) -> str:
    """A parameter of `Study`, as a message should name it to whoever made the call."""
    return SPELLING.get()(parameter)


def cause_of(error: Exception) -> str:
    """For errors whose own words are empty, or are meant for programmers."""
    if isinstance(error, RecursionError | SyntaxError):
        return "it is nested too deeply"
    if isinstance(error, OverflowError) or "int_max_str_digits" in str(error):
        return "a number in it is too large"
    return "it needs too much memory" if isinstance(error, MemoryError) else str(error) or repr(error)


class AnnotatorError(Exception):
    """A problem that the user can act on. The message names the place and the cause."""


class DataError(AnnotatorError):
    """A file, or something asked of the study's contents, is wrong."""


class StudyError(AnnotatorError):
    """The study file cannot be opened, read or written."""


class StudyBusyError(StudyError):
    """Another program has the study locked, so the same call may work later."""


class UsageError(AnnotatorError):
    """The call itself is wrong, whatever the data."""
