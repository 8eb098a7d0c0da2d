"""Settling disagreements. Rulings go into the adjudicator's own review; the originals never change."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any

from annotator.model.reviews.history import ACCEPT, AFRESH, Changes, difference, plain
from annotator.model.reviews.review import (
    INTERVENTION,
    MODES,
    ROOT_CAUSE,
    SUCCESS,
    WHOLE_TRACE,
    Label,
    Review,
    RootCause,
)
from annotator.model.rules.disagreements import Disagreement, find_disagreements
from annotator.model.rules.standing import lapsed
from annotator.model.rules.verdicts import Verdicts
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.step_ranges import ranges_of, steps_in
from annotator.model.traces.trace import Trace
from annotator.queries.disagreements import DisputeCase, study_cases
from annotator.queries.reruns import reruns_of
from annotator.queries.reviews import Scope
from annotator.queries.sight import still_labelling
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.paging import page_trace
from annotator.store.traces.runs import collections_of
from annotator.workflows.labelling.editor import ReviewEditor, without_steps
from annotator.workflows.labelling.reading import OpenTrace
from annotator.workflows.labelling.session import Session


def _links_for(label: Label, side: Verdicts | None) -> Changes:
    """A side's quotes and cause for the mode in that place."""
    if side is None:
        return {}
    alike = (each for each in side.labels if each.mode == label.mode)
    keys = {each.key for each in alike if not label.steps or set(each.steps).intersection(label.steps)}
    # Of two causes the earlier stays, whatever order they were stored in.
    links = sorted(side.review.links, key=lambda link: -link.step)
    moved = (replace(link, of=label.key) for link in links if link.of in keys and link.fits(label))
    return {link.key: plain(link) for link in moved}


