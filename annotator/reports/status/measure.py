"""How far a study has got. Nothing here depends on what anyone labelled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from statistics import median

from annotator.model.reviews.review import AnnotatorKind, Review
from annotator.queries.reviews import Purpose, select_reviews
from annotator.queries.rounds import assignable, assigned_traces, counted_rounds
from annotator.queries.saturation import Saturation, saturation
from annotator.store.database import Database
from annotator.store.reviews.rounds import load_rounds


@dataclass(frozen=True, slots=True)
class Progress:
    """One person in one round. The counts are of their assigned traces, if they have an assignment.

    `extra` counts what they completed beyond it. `left` includes drafts.
    """

    annotator: str
    kind: AnnotatorKind
    assigned: int | None
    complete: int
    draft: int
    skipped: int
    extra: int
    left: int | None
    skip_reasons: dict[str, int]
    median_seconds: float | None
    seconds_left: float | None

    @property
    def title(self) -> str:
        return self.annotator + " (model)" * (self.kind == "model")

    @property
    def finished(self) -> int:
        return self.complete + self.skipped

    @property
    def total(self) -> int | None:
        return None if self.left is None else self.finished + self.left

    @property
    def share_finished(self) -> float | None:
        return self.finished / self.total if self.total else None


@dataclass(frozen=True, slots=True)
class Overlap:
    """`achieved` counts the traces that both people completed blind."""

    annotators: tuple[str, str]
    planned: int | None
    achieved: int


@dataclass(frozen=True, slots=True)
class RoundStatus:
    """`round` is None for the work outside any round."""

    round: str | None
    traces: int
    people: list[Progress]
    overlap: list[Overlap]
    practice: bool


@dataclass(frozen=True, slots=True)
class StudyStatus:
    """`complete` counts traces that a person has completed, and `overlap` those that two have, blind."""

    traces: int
    unassigned: int
    complete: int
    overlap: int
    rounds: list[RoundStatus]
    #: Of the modes made in the study, if there are any.
    codebook: Saturation | None


def shared_by_pair(traces: Mapping[str, Iterable[str]]) -> Counter[tuple[str, str]]:
    """How many traces each two people have in common, from each person's traces."""
    people = defaultdict(list)
    for name in sorted(traces):
        for trace in traces[name]:
            people[trace].append(name)
    return Counter(pair for names in people.values() for pair in combinations(names, 2))


def _progress(
    name: str, reviews: list[Review], queue: Collection[str] | None, goal: set[str] | None
) -> Progress:
    """`goal` is the traces that they are to get through, if that is known."""
    own = [review for review in reviews if queue is None or review.trace in (goal or ())]
    counts = Counter(review.status for review in own)
    complete = [review for review in reviews if review.status == "complete"]
    # An imported review has no time.
    times = [review.seconds for review in complete if review.seconds > 0]
    pace = median(times) if times else None
    left = None if goal is None else len(goal - {review.trace for review in own if review.status != "draft"})
    reasons = Counter(review.skip_reason or "no reason given" for review in own if review.status == "skipped")
    return Progress(
        annotator=name,
        kind=reviews[0].kind if reviews else "human",
        assigned=None if queue is None else len(queue),
        complete=counts["complete"],
        draft=counts["draft"],
        skipped=counts["skipped"],
        extra=len(complete) - counts["complete"],
        left=left,
        skip_reasons=dict(reasons.most_common()),
        median_seconds=pace,
        seconds_left=0.0 if left == 0 else None if left is None or pace is None else left * pace,
    )


def _round_status(
    name: str,
    queues: Mapping[str, list[str]],
    work: Mapping[str, list[Review]],
    blind: set[str],
    everything: set[str] | None,
    practice: bool,
) -> RoundStatus:
    people = []
    for person in sorted({*queues, *work}):
        queue = queues.get(person)
        people.append(
            _progress(person, work.get(person, []), queue, everything if queue is None else set(queue))
        )
    planned = shared_by_pair({} if practice else queues)
    achieved = shared_by_pair(
        {person: {review.trace for review in own if review.id in blind} for person, own in work.items()}
    )
    traces = {trace for queue in queues.values() for trace in queue}
    return RoundStatus(
        name or None,
        len(traces or {review.trace for own in work.values() for review in own}),
        people,
        [
            Overlap(pair, planned[pair] if queues else None, achieved[pair])
            for pair in sorted({*planned, *achieved})
        ],
        practice,
    )


def measure(db: Database) -> StudyStatus:
    rounds, readable = load_rounds(db), assignable(db)
    reviews: dict[str, dict[tuple[str, str], Review]] = defaultdict(dict)
    selection, blind, human = select_reviews(db, Purpose.RATINGS), [], []
    for reviewed in selection.of(selection.traces):
        blind += [*reviewed.reviews, *reviewed.superseded]
        human += [each for each in reviewed.stored if (each.kind, each.role) == ("human", "annotation")]
        for review in (*reviewed.stored, *reviewed.practice):
            if review.role == "annotation":
                reviews[review.annotator][review.round, review.trace] = review

    work: dict[str, dict[str, list[Review]]] = defaultdict(lambda: defaultdict(list))
    for person, own in reviews.items():
        sources = counted_rounds(rounds, person, {key: review.status for key, review in own.items()})
        moved = {trace: name for name in sources for trace, source in sources[name].items() if not source}
        for (name, trace), review in own.items():
            if not name:
                work[moved.get(trace, "")][person].append(review)
            elif moved.get(trace) != name:
                work[name][person].append(review)

    queues = {each.name: each.queues for each in rounds}
    names = [*queues, *sorted(work.keys() - queues.keys(), key=lambda name: (not name, name))]
    raters = Counter(trace for trace, _ in {(review.trace, review.annotator) for review in blind})
    blind_ids = {review.id for review in blind}
    # With no rounds, everyone's queue is the whole study.
    practice = {each.name for each in rounds if each.practice}
    everything = None if queues.keys() - practice or not readable else readable
    return StudyStatus(
        traces=len(selection.traces),
        unassigned=len(readable - assigned_traces(*rounds)),
        complete=len({review.trace for review in human if review.status == "complete"}),
        overlap=sum(count > 1 for count in raters.values()),
        rounds=[
            _round_status(
                name,
                queues.get(name, {}),
                work[name],
                blind_ids,
                None if name else everything,
                name in practice,
            )
            for name in names
        ],
        codebook=saturation(db),
    )
