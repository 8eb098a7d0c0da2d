"""Correcting an annotator's name."""

from dataclasses import dataclass, field

from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.history import Changes
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.names import RENAMED, load_renames
from annotator.store.reviews.rebuilding import change_names
from annotator.store.reviews.reviews import annotator_kinds, load_reviews, no_such_annotator, review_ids_of
from annotator.store.reviews.rounds import load_rounds
from annotator.store.settings import settings_under
from annotator.store.transfer.inputs import trace_names


@dataclass(frozen=True, slots=True)
class NameClash:
    """A trace reviewed under both names. `counts` is the name under which the review in force was begun."""

    trace: str
    trace_name: str
    counts: str


@dataclass(slots=True)
class Renaming:
    old: str
    new: str
    reviews: int
    overlaps: list[NameClash] = field(default_factory=list)


def rename_annotator(db: Database, old: str, new: str, *, actor: str) -> Renaming:
    if old == new:
        raise UsageError("the two names are the same")
    with db.write():
        renames, kinds = load_renames(db), annotator_kinds(db)
        if old in renames:
            raise DataError(
                f"{old!r} is already renamed to {renames[old]!r}; `rename --undo` takes that back"
            )
        if renames.get(new, old) != old:
            raise DataError(f"{new!r} is itself renamed to {renames[new]!r}; use that name")
        assigned = (person for each in load_rounds(db) for person in each.queues)
        if old not in {*kinds, *renames.values(), *assigned}:
            raise no_such_annotator(old, kinds)
        if old in kinds and kinds.get(new, kinds[old]) != kinds[old]:
            raise DataError(f"{old!r} is a {kinds[old]} and {new!r} a {kinds[new]}, so they cannot be one")
        moved = {(one.trace, one.role, one.round) for one in load_reviews(db, annotator=old, practice=True)}
        shared = moved & {
            (one.trace, one.role, one.round) for one in load_reviews(db, annotator=new, practice=True)
        }
        changes: Changes = {RENAMED + old: new, **({RENAMED + new: None} if new in renames else {})}
        change_names(db, changes, actor=actor, action=f"rename {old} to {new}")
        names = trace_names(db)
        overlaps = [
            NameClash(one.trace, names[one.trace], load_history(db, one.id)[0].changes["annotator"])
            for one in load_reviews(db, annotator=new, practice=True)
            if (one.trace, one.role, one.round) in shared
        ]
    return Renaming(old, new, len(moved), overlaps)


def undo_rename(db: Database, old: str, new: str, *, actor: str) -> Renaming:
    """Part two names again: the reviews begun as `old` go back to it."""
    with db.write():
        if new not in (load_renames(db).get(old), settings_under(db, RENAMED).get(old)):
            raise DataError(f"{old!r} has not been renamed to {new!r}")
        change_names(db, {RENAMED + old: None}, actor=actor, action=f"undo renaming {old} to {new}")
        return Renaming(new, old, len(review_ids_of(db, old)))
