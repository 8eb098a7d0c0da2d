"""When a disagreement has a clear majority: the consensus already answers all of it, and by a vote."""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import NamedTuple

from annotator.model.reviews.review import (
    INTERVENTION,
    MODES,
    ROOT_CAUSE,
    SUCCESS,
    SUCCESS_WORDS,
    WHOLE_TRACE,
)
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.disagreements import Disagreement, is_split
from annotator.model.rules.interventions import InterventionVotes
from annotator.model.rules.verdicts import Verdicts, marks_of
from annotator.model.traces.step_ranges import range_text, ranges_of


class Majority(NamedTuple):
    """What it `says`, or else why there is none. Stored acceptances are compared with these very words."""

    says: str | None = None
    refusal: str = "a tie"


def _tags_a_fault(votes: Consensus, step: int, each: Verdicts) -> bool | None:
    modes = (mode for mode, steps in each.marked.items() if step in steps)
    return each.faulty(step) and any(map(votes.catalog.is_fault, modes))


def _on_steps(about: Disagreement, votes: Consensus) -> Majority:
    standing: dict[str, list[int]] = {}
    for mode, step in (mark for mark in marks_of(votes.people) if mark[1] in about.steps):
        if votes.decide(methodcaller("step", mode, step)) is None:
            return Majority(refusal=f"a tie over {mode} on step {step}")
        if (answer := votes.step(mode, step)) is None:
            return Majority(refusal=f"others found {mode} too, but not on step {step}")
        if answer:
            standing.setdefault(mode, []).append(step)
    explained = {step for mode, steps in standing.items() if votes.catalog.is_fault(mode) for step in steps}
    for step in sorted(set(about.steps) - explained):
        if votes.share(partial(_tags_a_fault, votes, step)):
            return Majority(refusal=f"half or more find a fault on step {step}, but not the same one")
    tags = [f"{mode} on {range_text(*run)}" for mode, steps in standing.items() for run in ranges_of(steps)]
    return Majority(", ".join(tags) or "no tag")


def _on_root_cause(about: Disagreement, votes: Consensus) -> Majority:
    if (step := votes.root_cause()) is None:
        return Majority(refusal="no step is named by most")
    # Naming no root cause is no vote, so one person's may stand on a step that the others call clean.
    if not votes.faulty(step):
        return Majority(refusal=f"most find no fault on step {step}")
    if near := [each for each, modes in votes.near_misses.items() if ROOT_CAUSE in modes]:
        return Majority(refusal=f"a near miss around step {min(near)}")
    causes = {each: cause for each in votes.people if (cause := each.review.root_cause)}
    blame = votes.decide(lambda each: (causes[each].step, causes[each].agent) if each in causes else None)
    if not blame and is_split(cause.agent for cause in causes.values() if cause.step == step):
        return Majority(refusal="no agent is blamed by most")
    return Majority(f"step {step}" + (f", blaming {blame[1]}" if blame and blame[1] else ""))


def _judged_success(each: Verdicts) -> str | None:
    return each.review.success and SUCCESS_WORDS[each.review.success]


_COUNTS: dict[str, Callable[[Disagreement, Consensus], Majority]] = {
    MODES: _on_steps,
    ROOT_CAUSE: _on_root_cause,
    WHOLE_TRACE: lambda about, votes: Majority(
        {True: "present", False: "absent", None: None}[votes.trace(about.modes[0])]
    ),
    INTERVENTION: lambda about, votes: Majority(InterventionVotes(votes).outcome(about.steps[0]).answer),
    SUCCESS: lambda about, votes: Majority(votes.decide(_judged_success)),
}


def clear_majority(about: Disagreement, shown: Consensus, study: Consensus) -> Majority:
    """The majority of the people `shown`, provided that the study's consensus, rulings and all, says so."""
    rulings = [each.review for each in study.adjudications]
    if any(about.is_settled_in(each) or about.ruling_in(each).settled for each in rulings):
        return Majority(refusal="there is a ruling on it")
    count = _COUNTS[about.question]
    if (majority := count(about, shown)).says and majority.says != count(about, study).says:
        others = "the reviews left out" if len(shown.people) < len(study.people) else "the other rulings"
        return Majority(refusal=f"with {others}, the consensus differs")
    return majority
