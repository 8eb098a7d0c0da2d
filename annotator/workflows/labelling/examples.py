"""Someone's own tags across the study, and examples of a mode that cannot spoil a blind review."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from operator import attrgetter
from weakref import WeakKeyDictionary, proxy

from annotator.model.errors import StudyError
from annotator.model.reviews.review import Label, Review
from annotator.model.text import one_line
from annotator.model.traces.filters import TraceFilter
from annotator.queries.cases import Case, best_cases, unspoilt
from annotator.queries.finding.steps import hits_at
from annotator.queries.reviews import Purpose, Scope, reviews_by, select_reviews
from annotator.queries.sight import done_with
from annotator.store.database import Database
from annotator.store.reviews.reviews import adjudicated_traces
from annotator.workflows.labelling.session import Session

_OWN_SHOWN, _RULED_SHOWN = 3, 2
Tag = tuple[Review, Label]


def _snippet(db: Database, trace: str, step: int | None) -> str:
    return "".join(hit.snippet for hit in hits_at(db, [(trace, step)]))


class OwnWork:
    """The study is read once, and the session's edits are laid over that. A trace gives only the review
    that would open on it, so labelling it again in a later round is blind to the first time."""

    def __init__(self, session: Session) -> None:
        self._session, self.catalog = proxy(session), session.catalog
        self._snippet = lru_cache(maxsize=1024)(partial(_snippet, session.db))
        opening = session.home.opening(reviews_by(session.db, session.annotator))
        self._stored = {
            trace: self.catalog.current(each, keep_retired=True) for trace, each in opening.items()
        }
        self._by_mode = defaultdict[str, list[Tag]](list)
        for review in sorted(self._stored.values(), key=attrgetter("updated"), reverse=True):
            for label in reversed(review.labels):
                self._by_mode[label.mode].append((review, label))

    def labels_on(self, trace: str, step: int | None) -> list[Label]:
        review = self._session.edited.get(trace) or self._stored.get(trace)
        return [each for each in (review.labels if review else ()) if step in (each.steps or [None])]

    def tags(self, mode: str) -> Iterator[Tag]:
        """Latest first."""
        edited = self._session.edited
        for review in reversed(edited.values()):
            yield from ((review, label) for label in reversed(review.labels) if label.mode == mode)
        yield from (tag for tag in self._by_mode.get(mode, ()) if tag[0].trace not in edited)

    @cached_property
    def _ruled(self) -> dict[str, list[Case]]:
        db = self._session.db
        ruled = (traces := adjudicated_traces(db)) and traces & done_with(db, self._session.annotator)
        if not ruled:
            return {}
        cases = best_cases(select_reviews(db, Purpose.CONSENSUS, Scope(TraceFilter(ids=tuple(ruled)))))
        return unspoilt(db, cases, [self._session.annotator])

    def ruled(self, mode: str, trace_open: str | None) -> Iterator[str]:
        for case in self._ruled.get(mode, ()):
            own = self._session.edited.get(case.trace)
            taken_up_again = own and own.status == "draft" and not own.revealed
            if case.adjudicated and case.trace != trace_open and not taken_up_again:
                yield self._wording(case.trace, case.step, case.quotes, next(iter(case.notes.values()), None))

    def tagged(self, mode: str) -> Iterator[str]:
        for review, label in self.tags(mode):
            quotes = [each.text for each in review.quotes_for(label)] or [label.evidence or ""]
            yield self._wording(review.trace, label.step, quotes, review.note_on(label))

    def _wording(self, trace: str, step: int | None, quotes: list[str], note: str | None) -> str:
        said = [f"“{one_line(quote, 120)}”" for quote in quotes[:1] if quote] + [note] * bool(note)
        return one_line(" · ".join(filter(None, said)) or self._snippet(trace, step), 200)


_KNOWN = WeakKeyDictionary[Session, OwnWork]()


def own_work(session: Session) -> OwnWork:
    if session not in _KNOWN or _KNOWN[session].catalog is not session.catalog:
        _KNOWN[session] = OwnWork(session)
    return _KNOWN[session]


def examples_of(session: Session, mode: str, trace_open: str | None) -> list[str]:
    """A line for each of one's latest tags, and of a few rulings. It is for drawing, so it never fails."""
    lines = []
    with suppress(StudyError):
        work = own_work(session)
        lines += [f"You: {line}" for line in islice(work.tagged(mode), _OWN_SHOWN)]
        lines += [f"Ruled: {line}" for line in islice(work.ruled(mode, trace_open), _RULED_SHOWN)]
    return lines
