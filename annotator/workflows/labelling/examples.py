"""Someone's own tags across the study, and examples of a mode that cannot spoil a blind review."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import groupby, islice
from operator import attrgetter
from weakref import WeakKeyDictionary, proxy

from annotator.model.errors import StudyError
from annotator.model.reviews.review import Label, Review
from annotator.model.text import one_line
from annotator.model.traces.filters import TraceFilter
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
        self._stored: dict[str, Review] = {}
        for trace, group in groupby(reviews_by(session.db, session.annotator), attrgetter("trace")):
            own = [review for review in group if review.role == "annotation"]
            round = session.home.round_for(trace, own)
            self._stored |= {each.trace: self._current(each) for each in own if each.round == round}
        self._by_mode = defaultdict[str, list[Tag]](list)
        for review in sorted(self._stored.values(), key=attrgetter("updated"), reverse=True):
            for label in reversed(review.labels):
                self._by_mode[label.mode].append((review, label))

    def _current(self, review: Review) -> Review:
        return self.catalog.current(review, keep_retired=True)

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
    def _ruled(self) -> dict[str, list[Tag]]:
        db, found = self._session.db, defaultdict[str, list[Tag]](list)
        if (ruled := adjudicated_traces(db)) and (ruled := ruled & done_with(db, self._session.annotator)):
            for trace in select_reviews(db, Purpose.CONSENSUS, Scope(TraceFilter(ids=tuple(ruled)))):
                for review in [self._current(each.review) for each in trace.consensus.adjudications[:1]]:
                    for label in review.labels:
                        found[label.mode].append((review, label))
        # Those with a reason teach the most.
        return {mode: sorted(tags, key=lambda tag: not _reason(*tag)) for mode, tags in found.items()}

    def ruled(self, mode: str, trace_open: str | None) -> Iterator[Tag]:
        for review, label in self._ruled.get(mode, ()):
            own = self._session.edited.get(review.trace)
            taken_up_again = own and own.status == "draft" and not own.revealed
            if review.trace != trace_open and not taken_up_again:
                yield review, label

    def wording(self, review: Review, label: Label) -> str:
        quote = next((each.text for each in review.quotes_for(label)), label.evidence)
        said = [quote and f"“{one_line(quote, 120)}”", _reason(review, label) or label.note]
        return one_line(" · ".join(filter(None, said)) or self._snippet(review.trace, label.step), 200)


def _reason(review: Review, label: Label) -> str | None:
    about = (each for each in review.rulings if each.step in (label.steps or [None]))
    return next((each.reason for each in about if each.reason and each.mode in (None, label.mode)), None)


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
        lines += [f"You: {work.wording(*tag)}" for tag in islice(work.tags(mode), _OWN_SHOWN)]
        lines += [
            f"Ruled: {work.wording(*tag)}" for tag in islice(work.ruled(mode, trace_open), _RULED_SHOWN)
        ]
    return lines
