"""A critic's pointers while labelling. A review made beside them is not independent, and says so."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from annotator.model.errors import AnnotatorError
from annotator.model.reviews.history import POINT, HistoryRecord
from annotator.model.reviews.review import Review
from annotator.model.rules.verdicts import Verdicts
from annotator.model.text import counted
from annotator.queries.reviews import Scope, reviews_by
from annotator.workflows.labelling.critic_jobs import PackedCritic, learn, point
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.worker import Worker

#: In a review's metadata: the `steps` pointed at before it was completed, and whose score they count `for`.
_POINTED = "pointers"


@dataclass(frozen=True, slots=True)
class Pointers:
    """Those of one trace, best first: each step with its likely mode and its reason."""

    found: list[tuple[int, str | None, str]]
    trained_on_it: bool

    @property
    def steps(self) -> list[int]:
        return [step for step, _, _ in self.found]


class Pointing:
    """With one critic throughout. No method waits for it: `poll` takes in what has become ready."""

    #: What to say with the first pointer that is walked to.
    introduction = ""

    def __init__(self, session: Session, critic: PackedCritic | None, name: str) -> None:
        """A running score is kept for each `name`."""
        self._session, self._name, self.critic = session, name, critic
        self._worker = Worker()
        self._job: tuple[PackedCritic, Future[list[tuple[int, str | None, str]]]] | None = None
        self._known: dict[str, Pointers] = {}
        self._hits: dict[str, bool] = {}
        self._told: set[str] = set()
        #: Those of the open trace, once the study has the record that they were shown.
        self.shown: Pointers | None = None
        #: Whether the open trace is to have pointers, and has none yet.
        self.awaited = False
        #: Messages for the annotator, each of which comes once.
        self.news: list[str] = []
        for review in reviews_by(session.db, session.annotator):
            self._count(review)
        session.on_act = self._edited

    def close(self) -> None:
        self._worker.close()

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self.news.append(message)

    def _edited(self, review: Review, record: HistoryRecord) -> None:
        self._count(review)

    def _count(self, review: Review) -> None:
        self._hits.pop(review.id, None)
        match review.metadata.get(_POINTED):
            case {"for": self._name, "steps": [_, *_] as steps} if review.status == "complete":
                tagged = Verdicts(review, self._session.catalog).faulty_steps
                if tagged and review.round not in self._session.practice_rounds:
                    self._hits[review.id] = any(step in steps for step in tagged)

    @property
    def score(self) -> str:
        return f"pointed right {sum(self._hits.values())} of {len(self._hits)}" if self._hits else ""

    @property
    def standing(self) -> str:
        """Why the open trace has no pointers, in a few words."""
        return "the critic failed"

    def _knows_the_answer(self, critic: PackedCritic) -> bool:
        return self._editor.review.trace in critic.traces and self._session.annotator in critic.annotators

    def _points_unasked(self) -> bool:
        return True

    def open(self, editor: ReviewEditor) -> None:
        """Turn to a trace. One that has had pointers since the interface opened gets the same again."""
        if self._job:
            self._job[1].cancel()
        self._editor, self._job = editor, None
        self.shown, self.awaited = None, editor.review.id in self._known or self._points_unasked()
        self._show_if_recorded()

    def ask(self) -> None:
        """The annotator wants pointers on the open trace, which has none."""

    def _show_if_recorded(self) -> None:
        known = self._known.get(self._editor.review.id)
        if known and not any(record.action == POINT for record in self._session.saver.unsaved):
            self.shown, self.awaited = known, False

    def poll(self, *, visible: bool) -> None:
        """`visible` says whether pointers would be seen if they came now."""
        review = self._editor.review
        if review.id in self._known:
            self._show_if_recorded()
        elif self._job and self._job[1].done():
            critic, job = self._job
            if error := job.exception():
                self.awaited, self._job = False, None
                self._tell(f"No pointers, but you can label as usual: {error}")
            elif visible and not self._session.saver.error:
                self._record(critic, Pointers(job.result(), review.trace in critic.traces))
        elif self.awaited and self.critic and not self._job:
            find = partial(point, self._session.db.path, self.critic.content, review.trace)
            self._job = self.critic, self._worker.submit(find)

    def _record(self, critic: PackedCritic, pointers: Pointers) -> None:
        review = self._editor.review
        metadata = dict(review.metadata)
        if review.status != "complete":
            steps = [] if self._knows_the_answer(critic) else pointers.steps
            metadata[_POINTED] = {"for": self._name, "steps": steps}
        # Seeing that a critic points nowhere sways a reader too.
        if (review.assisted_by, review.metadata) != (critic.name, metadata):
            self._session.reveal(self._editor, POINT, assisted_by=critic.name, metadata=metadata)
        self._known[review.id] = pointers
        if not critic.beats_baseline:
            self._tell("This critic did not beat the baselines, so expect little of it")


class Learning(Pointing):
    """With a critic that is trained again whenever the annotator's completed reviews have changed."""

    def __init__(self, session: Session, scope: Scope | None = None, name: str = "learning") -> None:
        super().__init__(session, None, name)
        self._scope = scope or Scope(annotators=[session.annotator])
        # Its own process, so that pointers never wait for training.
        self._trainer = Worker()
        self._training: Future[PackedCritic | int] | None = None
        self._stale, self._standing = True, "starting"

    def close(self) -> None:
        self._trainer.close()
        super().close()

    def _edited(self, review: Review, record: HistoryRecord) -> None:
        super()._edited(review, record)
        if review.annotator in self._scope.annotators:
            self._stale |= review.status == "complete" or "status" in record.changes

    @property
    def standing(self) -> str:
        return f"learning: {self._standing}"

    def _points_unasked(self) -> bool:
        critic, done = self.critic, self._editor.review.status == "complete"
        return bool(critic and critic.beats_baseline and not done and not self._knows_the_answer(critic))

    def poll(self, *, visible: bool) -> None:
        super().poll(visible=visible)
        if self._training and self._training.done():
            training, self._training = self._training, None
            try:
                self._take(training.result())
            except AnnotatorError as error:
                self._standing = "failed"
                self._tell(f"Training failed, but you can label as usual: {error}")
            self.awaited &= bool(self.critic or self._job)
        if self._stale and not self._training and not self._session.saver.unsaved:
            self._stale = False
            self._training = self._trainer.submit(partial(learn, self._session.db.path, self._scope))

    def _take(self, learnt: PackedCritic | int) -> None:
        if isinstance(learnt, int):
            self.critic, self._standing = None, counted(learnt, "more trace")
        else:
            self.critic = learnt
            ready = "points from the next new trace"
            self._standing = ready if learnt.beats_baseline else "not yet better than baselines"


class DemoPointing(Learning):
    """With a critic of the demo's own labels. A newcomer's reviews stay blind unless they ask for it."""

    introduction = "this critic learnt from these same twelve synthetic traces"

    def __init__(self, session: Session, scope: Scope) -> None:
        super().__init__(session, scope, "demo")
        # It trains just once, and that process has loaded all that pointing needs.
        self._worker = self._trainer

    @property
    def standing(self) -> str:
        return ""

    def _points_unasked(self) -> bool:
        return False

    def ask(self) -> None:
        self.awaited = True
        self._stale |= not (self.critic or self._training)