class Adjudication(ReviewEditor):
    """Each decision counts at once, so the review is always complete, covering only the steps decided."""

    case: DisputeCase

    @property
    def disagreement(self) -> Disagreement:
        return self.case.disagreement

    def _label(self, mode: str, step: int | None, last_step: int | None, source: Verdicts) -> Label:
        """A label under today's taxonomy, with the details that one person gave it."""
        labels = source.review.labels
        alike = (each for each in labels if each.mode == mode and (step is None or step in each.steps))
        blank = Label(mode, self.catalog.modes[mode].taxonomy)
        return replace(next(alike, blank), taxonomy=blank.taxonomy, step=step, last_step=last_step)

    def _without_links(self, marks: Iterable[Label | RootCause]) -> Changes:
        """One side's quotes and causes must not pass to what takes the place of its marks."""
        keys = {mark.key for mark in marks}
        return {link.key: None for link in self.review.links if link.of in keys}

    def _labels_for(self, steps: Collection[int], side: Verdicts | None) -> Changes:
        """One person's labels on some steps and, where that person has no view, the undisputed ones."""
        people, everyone = self.case.people, [*self.case.people, *self.case.left_out]
        changes: Changes = {}
        for mode in sorted({mode for each in everyone for mode in each.marked}):
            holders = [each for each in everyone if mode in each.marked]

            def stands(step: int, mode: str = mode) -> bool:
                if side and (verdict := side.step(mode, step)) is not None:
                    return verdict
                if shown := {each.step(mode, step) for each in people} - {None}:
                    return shown == {True}
                # What only those left out have a view on is not the adjudicator's to clear.
                return bool(self.case.consensus.decide(methodcaller("step", mode, step)))

            for first, last in ranges_of(filter(stands, steps)):
                label = self._label(mode, first, last, side if side in holders else holders[0])
                changes |= {label.key: plain(label), **_links_for(label, side)}
        return changes

    def _covering(self, steps: Iterable[int]) -> Changes:
        return {"covered": plain(ranges_of([*steps_in(self.review.covered), *steps]))}

    def _decision(self, **fields: Any) -> Changes:
        decision = replace(self.disagreement.ruling_in(self.review), **fields)
        return {decision.key: plain(decision)}

    def _record(self, action: str, changes: Changes) -> str:
        """The adjudicator vouches for the modes that some person looked for, and for no others."""
        people = self.case.consensus.people
        reviews = [*(each.review for each in people), self.review]
        keys = [key for review in reviews for key in review.taxonomies]
        keys += [value["taxonomy"] for key, value in changes.items() if value and key.startswith("label ")]
        codes = {mode.code for key in keys for mode in self.catalog.by_key[key].modes}
        modes = codes & self.catalog.modes.keys()
        scope = {
            "status": "complete",
            "taxonomies": list(self.catalog.in_version_order(keys)),
            "unsure": sorted(modes.difference(*(each.judged for each in people))),
        }
        return super().act(action, changes | scope)

    def act(self, action: str, changes: Changes) -> str:
        """A tag of the adjudicator's own decides its steps, which keep the labels that nobody disputes."""
        if action in ("undo", "redo", "reveal", AFRESH):
            return super().act(action, changes)
        changes = {key: value for key, value in changes.items() if key != "covered"}
        added = [Label(**value) for key, value in changes.items() if value and key.startswith("label ")]
        steps = {step for label in added for step in label.steps}
        disagreement = self.disagreement
        answers = {
            MODES: not steps.isdisjoint(disagreement.steps),
            WHOLE_TRACE: any(label.mode in disagreement.modes for label in added),
            ROOT_CAUSE: "root_cause" in changes,
            SUCCESS: "success" in changes,
            INTERVENTION: any(f"intervention {step}" in changes for step in disagreement.steps),
        }
        if answers[disagreement.question]:
            changes |= self._decision(settled=True, side=None)
            steps |= set(disagreement.steps) if disagreement.question == MODES else set()
        fresh = steps - set(steps_in(self.review.covered))
        return self._record(action, {**self._labels_for(fresh, None), **changes, **self._covering(fresh)})

    def _settle_steps(self, side: Verdicts | None) -> Changes:
        steps = self.disagreement.steps
        span = range(steps[0], steps[-1] + 1)
        labels = self.review.labels
        changes = self._without_links(each for each in labels if each.step in span and each.last_step in span)
        for label in labels:
            if not set(label.steps).isdisjoint(steps):
                changes |= without_steps(label, span)
        return changes | self._labels_for(steps, side) | self._covering(steps)

    def _settle_trace(self, side: Verdicts | None) -> Changes:
        [mode] = self.disagreement.modes
        labels = [label for label in self.review.labels if label.mode == mode]
        changes = {label.key: None for label in labels} | self._without_links(labels)
        if side and side.trace(mode):
            # Steps already decided to carry the mode say as much, and more exactly.
            if any(label.steps for label in labels):
                return {}
            label = self._label(mode, None, None, side)
            changes |= {label.key: plain(label), **_links_for(label, side)}
        return changes

    def _settle_root_cause(self, side: Verdicts | None) -> Changes:
        """A rejected root cause leaves its step clean, unless the step has a disagreement of its own."""
        people, steps = self.case.consensus.people, self.disagreement.steps
        disagreements = find_disagreements(self.review.trace, people)
        elsewhere = {step for each in disagreements if each.question == MODES for step in each.steps}
        # A step is never called clean unless some person found it so.
        known = {step for step in steps if any(each.faulty(step) is False for each in people)}
        fresh = known - elsewhere - set(steps_in(self.review.covered))
        changes = self._without_links(filter(None, [self.review.root_cause])) | {"root_cause": None}
        if side and (cause := side.review.root_cause):
            changes |= {quote.key: plain(quote) for quote in side.review.quotes_for(cause)}
            changes["root_cause"] = plain(cause)
        return self._labels_for(fresh, None) | self._covering(fresh) | changes

    def settle(self, side: Verdicts | None) -> str:
        """Follow one person on the present disagreement; or with None, reject everything that is disputed."""
        disagreement = self.disagreement
        if disagreement.question == MODES:
            changes = self._settle_steps(side)
        elif disagreement.question == WHOLE_TRACE:
            changes = self._settle_trace(side)
        elif disagreement.question == ROOT_CAUSE:
            changes = self._settle_root_cause(side)
        elif disagreement.question == SUCCESS:
            changes = {"success": (side and side.review.success) or "unclear"}
        else:
            key = f"intervention {disagreement.steps[0]}"
            changes = {key: plain(side.review.marks.get(key)) if side else None}
        name = side.review.annotator if side else None
        action = f"{f'follow {name}' if name else 'follow nobody'} on {disagreement.title}"
        return self._record(action, changes | self._decision(settled=True, side=name))

    def accept(self, majority: str) -> str:
        """Agree with the votes, which go on deciding the labels."""
        ruling = self.disagreement.ruling_in(self.review).accepting(majority)
        return super().act(f"{ACCEPT} on {self.disagreement.title}", {ruling.key: plain(ruling)})

    def give_reason(self, reason: str) -> str:
        action = f"give a reason for {self.disagreement.title}"
        return self._record(action, self._decision(reason=reason or None))

    def toggle_guideline_flag(self) -> str:
        flag = not self.disagreement.ruling_in(self.review).guideline
        action = f"{'flag' if flag else 'unflag'} the guideline at {self.disagreement.title}"
        return self._record(action, self._decision(guideline=flag))


