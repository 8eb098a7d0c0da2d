"""What the consensus says of one trace: its modes and categories, and who is to blame."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller

from annotator.model.reviews.review import Cause, Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts

Question = Callable[[Verdicts], bool | None]


@dataclass(slots=True)
class Answers:
    """Each code's `Consensus.share`. What is unknown is absent from `known`.

    `marks_only` holds the codes found by reviews that could not have said no, such as a partial one.
    `late` holds those of them that no review was looking for, as when a mode is made afterwards.
    """

    known: dict[str, float] = field(default_factory=dict)
    marks_only: set[str] = field(default_factory=set)
    late: set[str] = field(default_factory=set)

    def settle(
        self, code: str, modes: Sequence[str], consensus: Consensus, ask: Question, could_clear: Question
    ) -> None:
        if (answer := consensus.share(ask)) is not None:
            self.known[code] = answer
        if answer == 1:
            voters = consensus.voters(ask)
            # An adjudicator rules on others' reviews, and any of those could have said no without them.
            behind = consensus.voices if voters[0] in consensus.adjudications else voters
            if not any(map(could_clear, behind)):
                self.marks_only.add(code)
                readers = [each for each in behind if each not in consensus.adjudications] or behind
                if not any(each.judged.issuperset(modes) for each in readers):
                    self.late.add(code)


def _verdict(consensus: Consensus, mode: str, verdicts: Verdicts) -> bool | None:
    """An adjudicator's verdict on one mode stands in everyone's answer about its category."""
    for adjudication in consensus.adjudications:
        if (ruling := consensus.trace_verdict(mode, adjudication)) is not None:
            return ruling
    return consensus.trace_verdict(mode, verdicts)


def _has_any(consensus: Consensus, modes: Sequence[str], verdicts: Verdicts) -> bool | None:
    answers = [_verdict(consensus, mode, verdicts) for mode in modes]
    return True if any(answers) else None if None in answers else False


def _spoken_of(consensus: Consensus) -> set[str]:
    return {mode for each in consensus.voices for mode in (*each.judged, *each.marked, *each.on_whole_trace)}


def trace_answers(consensus: Consensus, members: Mapping[str, Sequence[str]]) -> Answers:
    """Whether the trace has any of each code's modes."""
    answers, spoken_of = Answers(), _spoken_of(consensus)
    for code, modes in members.items():
        if not spoken_of.isdisjoint(modes):
            ask = partial(_has_any, consensus, modes)
            answers.settle(code, modes, consensus, ask, methodcaller("judges", modes))
    return answers


def partial_voters(consensus: Consensus) -> int:
    """How many reviews have a mark that counts for the trace, though they could not have found it clean."""
    return sum(
        any(
            each in consensus.voters(partial(consensus.trace_verdict, mode))
            for mode in (*each.marked, *each.on_whole_trace)
        )
        for each in consensus.voices
        if each.only_marks_trace
    )


def _blamed(consensus: Consensus, verdicts: Verdicts, speakers: Sequence[str]) -> dict[str, set[str | None]]:
    """The agents that a review holds to account for each mode. None stands for a label that names nobody."""
    agents: dict[str, set[str | None]] = defaultdict(set)
    for label in verdicts.labels:
        steps = [step for step in label.steps if consensus.ruling(label.mode, step) is not False]
        if (label.steps and not steps) or not _verdict(consensus, label.mode, verdicts):
            continue
        if label.agent or label.step is None:
            agents[label.mode].add(label.agent or None)
        else:
            agents[label.mode].update(speakers[step] for step in steps if step < len(speakers))
    return agents


def agent_answers(consensus: Consensus, speakers: Sequence[str]) -> dict[str, Answers]:
    """For each agent that speaks or is blamed in the trace, whether each mode is its doing."""
    blames = {each: _blamed(consensus, each, speakers) for each in consensus.voices}

    def could_clear(mode: str, verdicts: Verdicts) -> bool:
        # A review of no steps names nobody when it finds a mode, so its "no" alone would lower every share.
        return bool(verdicts.review.covered) and verdicts.judges([mode])

    def blames_agent(mode: str, agent: str | None, verdicts: Verdicts) -> bool | None:
        blamed = blames[verdicts].get(mode, ())
        if agent is not None and agent in blamed:
            return True
        return False if could_clear(mode, verdicts) and None not in blamed else None

    named = {agent for blame in blames.values() for agents in blame.values() for agent in agents if agent}
    answers = {agent: Answers() for agent in {*speakers, *named}}
    for mode in _spoken_of(consensus):
        suspects = {agent for blame in blames.values() for agent in blame.get(mode, ())}
        cleared = consensus.decide(partial(blames_agent, mode, None)) is False
        for agent, own in answers.items():
            if agent in suspects:
                ask = partial(blames_agent, mode, agent)
                own.settle(mode, [mode], consensus, ask, partial(could_clear, mode))
            elif cleared:
                own.known[mode] = 0
    return answers


def blamed_agent(review: Review, speakers: Sequence[str]) -> str | None:
    cause = review.root_cause
    return None if cause is None else cause.agent or speakers[cause.step]


def root_cause_agent(consensus: Consensus, speakers: Sequence[str]) -> str | None:
    return consensus.decide(lambda verdicts: blamed_agent(verdicts.review, speakers))


def agreed_cause(consensus: Consensus, mode: str, step: int) -> int | None:
    """The step that led to a mode on a step, by the consensus of those who link it to one."""

    def cause(verdicts: Verdicts) -> int | None:
        here = (label for label in verdicts.labels if label.mode == mode and step in label.steps)
        return min((each for each in map(verdicts.review.cause_of, here) if each is not None), default=None)

    return consensus.decide(cause)


def cause_links(consensus: Consensus) -> Iterator[tuple[str, int, int]]:
    """Each agreed mode, step and cause. Neighbouring steps with one cause are one link, from the first."""
    if not any(isinstance(link, Cause) for each in consensus.voices for link in each.review.links):
        return
    for mode, steps in consensus.marked.items():
        causes = {step: agreed_cause(consensus, mode, step) for step in steps}
        for step, cause in causes.items():
            if cause is not None and cause != causes.get(step - 1):
                yield mode, step, cause
