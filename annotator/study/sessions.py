"""Sitting down to label: a session for each way of choosing the traces."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator.model.errors import AnnotatorError, UsageError, arg
from annotator.model.text import counted
from annotator.model.traces.pairing import PairCell, RunPair
from annotator.store.traces.listing import count_traces
from annotator.study.base import AnyPath, Names, Receipt, StudyBase, person, several
from annotator.workflows.labelling import starting
from annotator.workflows.labelling.session import Session

if TYPE_CHECKING:
    from annotator.queries.disagreements import DisputeCase
    from annotator.workflows.labelling.pointers import Pointing


def held_back_note(count: int) -> list[str]:
    return [f"Held back: {counted(count, 'disagreement')} in traces that you are still labelling."] * bool(
        count
    )


class Sessions(StudyBase):
    unassigned_warning = staticmethod(starting.unassigned_warning)

    def session(
        self, annotator: str, *, collection: Names = (), where: Names = (), round: str | None = None
    ) -> Session:
        """`annotator label`: on the annotator's assignment, or else on every trace."""
        session = starting.start_session(
            self._db, person(annotator), collections=several(collection), where=several(where), round=round
        )
        if warning := starting.unassigned_warning(session):
            self._warn(warning)
        return session

    @staticmethod
    def pointing_for(critic: Path | None) -> "Callable[[Session], Pointing]":
        """`label --critic`, or for None `--learn`. A bad file is refused before there is a session."""
        from annotator.workflows.labelling.critic_jobs import load_packed
        from annotator.workflows.labelling.pointers import Learning, Pointing

        if critic is None:
            return Learning
        packed = load_packed(critic)
        return lambda session: Pointing(session, packed, packed.name)

    def demo_session(self, annotator: str) -> Session:
        """`annotator demo`, once the study has its traces."""
        from annotator.workflows.importing.demo import demo_session

        return demo_session(self._db, annotator)

    @staticmethod
    def demo_pointing(session: Session) -> "Pointing":
        from annotator.workflows.importing.demo import REFERENCE_LABELS
        from annotator.workflows.labelling.pointers import DemoPointing

        return DemoPointing(session, REFERENCE_LABELS)

    def recheck_session(self) -> Session:
        """`annotator label --recheck`."""
        from annotator.workflows.codebook.recheck import recheck_queue

        session = starting.start_session(self._db, self.actor)
        try:
            session.home = recheck_queue(session).result()
        except AnnotatorError:
            session.close()
            raise
        session.follow(session.home)
        return session

    def flaky_session(self, collection: str) -> Session:
        """`annotator reliability --label`."""
        return starting.start_flaky_session(self._db, self.actor, collection)

    def scored_session(self, scores: AnyPath) -> Session:
        """`annotator critic --label`."""
        return starting.start_scored_session(self._db, self.actor, Path(scores), self._warn)

    def pairs_session(
        self, baseline: str, treatment: str, *, only: PairCell | None = None
    ) -> tuple[Session, list[RunPair]]:
        """`annotator pairs`."""
        from annotator.workflows.labelling.pairs import pair_session, readable_pairs

        pairs = readable_pairs(self._db, baseline, treatment, only)
        return pair_session(self._db, self.actor, pairs, f"{only or 'all'} pairs"), pairs

    def failures_session(self, collection: str) -> Session:
        """`annotator pairs`, with one collection."""
        from annotator.workflows.labelling.pairs import failures_session

        return failures_session(self._db, self.actor, collection)

    def dashboard_session(self, collection: str | None = None, where: Names = ()) -> Session:
        """`annotator dashboard`: on every trace, whatever is assigned. A mistyped filter is refused first."""
        count_traces(self._db, self._chosen(collection, where))
        return Session(self._db, self.actor)

    def adjudicate_session(
        self, *, mode: str | None = None, **narrowing: Any
    ) -> "tuple[Session, list[DisputeCase], int]":
        """`annotator adjudicate`, with the disagreements to settle and how many more are held back."""
        from annotator.workflows.labelling.adjudication import cases_for

        scope, session = self._scope(**narrowing), self.dashboard_session()
        return session, *cases_for(session, scope, mode=mode or None)

    def record_majorities(self, *, undo: bool = False, **narrowing: Any) -> Receipt:
        """`annotator adjudicate --accept-majorities`, narrowed as `disagreements` is."""
        from annotator.workflows.labelling.majorities import record_majorities

        if undo and any(narrowing.values()):
            raise UsageError(
                f"{arg('undo')} takes back all that you accepted in bulk, and cannot be narrowed"
            )
        session, cases, held_back = self.adjudicate_session(**narrowing)
        with session:
            count = record_majorities(session, cases, undo=undo)
        left = sum(not case.settled_by for case in cases)
        done = counted(count, "majority", "majorities")
        said = f"Took back {done}" if undo else f"Accepted {done} in bulk ({arg('undo')} takes them back)"
        said += f"; {counted(left, 'disagreement')} still open{' of those chosen' * any(narrowing.values())}."
        facts = {"taken_back" if undo else "accepted": count, "open": left, "held_back": held_back}
        return Receipt(facts, [said, *held_back_note(held_back)])