def _has_lapsed(session: Session, adjudication: Review) -> bool:
    if any(record.subject == adjudication.id for record in session.saver.unsaved):
        return False
    return adjudication.id in lapsed(load_reviews(session.db, traces=[adjudication.trace]))


def open_adjudication(session: Session, trace: Trace, case: DisputeCase) -> Adjudication:
    """Start or resume adjudicating a trace. From here on, the adjudicator is not blind to it."""
    blank = Review(trace.id, session.annotator, role="adjudication", status="complete", revealed=True)
    editor = session.editor(blank, len(trace.steps), Adjudication)
    assert isinstance(editor, Adjudication)
    editor.case = case
    afresh = editor.started and _has_lapsed(session, editor.review)
    session.reveal(editor)
    if not editor.started:
        # Stored even if nothing is decided, as the record of having seen the labels.
        editor.act("reveal", {})
    elif afresh:
        accepted = replace(blank, marks={each.key: each for each in editor.review.rulings if each.majority})
        editor.act(AFRESH, difference(editor.review, accepted) or {"covered": []})
    return editor


def open_case(session: Session, case: DisputeCase) -> tuple[OpenTrace, Adjudication]:
    """The trace at its disputed step. What is read here does not count as a reading of it."""
    trace, collections = page_trace(session.db, case.summary), collections_of(session.db, case.summary.id)
    editor = open_adjudication(session, trace, case)
    step = next(iter(case.disagreement.steps), 0)
    return OpenTrace(
        case.summary, trace, collections, editor, step, reruns=reruns_of(session.db, trace.id)
    ), editor


def free_cases(
    db: Database, annotator: str, scope: Scope | None = None, *, mode: str | None = None
) -> tuple[list[DisputeCase], int]:
    """The disagreements to settle, and how many are held back as the adjudicator has yet to label them."""
    waiting = still_labelling(db, annotator)
    cases = list(study_cases(db, scope, mode=mode))
    free = [case for case in cases if case.summary.id not in waiting]
    for case in free:
        # It is kept, and slow enough to be worth doing on this thread.
        _ = case.settled_by
    return free, len(cases) - len(free)


def cases_within(
    db: Database, annotator: str, collection: str | None, where: Sequence[str], mode: str | None = None
) -> tuple[list[DisputeCase], int]:
    # The importers, which read a condition, are slow to load.
    from annotator.queries.where import narrowed

    return free_cases(
        db, annotator, Scope(narrowed(db, TraceFilter(collection=collection), where)), mode=mode
    )


def cases_for(
    session: Session, scope: Scope | None = None, *, mode: str | None = None
) -> tuple[list[DisputeCase], int]:
    return free_cases(session.caught_up(), session.annotator, scope, mode=mode)
