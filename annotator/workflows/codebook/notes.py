"""One annotator's notes, with like ones together, and turning some of them into tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from annotator.model.errors import AnnotatorError
from annotator.model.reviews.review import Label, Review
from annotator.model.traces.trace import TraceSummary
from annotator.store.traces.listing import find_trace
from annotator.store.traces.traces import load_step
from annotator.workflows.codebook.recheck import own_reviews, unchecked
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.session import Session

#: Notes whose average cosine distance is greater fall into separate groups.
_APART = 0.85
#: Grouping takes memory with the square of this. Older notes are left ungrouped.
_MOST_GROUPED = 3_000


@dataclass(frozen=True, slots=True)
class Remark:
    """A free note, or one on a label or the root cause. `step` is None on the whole trace."""

    trace: str
    step: int | None
    last_step: int | None
    text: str


def _remarks_in(reviews: Iterable[Review]) -> Iterator[Remark]:
    """Oldest review first."""
    for review in sorted(reviews, key=lambda review: review.updated):
        own = [(note.step, note.step, note.text) for note in review.notes]
        own += [(label.step, label.last_step, label.note) for label in review.labels if label.note]
        if (cause := review.root_cause) and cause.note:
            own.append((cause.step, cause.step, cause.note))
        yield from (Remark(review.trace, *each) for each in dict.fromkeys(own))


def _grouped(remarks: Sequence[Remark]) -> list[list[Remark]]:
    """Largest first, with the likest next to each other."""
    from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
    from scipy.spatial.distance import squareform
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    older, recent = remarks[:-_MOST_GROUPED], remarks[-_MOST_GROUPED:]
    words = (re.findall(r"[^\W\d_]+", each.text.casefold()) for each in recent)
    texts = [" ".join(word for word in own if word not in ENGLISH_STOP_WORDS) for own in words]
    if sum(map(bool, texts)) < 2:
        return [[each] for each in remarks]
    # Pieces of words match "invented" with "invents", and need no spaces between words.
    vectors = TfidfVectorizer(analyzer=_pieces, sublinear_tf=True).fit_transform(texts)
    distances = (1 - (vectors @ vectors.T).toarray()).clip(0)
    tree = linkage(squareform(distances, checks=False), "average")
    numbers, groups = fcluster(tree, _APART, "distance"), dict[int, list[Remark]]()
    for at in map(int, leaves_list(tree)):
        groups.setdefault(numbers[at], []).append(recent[at])
    return [*sorted(groups.values(), key=len, reverse=True), *([each] for each in older)]


def _pieces(text: str) -> Iterator[str]:
    for word in text.split():
        size, padded = (4, f" {word} ") if word.isascii() else (2, word)
        yield from (padded[at : at + size] for at in range(max(len(padded) - size + 1, 1)))


class Notebook:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.reread()
        self._places: dict[Remark, tuple[str, str, str]] = {}

    def grouping(self) -> Job[list[list[Remark]]]:
        remarks = list(_remarks_in(self._reviews.values()))
        return Job(self._session, "Grouping your notes", lambda db: _grouped(remarks))

    def reread(self) -> None:
        reviews = own_reviews(self._session)
        self._reviews = {review.trace: review for review in reviews}
        #: How many reviews have a mode still to look for.
        self.unchecked = len(unchecked(self._session, reviews))

    def labels_at(self, remark: Remark) -> list[Label]:
        labels = self._reviews[remark.trace].labels if remark.trace in self._reviews else []
        return [each for each in labels if each.step == remark.step or remark.step in each.steps]

    def trace_of(self, remark: Remark) -> TraceSummary:
        return find_trace(self._session.db, remark.trace)

    def place_of(self, remark: Remark) -> tuple[str, str, str]:
        """The trace's name, and the step's agent and text; for the whole trace, its task."""
        # This is asked while drawing, which cannot wait for a busy study.
        with suppress(AnnotatorError):
            if remark not in self._places:
                trace = self.trace_of(remark)
                step = None if remark.step is None else load_step(self._session.db, trace.id, remark.step)
                said = (step.agent, step.decoded) if step else ("", trace.task or "")
                self._places[remark] = trace.name, *said
        return self._places.get(remark, ("", "", ""))

    def tag(self, remarks: Iterable[Remark], mode: str) -> list[ReviewEditor]:
        """Put a mode where each note is. Returns an editor for each new tag, to undo it with."""
        # Everything is read before anything changes, as a busy study has the whole act run again.
        places = [(self._session.review(each.trace), each) for each in remarks]
        acted = []
        for editor, remark in places:
            before = self._session.last_edit
            editor.tag(mode, remark.step, remark.last_step)
            acted += [editor] * (self._session.last_edit is not before)
        return acted
