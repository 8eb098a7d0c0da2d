"""A search of the study, in the background."""

from contextlib import nullcontext

from annotator.model.text import counted
from annotator.queries.finding.hits import Found, Hit, Sought
from annotator.queries.finding.steps import find_steps, prepare
from annotator.store.database import Database
from annotator.store.traces.traces import load_step
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.session import Session

_MOST_HITS = 500


class Search(Job[Found]):
    # A long one that was given up must not hold up the next.
    _turn = nullcontext()

    def __init__(self, session: Session, sought: Sought, *, own_only: bool) -> None:
        def indexed(done: int, total: int) -> None:
            self.doing = f"Indexed {done:,} of {counted(total, 'step')}"

        def search(db: Database) -> Found:
            prepare(db, sought, indexed)
            return find_steps(db, sought, session.annotator, own_only=own_only, limit=_MOST_HITS)

        super().__init__(session, "Searching", search)


def text_at(session: Session, hit: Hit) -> str:
    return hit.snippet if hit.step is None else load_step(session.db, hit.trace, hit.step).decoded
