"""Accepting every clear majority at once. No label is shown, so the adjudicator stays as blind as before."""

from copy import deepcopy

from annotator.model.reviews.history import ACCEPT, UNACCEPT, HistoryRecord, difference
from annotator.model.reviews.review import Review, Ruling
from annotator.queries.disagreements import DisputeCase
from annotator.store.reviews.reviews import load_reviews
from annotator.workflows.labelling.session import Session


def acceptable(cases: list[DisputeCase]) -> list[DisputeCase]:
    """The open ones with a clear majority, unless someone looked and accepted another that it replaced."""
    clear = (case for case in cases if not case.settled_by and case.majority.says)
    return [case for case in clear if all(each.in_bulk for _, each in case.acceptances)]


def record_majorities(session: Session, cases: list[DisputeCase], *, undo: bool = False) -> int:
    """Accept those of `cases`, which are kept up to date; or take back all that ever were. Gives how many."""
    db, name = session.caught_up(), session.annotator
    db.require_writable()
    own = load_reviews(db, annotator=name)
    stored = {each.trace: each for each in own if each.role == "adjudication" and not each.round}
    edited, count = deepcopy(stored), 0
    for review in edited.values() if undo else ():
        for ruling in (each for each in review.rulings if each.in_bulk):
            count += 1
            del review.marks[ruling.key]
            if ruling.reason or ruling.guideline:
                review.add(ruling.accepting(None))
    for case in () if undo else acceptable(cases):
        count += 1
        blank = Review(case.summary.id, name, role="adjudication", status="complete")
        ruling = case.disagreement.ruling_in(review := edited.setdefault(blank.trace, blank))
        if ruling.settled:
            # It has lapsed, or there would be no majority to accept.
            ruling = Ruling(ruling.step, ruling.question, ruling.mode)
        review.add(ruling.accepting(case.majority.says, in_bulk=True))
    action = UNACCEPT if undo else f"{ACCEPT} in bulk, without looking"
    for trace, review in edited.items():
        if changes := difference(stored.get(trace), review):
            session.saver.save(HistoryRecord(review.id, name, action, changes))
    for place, case in enumerate(cases):
        if case.summary.id in edited:
            cases[place] = case.after(edited[case.summary.id], session.catalog, counts=False)
    return count
