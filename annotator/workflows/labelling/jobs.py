"""Slow reading, on a thread and a connection of its own so that it holds up no key."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Lock, Thread
from typing import ClassVar, TypeVar

from annotator.model.errors import StudyBusyError, StudyError
from annotator.store.database import Database
from annotator.workflows.labelling.session import Session

_Result = TypeVar("_Result")


class Job(Future[_Result]):
    """`work` sees the session's edits so far. It may be abandoned, so it must change nothing.

    `doing` says what it is, or how far it has got.
    """

    # Two threads that import SciPy at once can each be handed half a module.
    _turn: ClassVar[AbstractContextManager[object]] = Lock()

    def __init__(self, session: Session, doing: str, work: Callable[[Database], _Result]) -> None:
        super().__init__()
        self.doing = doing
        # Quitting does not wait for it.
        Thread(target=self._run, args=(session.caught_up().path, work), daemon=True).start()

    def _run(self, path: Path, work: Callable[[Database], _Result]) -> None:
        with self._turn:
            if not self.set_running_or_notify_cancel():
                return
            try:
                with Database(path) as db:
                    result = work(db)
            except Exception as error:
                # Asking for the result again would not get past a busy study.
                self.set_exception(StudyError(str(error)) if isinstance(error, StudyBusyError) else error)
            else:
                self.set_result(result)
