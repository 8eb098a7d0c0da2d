"""A trace's answer key, which is its consensus without anyone's name, and how a review compares with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from annotator.model.grouping import grouped
from annotator.model.reviews.review import MODES, ROOT_CAUSE, Label, Review, RootCause
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted
from annotator.model.traces.step_ranges import StepRanges, ranges_of, steps_in

#: "elsewhere" is the right mode on another step. Where the consensus is tied or unknown, a mark is "open".
Result = Literal["found", "elsewhere", "missed", "added", "open"]
#: Neighbouring steps, or none for the whole trace.
Place = Sequence[int]


@dataclass(frozen=True, slots=True)
class Answer:
    """One case of a mode. A mark on any of its steps finds it; if it has none, a mark anywhere does."""

    steps: Place
    reasons: Sequence[str]


@dataclass(frozen=True, slots=True)
class ModeKey:
    """The root cause is keyed like a mode. `absent` says that the whole trace is `clean` of it."""

    mode: str
    taxonomy: str
    answers: Sequence[Answer]
    clean: StepRanges
    absent: bool


@dataclass(frozen=True, slots=True)
class Key:
    """`basis` says what it rests on. `remarks` are notes and rulings' reasons, by step or for the trace."""

    basis: str
    modes: Sequence[ModeKey]
    remarks: Sequence[tuple[int | None, str]]


@dataclass(frozen=True, slots=True)
class Point:
    """One line of feedback, and one count in a score. A place is None on the side that has no mark."""

    result: Result
    mode: str
    agreed: Place | None
    own: Place | None
    reasons: Sequence[str]

    @property
    def steps(self) -> list[int]:
        return list(dict.fromkeys([*(self.agreed or ()), *(self.own or ())]))


def _runs(steps: Sequence[int] | set[int]) -> list[Place]:
    return [list(steps_in((each,))) for each in ranges_of(steps)]


def agreed_places(consensus: Consensus, mode: str) -> list[Place]:
    """Where a mode is. If most found it but no step has a majority, any step that was marked will do."""
    if mode == ROOT_CAUSE:
        return [] if (step := consensus.root_cause()) is None else [[step]]
    if mode in consensus.marked or not consensus.trace(mode):
        return _runs(consensus.marked.get(mode, ()))
    if any(mode in each.on_whole_trace for each in consensus.voices):
        return [[]]
    marked = {step for each in consensus.voices for step in each.marked.get(mode, ())}
    return [sorted(step for step in marked if consensus.ruling(mode, step) is not False)]


def _reasons(review: Review, mode: str, place: Place) -> Iterator[str | None]:
    marks: list[Label | RootCause] = [
        each for each in review.labels if each.mode == mode and (not place or {*each.steps} & {*place})
    ]
    if mode == ROOT_CAUSE and review.root_cause and review.root_cause.step in place:
        marks.append(review.root_cause)
    yield from (each.reason for each in review.rulings if mode in (each.mode, each.question))
    for mark in marks:
        yield from (mark.note, mark.evidence if isinstance(mark, Label) else None)
        yield from (f"Step {each.step}: “{each.text}”" for each in review.quotes_for(mark) if each.verified)


def _remarks(voice: Verdicts, answered: set[int | None]) -> Iterator[tuple[int | None, str]]:
    rulings = {each.step: each.reason for each in voice.review.rulings if each.question == MODES}
    for run in _runs({*voice.covered}) if rulings else ():
        reason = None
        # A ruling is kept at the first of the steps that were decided together.
        for step in run:
            if reason := rulings.get(step, reason):
                yield step, f"Ruling: {reason}"
    yield from ((note.step, note.text) for note in voice.review.notes if note.step in answered)


def answer_key(consensus: Consensus, steps: int) -> Key:
    voices, modes = consensus.voices, []
    taxonomies = {mode.code: mode.taxonomy for mode in consensus.catalog.active_modes}
    for mode, taxonomy in (taxonomies | {ROOT_CAUSE: ""}).items():
        answers = []
        for place in agreed_places(consensus, mode):
            reasons = (text for each in voices for text in _reasons(each.review, mode, place) if text)
            answers.append(Answer(place, list(dict.fromkeys(reasons))))
        verdicts = (consensus.step(mode, at) if taxonomy else consensus.faulty(at) for at in range(steps))
        clean = ranges_of(step for step, verdict in enumerate(verdicts) if verdict is False)
        absent = (consensus.trace(mode) if taxonomy else consensus.faulty_trace()) is False
        modes.append(ModeKey(mode, taxonomy, answers, clean, absent))
    answered = {None, *(step for each in modes for answer in each.answers for step in answer.steps)}
    basis = counted(len(consensus.people), "review")
    if consensus.models:
        basis = counted(len(consensus.models), "model-labelled review")
    remarks = dict.fromkeys(remark for each in voices for remark in _remarks(each, answered))
    return Key(basis + " and a ruling" * bool(consensus.adjudications), modes, list(remarks))


def _compared(mode: str, keys: list[ModeKey], own: list[Place], *, new: bool) -> Iterator[Point]:
    """Several keys are modes that have since been merged. Nobody looked for all that a `new` mode covers."""
    answers = {tuple(answer.steps): answer for key in keys for answer in key.answers}

    def finds(place: Place, agreed: Place) -> bool:
        return not agreed or not set(place).isdisjoint(agreed)

    spare = [place for place in own if not any(finds(place, agreed) for agreed in answers)]
    for agreed, answer in answers.items():
        if hits := [place for place in own if finds(place, agreed)]:
            yield Point("found", mode, agreed, hits[0], answer.reasons)
        elif spare:
            spare.sort(key=lambda place: abs(min(place, default=0) - agreed[0]))
            yield Point("elsewhere", mode, agreed, spare.pop(0), answer.reasons)
        else:
            yield Point("missed", mode, agreed, None, answer.reasons)
    clean = set.intersection(*({*steps_in(key.clean)} for key in keys)) if keys and not new else set()
    absent = keys and not new and all(key.absent for key in keys)
    for place in spare:
        yield Point("added" if absent or clean & {*place} else "open", mode, None, place, ())
    # A range may end a step early or late, but one over the whole trace must not find everything for nothing.
    far = clean - {step + by for agreed in answers for step in agreed for by in (-1, 1)}
    for place in own:
        if any(finds(place, each) for each in answers) and far & {*place}:
            yield Point("added", mode, None, sorted(far & {*place}), ())


def compare(review: Review, key: Key, catalog: Catalog) -> list[Point]:
    """In reading order, with the root cause last. Steps that the review left unread excuse no miss."""
    own, points = Verdicts(review, catalog), list[Point]()
    keys = grouped((catalog.read_as(each.mode, each.taxonomy), each) for each in key.modes)
    new = catalog.added_since({each.taxonomy for each in key.modes})
    for mode in sorted({*own.judged, *own.marked, *own.on_whole_trace}):
        places = _runs(own.marked.get(mode, ())) or [[]] * (mode in own.on_whole_trace)
        points += _compared(mode, keys.get(mode, []), places, new=mode in new)
    points.sort(key=lambda point: point.steps[:1])
    cause: list[Place] = [] if own.root_cause is None else [[own.root_cause]]
    return [*points, *_compared(ROOT_CAUSE, keys.get(ROOT_CAUSE, []), cause, new=False)]
