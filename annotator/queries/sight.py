"""Where someone may be shown other people's labels without spoiling a blind review."""

from annotator.model.rules.standing import latest_complete
from annotator.queries.rounds import counted_rounds
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import load_rounds, own_statuses
from annotator.store.taxonomies import load_catalog


def still_labelling(db: Database, viewer: str, *, practice: bool = True) -> set[str]:
    """The traces that someone has begun blind or is assigned, and has yet to finish.

    No list or search shows them others' labels on these.
    """
    viewer = current_name(db, viewer)
    drafts = load_reviews(db, annotator=viewer, status="draft")
    waiting = {review.trace for review in drafts if review.role == "annotation" and not review.revealed}
    statuses = own_statuses(db, viewer)
    rounds = [each for each in load_rounds(db) if practice or not each.practice]
    for sources in counted_rounds(rounds, viewer, statuses).values():
        waiting.update(
            trace for trace, round in sources.items() if statuses.get((round, trace), "draft") == "draft"
        )
    return waiting


def to_recheck(db: Database, viewer: str) -> dict[str, set[str]]:
    """By trace, the made modes that someone's blind review has yet to look for, and another review has.

    A recheck counts as blind, so others' labels of these modes are held back too.
    """
    catalog, viewer = load_catalog(db), current_name(db, viewer)
    own = latest_complete(load_reviews(db, annotator=viewer)) if catalog.made_modes else []
    unchecked = {
        each.trace: modes for each in own if not each.revealed and (modes := catalog.unchecked(each))
    }
    found: dict[str, set[str]] = {}
    for other in load_reviews(db, traces=unchecked):
        known = catalog.judged_modes(other).union(label.mode for label in catalog.current(other).labels)
        if other.annotator != viewer and (codes := known & {mode.code for mode in unchecked[other.trace]}):
            found.setdefault(other.trace, set()).update(codes)
    return found


def done_with(db: Database, viewer: str) -> set[str]:
    """The traces that someone has completed, or whose labels they have seen, and need not label again.

    Any other trace may yet come up while they label, so an example is taken only from these.
    """
    own = load_reviews(db, annotator=current_name(db, viewer), practice=True)
    read = (each for each in own if each.revealed or (each.role, each.status) == ("annotation", "complete"))
    return {review.trace for review in read} - still_labelling(db, viewer)
