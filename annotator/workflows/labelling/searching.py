"""A search of the study, on a thread and a connection of its own so that it holds up no key."""

from concurrent.futures import Future
from threading import Thread

from annotator.model.errors import StudyBusyError, StudyError
from annotator.model.text import counted
from annotator.queries.finding.hits import Found, Hit, Sought
from annotator.queries.finding.steps import find_steps, prepare
from annotator.store.database import Database
from annotator.store.traces.traces import load_step
from annotator.workflows.labelling.session import Session

_MOST_HITS = 500


class Search(Future[Found]):
    """It starts at once. `doing` says how far it has got."""

    def __init__(self, session: Session, sought: Sought, *, own_only: bool) -> None:
        super().__init__()
        path, self.doing = session.caught_up().path, "Searching"

        def indexed(done: int, total: int) -> None:
            self.doing = f"Indexed {done:,} of {counted(total, 'step')}"

        def search() -> None:
            try:
                with Database(path) as db:
                    prepare(db, sought, indexed)
                    found = find_steps(db, sought, session.annotator, own_only=own_only, limit=_MOST_HITS)
                self.set_result(found)
            except Exception as error:
                # Asking for the result again would not get past a busy study.
                self.set_exception(StudyError(str(error)) if isinstance(error, StudyBusyError) else error)

        # Quitting does not wait for it.
        Thread(target=search, daemon=True).start()


def text_at(session: Session, hit: Hit) -> str:
    return hit.snippet if hit.step is None else load_step(session.db, hit.trace, hit.step).decoded
