"""Going back over one's completed reviews, for the modes that were made after them."""

from collections.abc import Sequence

from annotator.model.errors import DataError
from annotator.model.reviews.review import Review
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import first_few
from annotator.model.traces.trace import Trace
from annotator.queries.finding.steps import most_alike
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.traces import load_step
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.session import Session

#: Of each mode, how many of one's tagged steps go into what is sought.
_SAMPLES = 8


def own_reviews(session: Session) -> list[Review]:
    """The review that would open on each trace that they have worked on, in current codes."""
    stored = load_reviews(session.caught_up(), annotator=session.annotator)
    return list(map(session.catalog.current, session.home.opening(stored).values()))


def unchecked(session: Session, reviews: Sequence[Review]) -> dict[str, list[Mode]]:
    """By trace, the modes that are unknown in one of these reviews."""
    return {each.trace: modes for each in reviews if (modes := session.catalog.unchecked(each))}


class RecheckQueue(ListQueue):
    """Most alike first, and last those that carry the modes already.

    A trace opens on its likeliest step, and is finished when it is completed again.
    """

    greeting = "Each trace opens on its likeliest step. Tag what you find; c says that you have looked"

    def __init__(self, session: Session, order: list[str], steps: dict[str, int | None], title: str) -> None:
        super().__init__(session.db, order, title=title, selection="order")
        self._session, self._home, self._steps = session, session.home, steps

    def first_hit(self, trace: Trace, own: Review) -> int | None:
        return self._steps.get(trace.id, 0)

    def round_for(self, trace: str, own: Sequence[Review]) -> str:
        return self._home.round_for(trace, own)

    def _finished(self, annotator: str) -> set[str]:
        return set(self.wanted.ids or ()) - unchecked(self._session, own_reviews(self._session)).keys()


def _samples(db: Database, mode: Mode, reviews: list[Review]) -> list[str]:
    tagged = [(each, label) for each in reviews for label in each.labels if label.mode == mode.code]
    steps = [(each.trace, label.step) for each, label in tagged if label.step is not None][-_SAMPLES:]
    return [load_step(db, trace, step).decoded for trace, step in steps] or [f"{mode.name} {mode.definition}"]


def recheck_queue(session: Session) -> Job[RecheckQueue]:
    reviews = own_reviews(session)
    if not (waiting := unchecked(session, reviews)):
        raise DataError(f"every review by {session.annotator} has looked for every mode made so far")
    modes = {mode.code: mode for own in waiting.values() for mode in own}
    marked = {(each.trace, label.mode) for each in reviews for label in each.labels}
    title = f"recheck for {first_few(mode.name for mode in modes.values())}"

    def rank(db: Database) -> RecheckQueue:
        texts = [text for mode in modes.values() for text in _samples(db, mode, reviews)]
        steps = {hit.trace: hit.step for hit in most_alike(db, texts, waiting)}
        order = sorted([*steps, *waiting], key=lambda one: all((one, m.code) in marked for m in waiting[one]))
        return RecheckQueue(session, order, steps, title)

    return Job(session, "Finding the likeliest steps", rank)
