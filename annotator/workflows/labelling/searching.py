"""A search of the study, on a thread and a connection of its own so that it holds up no key."""

from concurrent.futures import Future
from threading import Thread

from annotator.model.errors import StudyBusyError, StudyError
from annotator.queries.finding.hits import Found, Hit, Sought
from annotator.queries.finding.steps import find_steps
from annotator.store.database import Database
from annotator.store.traces.traces import load_step
from annotator.workflows.labelling.session import Session

_MOST_HITS = 500


def start_search(session: Session, sought: Sought, *, own_only: bool) -> Future[Found]:
    path, outcome = session.caught_up().path, Future[Found]()

    def search() -> None:
        try:
            with Database(path) as db:
                outcome.set_result(
                    find_steps(db, sought, session.annotator, own_only=own_only, limit=_MOST_HITS)
                )
        except Exception as error:
            # Asking for the result again would not get past a busy study.
            outcome.set_exception(StudyError(str(error)) if isinstance(error, StudyBusyError) else error)

    # Quitting does not wait for it.
    Thread(target=search, daemon=True).start()
    return outcome


def text_at(session: Session, hit: Hit) -> str:
    return hit.snippet if hit.step is None else load_step(session.db, hit.trace, hit.step).decoded
