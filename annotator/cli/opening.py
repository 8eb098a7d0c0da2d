"""Opening the labelling interface, without loading typer when the command line is a plain one."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from annotator.cli.basics import DB_VARIABLE, DEFAULT_DB, USER_VARIABLE, acting_as, tell

_VALUED = ("--db", "--as", "--collection", "--round", "--trace", "--assist")
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Modules live for ever, so looking through them for garbage only delays the start and later keys."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


def open_interface(
    path: Path,
    annotator: str,
    *,
    collections: Sequence[str] = (),
    round: str | None = None,
    trace: str | None = None,
    greeting: str = "",
    assistant: str | None = None,
    hints: bool = False,
) -> None:
    with _without_collecting():
        from annotator.store.database import Database
        from annotator.store.traces.listing import find_trace
        from annotator.tui.launch import label
        from annotator.workflows.labelling.starting import start_session, unassigned_warning

    with Database(path) as db:
        session = start_session(db, annotator, collections=collections, round=round)
        session.hints = hints
        if warning := unassigned_warning(session):
            tell(f"warning: {warning}")
            greeting = warning
        label(session, find_trace(db, trace) if trace else None, greeting, assistant=assistant)
    done = f"{len(session.finished):,} of {session.total:,} traces"
    tell(f"{done} finished by {session.annotator}, saved in {path}")


def _plain_options(arguments: Sequence[str]) -> dict[str, str] | None:
    """None for paths, help, mistakes and anything else that typer should read."""
    options = {"--db": os.environ.get(DB_VARIABLE) or os.fspath(DEFAULT_DB)}
    if user := os.environ.get(USER_VARIABLE):
        options["--as"] = user
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if argument != "--hints":
            value = value if equals else next(rest, "")
            if name not in _VALUED or not value or value.startswith("-"):
                return None
        options[name] = value
    return options if os.access(options["--db"], os.R_OK) else None


def label_at_once(arguments: Sequence[str]) -> bool:
    """Run `label` with these arguments if they are plain; whether they were."""
    if (options := _plain_options(arguments)) is None:
        return False
    open_interface(
        Path(options["--db"]),
        acting_as(options.get("--as")),
        collections=[options["--collection"]] if "--collection" in options else [],
        round=options.get("--round"),
        trace=options.get("--trace"),
        greeting="",
        assistant=options.get("--assist"),
        hints="--hints" in options,
    )
    return True
