"""Where people's completed reviews of one trace disagree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from annotator.model.grouping import grouped
from annotator.model.reviews.review import (
    INTERVENTION,
    MODES,
    ROOT_CAUSE,
    SUCCESS,
    WHOLE_TRACE,
    Review,
    Ruling,
)
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts, marks_of
from annotator.model.traces.step_ranges import range_text, steps_in

_ONE_TO_A_TRACE = {ROOT_CAUSE: "the root cause", SUCCESS: "whether the run succeeded"}


@dataclass(frozen=True, slots=True)
class Disagreement:
    """One thing to decide. `modes` are those disagreed on: for the whole trace just one, with no steps."""

    trace: str
    question: str
    steps: tuple[int, ...] = ()
    modes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        if self.question in _ONE_TO_A_TRACE:
            return _ONE_TO_A_TRACE[self.question]
        where = range_text(self.steps[0], self.steps[-1]) if self.steps else "the whole trace"
        return f"{', '.join(self.modes) or 'the intervention'} on {where}"

    def ruling_in(self, adjudication: Review) -> Ruling:
        """What an adjudicator has said about it, which may be nothing yet."""
        step = self.steps[0] if self.question in (MODES, INTERVENTION) else None
        blank = Ruling(step, self.question, self.modes[0] if self.question == WHOLE_TRACE else None)
        found = adjudication.marks.get(blank.key)
        return found if isinstance(found, Ruling) else blank

    def overlaps(self, other: "Disagreement") -> bool:
        if self.question == other.question and self.question in _ONE_TO_A_TRACE:
            return True
        if self.question == other.question != WHOLE_TRACE:
            return not set(self.steps).isdisjoint(other.steps)
        return not set(self.modes).isdisjoint(other.modes)

    def is_settled_in(self, adjudication: Review) -> bool:
        if self.question == MODES:
            return set(steps_in(adjudication.covered)).issuperset(self.steps)
        if self.question == SUCCESS:
            return adjudication.success is not None
        return self.ruling_in(adjudication).settled


def is_split(answers: Iterable[object]) -> bool:
    return len(set(answers) - {None}) > 1


def _over_steps(trace: str, people: Sequence[Verdicts]) -> Iterator[Disagreement]:
    disputed: dict[int, set[str]] = {}
    for mode, step in marks_of(people):
        if is_split(each.step(mode, step) for each in people):
            disputed.setdefault(step, set()).add(mode)
    # Neighbouring steps that share a disputed mode are a near miss, and are decided together.
    runs: list[list[int]] = []
    for step in sorted(disputed):
        if disputed[step] & disputed.get(step - 1, set()):
            runs[-1].append(step)
        else:
            runs.append([step])
    for run in runs:
        yield Disagreement(
            trace, MODES, tuple(run), tuple(sorted({mode for step in run for mode in disputed[step]}))
        )


def _over_root_cause(trace: str, people: Sequence[Verdicts], in_dispute: set[int]) -> Iterator[Disagreement]:
    causes = [each.review.root_cause for each in people if each.review.root_cause]
    steps = sorted({cause.step for cause in causes})
    agents = (cause.agent.casefold() for cause in causes if cause.agent)
    # A root cause with no mode, on a step that someone else found clean, is in disagreement too.
    alone = any(is_split(each.faulty(step) for each in people) for step in steps if step not in in_dispute)
    if len(steps) > 1 or is_split(agents) or alone:
        yield Disagreement(trace, ROOT_CAUSE, tuple(steps))


def _among(people: Sequence[Verdicts], disagreements: Iterable[Disagreement]) -> Iterator[Disagreement]:
    for each in disagreements:
        places = ((mode, step) for mode in each.modes for step in each.steps)
        if modes := {mode for mode, step in places if is_split(one.step(mode, step) for one in people)}:
            yield replace(each, modes=tuple(sorted(modes)))


def find_disagreements(
    trace: str, people: Sequence[Verdicts], left_out: Sequence[Verdicts] = ()
) -> list[Disagreement]:
    """The disagreements in reading order: step by step, then about the trace as a whole.

    Steps are grouped as with those `left_out`, so that a ruling settles the same thing whoever is on show.
    """
    on_steps = list(_among(people, _over_steps(trace, [*people, *left_out])))
    outcomes = grouped((mark.step, mark.outcome) for each in people for mark in each.review.interventions)
    on_interventions = [
        Disagreement(trace, INTERVENTION, (step,)) for step in outcomes if is_split(outcomes[step])
    ]
    modes = {mode for each in people for mode in (*each.marked, *each.on_whole_trace)}
    # Deciding a mode's steps decides the trace as well, unless someone rated it only for the whole trace.
    by_step_alone = {mode for disagreement in on_steps for mode in disagreement.modes}
    by_step_alone -= {mode for each in people for mode in each.on_whole_trace}
    on_trace = [
        Disagreement(trace, WHOLE_TRACE, modes=(mode,))
        for mode in sorted(modes - by_step_alone)
        if is_split(each.trace(mode) for each in people)
    ]
    in_dispute = {step for disagreement in on_steps for step in disagreement.steps}
    return [
        *sorted(on_steps + on_interventions, key=lambda disagreement: disagreement.steps),
        *on_trace,
        *_over_root_cause(trace, people, in_dispute),
        *[Disagreement(trace, SUCCESS)] * is_split(each.review.success for each in people),
    ]


def overruled(adjudication: Verdicts, people: Sequence[Verdicts]) -> list[Disagreement]:
    """Where a ruling stands against some of these people, whether or not they disagree among themselves."""
    found = find_disagreements(adjudication.review.trace, [adjudication, *people])
    return [each for each in found if each.is_settled_in(adjudication.review)]


def unheard(consensus: Consensus, people: Sequence[Verdicts]) -> list[str]:
    """Those whom the latest ruling goes against, though they completed their review only after it."""
    if not consensus.adjudications:
        return []
    adjudication = consensus.adjudications[0]
    later = (each for each in people if each.review.completed > adjudication.review.completed)
    return [each.review.annotator for each in later if overruled(adjudication, [each])]
