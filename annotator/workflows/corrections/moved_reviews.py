"""What a review of one version of a trace says of another, and what it cannot say.

With nothing new to read, and a step for every failure, it is the same review, as blind as it was. Otherwise a
person's becomes a draft, and a model's, a published one or an adjudication is complete for the unchanged
steps only; it keeps its root cause and whole-trace labels if the trace ends as it did, as a judged success
does. Quotes, causes and blamed agents follow their label.
"""

from dataclasses import dataclass, field, replace
from typing import TypeVar

from annotator.model.reviews.review import Label, Link, Mark, MarkKey, Quote, Review, RootCause
from annotator.model.traces.growth import Alignment
from annotator.model.traces.step_ranges import range_text, ranges_of, steps_in

#: In a carried review's metadata, the trace that it came from.
ORIGIN = "carried_from"
_Blaming = TypeVar("_Blaming", Label, RootCause)


@dataclass(slots=True)
class CarriedReview:
    """`status` is that of the review made on the new trace; if None, `left` says why there is none."""

    annotator: str
    role: str
    round: str
    status: str | None = None
    labels: int = 0
    to_confirm: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    #: Whether it was complete, and is now a draft.
    reopened: bool = False


def described(mark: Mark) -> str:
    if isinstance(mark, Label):
        return f"{mark.mode} on {range_text(mark.step, mark.last_step)}"
    return f"{MarkKey(mark.key).kind} on {range_text(mark.step, None)}"


def _reblamed(mark: _Blaming, alignment: Alignment, report: CarriedReview) -> _Blaming:
    """A blamed agent takes the name that it has on the marked steps, or else throughout the new trace."""
    old, new = alignment.old.steps, alignment.new.steps
    if mark.agent is None or not (spoke := [at for at in alignment.placed if old[at].agent == mark.agent]):
        return mark
    marked = mark.steps if isinstance(mark, Label) else [mark.step]
    names = {new[alignment.placed[at]].agent for at in [at for at in spoke if at in marked] or spoke}
    if len(names) == 1 or mark.agent in names:
        return replace(mark, agent=mark.agent if mark.agent in names else names.pop())
    report.left.append(f"the blame on {mark.agent}, who is now {' or '.join(sorted(names))}")
    return replace(mark, agent=None)


def _same_steps(alignment: Alignment) -> bool:
    return alignment.nothing_new and len(alignment.placed) == len(alignment.old.steps)


def _move_marks(old: Review, new: Review, alignment: Alignment, report: CarriedReview) -> None:
    moved = alignment.placed
    for mark in old.marks.values():
        if isinstance(mark, Link):
            continue
        if isinstance(mark, Label):
            mark = _reblamed(mark, alignment, report)
        if mark.step is None:
            if _same_steps(alignment) or not isinstance(mark, Label):
                new.add(mark)
            elif new.status == "draft" or alignment.same_ending:
                new.add(mark)
                report.to_confirm.append(described(mark))
            else:
                # It may no longer hold, yet without it the mode would count as absent from the old steps.
                new.unsure = tuple(dict.fromkeys((*new.unsure, mark.mode)))
                report.left.append(f"{described(mark)}: it judged a shorter trace")
        elif isinstance(mark, Label):
            for first, last in ranges_of(moved[step] for step in mark.steps if step in moved):
                new.add(replace(mark, step=first, last_step=last))
            for span in ranges_of(step for step in mark.steps if step not in moved):
                report.left.append(f"{mark.mode} on {range_text(*span)}: changed")
        elif mark.step in moved:
            new.add(replace(mark, step=moved[mark.step]))
        else:
            report.left.append(f"{described(mark)}: changed")


def _requoted(link: Link, alignment: Alignment) -> Link | None:
    """A quote in a mended step is looked for again, and must be there just once."""
    old, new = alignment.old.steps[link.step], alignment.new.steps[alignment.placed[link.step]]
    texts = [part.text for part in new.parts]
    if not isinstance(link, Quote) or link.part is None or texts == [part.text for part in old.parts]:
        return link
    return link.found_in(new) if sum(text.count(link.text) for text in texts) == 1 else None


def _move_links(old: Review, new: Review, alignment: Alignment, report: CarriedReview) -> None:
    # A label's old key may be another's now.
    moved, keys = alignment.placed, {label.key: "" for label in old.labels if label.steps}
    for label in old.labels:
        if pieces := ranges_of(moved[step] for step in label.steps if step in moved):
            keys[label.key] = replace(label, step=pieces[0][0], last_step=pieces[0][1]).key
    for link in old.links:
        before = len(new.marks)
        if link.step in moved and (there := _requoted(link, alignment)):
            new.follow([replace(there, step=moved[link.step])], keys)
        if len(new.marks) == before:
            report.left.append(f"{described(link)}: changed")


def _move_root_cause(old: Review, new: Review, alignment: Alignment, report: CarriedReview) -> None:
    if old.root_cause is None:
        return
    step = alignment.placed.get(old.root_cause.step)
    if step is None:
        report.left.append(f"root cause on step {old.root_cause.step}: changed")
    elif alignment.same_ending or new.status == "draft":
        new.root_cause = replace(_reblamed(old.root_cause, alignment, report), step=step)
        if not alignment.nothing_new:
            report.to_confirm.append(f"root cause on step {step}")
    else:
        report.left.append(f"root cause on step {old.root_cause.step}: it judged a shorter trace")
        new.covered = ranges_of(other for other in steps_in(new.covered) if other != step)


def moved_review(old: Review, alignment: Alignment, report: CarriedReview | None = None) -> Review:
    """A person's review becomes a draft if there is more to read, or a failure has lost its step.

    A model's, a published one or an adjudication stays done.
    """
    report = report or CarriedReview(old.annotator, old.role, old.round)
    faulty = [step for label in old.labels for step in label.steps]
    faulty += [old.root_cause.step] if old.root_cause else []
    whole = alignment.nothing_new and all(step in alignment.placed for step in faulty)
    finished = old.status == "complete"
    may_reopen = old.kind == "human" and old.source is None and old.role == "annotation"
    stays_done = finished and (whole or not may_reopen)
    looked_at = steps_in(old.covered if finished else old.seen)
    seen = ranges_of(alignment.unchanged[step] for step in looked_at if step in alignment.unchanged)
    new = replace(
        old,
        id="",
        trace=alignment.new.id,
        status="complete" if stays_done else "draft",
        seen=seen,
        covered=seen if stays_done else (),
        whole_trace=old.whole_trace and whole,
        seconds=0.0,
        root_cause=None,
        success=old.success if alignment.same_ending else None,
        marks={},
        metadata={**(old.metadata if _same_steps(alignment) else {}), ORIGIN: old.trace},
    )
    _move_marks(old, new, alignment, report)
    _move_root_cause(old, new, alignment, report)
    _move_links(old, new, alignment, report)
    if old.success and not new.success:
        report.left.append("judged success: it judged a shorter trace")
    return new
