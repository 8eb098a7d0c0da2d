"""Carrying reviews to a trace's later version, and retiring the old trace, which keeps its own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from annotator.model.errors import DataError, UsageError
from annotator.model.identity import run_of
from annotator.model.reviews.history import CARRY
from annotator.model.reviews.review import Link, Review
from annotator.model.rules.standing import lapsed, order_of_work
from annotator.model.text import counted, short_id
from annotator.model.traces.growth import Alignment, align, turn_of, turns_of
from annotator.model.traces.step_ranges import ranges_of, steps_in
from annotator.model.traces.trace import RECORDED, Trace
from annotator.model.traces.versions import Evidence, is_other_half
from annotator.queries.versions import find_versions, noted_versions
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.blindness import Blindness
from annotator.store.reviews.history import put_review
from annotator.store.reviews.reviews import find_review, reviews_of_trace
from annotator.store.reviews.rounds import practice_rounds
from annotator.store.traces.listing import find_trace
from annotator.store.traces.namesakes import has_trace, is_live, latest_first, runs_of_trace, share_collection
from annotator.store.traces.replaced import RETIRE, carried_edits, find_retired, latest_version, set_replaced
from annotator.store.traces.runs import add_runs, move_attachments, set_removed
from annotator.store.traces.traces import load_trace
from annotator.workflows.corrections.moved_reviews import (
    ORIGIN,
    CarriedReview,
    described,
    moved_review,
)

_BATCH = 100


@dataclass(slots=True)
class CarriedTrace:
    name: str
    old: str
    new: str
    unchanged_steps: int
    new_steps: int
    reviews: list[CarriedReview]
    retired: bool = False


def _joined(db: Database, draft: Review, moved: Review, report: CarriedReview) -> Review:
    """A review on the new trace gains only what its annotator has never set or removed there."""
    touched = {key for record in load_history(db, draft.id) for key in record.changes}
    for key, mark in list(moved.marks.items()):
        if key in touched:
            del moved.marks[key]
            if draft.marks.get(key) != mark:
                report.left.append(f"{described(mark)}: already decided on the new trace")
    cause = draft.root_cause if "root_cause" in touched else moved.root_cause
    if moved.root_cause and moved.root_cause != cause:
        root = f"root cause on step {moved.root_cause.step}"
        report.to_confirm = [item for item in report.to_confirm if item != root]
        report.left.append(f"{root}: already decided on the new trace")
    joined = replace(
        draft,
        marks={key: mark for key, mark in moved.marks.items() if not isinstance(mark, Link)} | draft.marks,
        success=draft.success if "success" in touched else moved.success,
        root_cause=cause,
        seen=ranges_of([*steps_in(draft.seen), *steps_in(moved.seen)]),
        covered=draft.covered and ranges_of([*steps_in(draft.covered), *steps_in(moved.covered)]),
        unsure=tuple(dict.fromkeys((*draft.unsure, *moved.unsure))),
        revealed=draft.revealed or moved.revealed,
        assisted_by=draft.assisted_by or moved.assisted_by,
        hints=draft.hints or moved.hints,
        why_opened=draft.why_opened or moved.why_opened,
        metadata={**draft.metadata, ORIGIN: moved.metadata[ORIGIN]},
    )
    links = [mark for mark in moved.marks.values() if isinstance(mark, Link)]
    joined.follow(links, {} if cause == moved.root_cause else {"root_cause": ""})
    return joined


def _obstacle(old: Review, existing: Review | None, originals: list[Review], edited: bool) -> str | None:
    if old.status == "skipped":
        return "the old trace was skipped"
    if old.id in lapsed(originals):
        return "it lapsed when the trace was labelled again"
    if existing and existing.status != "draft" and edited:
        return f"the new trace already has their {existing.status} review"
    return None


def _overtook(later: Trace, old: Trace) -> bool:
    if is_other_half(old, later) or not (old.name == later.name or turn_of(old, later)):
        return False
    return Evidence(align(old, later)).is_version(same_collection=True)


def _onto(
    db: Database, review: Review, alignment: Alignment, originals: list[Review]
) -> tuple[Review | None, list[str]]:
    """The review on the new trace that this one joins, if any; and why it cannot be carried, if so."""
    old, new = alignment.old, alignment.new
    existing = find_review(db, new.id, review.annotator, role=review.role, round=review.round)
    records = load_history(db, existing.id) if existing else []
    origins = {str(at) for record in records if (at := (record.changes.get("metadata") or {}).get(ORIGIN))}
    edited, edits = any(record.action != CARRY for record in records), carried_edits(db, old.id)
    practice = practice_rounds(db)
    originals = [each for each in originals if each.round not in practice]
    obstacle = _obstacle(review, existing, originals, edited and not is_other_half(old, new))
    if edits is not None and review.updated not in edits:
        existing = existing if edited or origins != {old.id} else None
    elif old.id in origins or (origins and edits is not None):
        return existing, ["already carried"]
    elif any(_overtook(load_trace(db, origin), old) for origin in origins if has_trace(db, origin)):
        obstacle = obstacle or "their review of a later version was carried"
    if not obstacle:
        return existing, []
    there = moved_review(review, alignment).labels
    held = existing and len(there) >= len(review.labels) and all(one.key in existing.marks for one in there)
    return existing, [obstacle, *(() if held else map(described, review.labels))]


def _carry(db: Database, alignment: Alignment, blindness: Blindness) -> CarriedTrace:
    """Reviews are stored in the order of their completion, each as it stood while blind; reveals follow."""
    old, new, unchanged = alignment.old, alignment.new, len(alignment.unchanged)
    reports, finished = [], []
    originals = reviews_of_trace(db, old.id)
    versions = {review.id: blindness.version(review) for review in originals}
    for review in sorted(originals, key=lambda each: order_of_work(versions[each.id] or each)):
        reports.append(report := CarriedReview(review.annotator, review.role, review.round))
        (existing, report.left), blind = _onto(db, review, alignment, originals), versions[review.id]
        if report.left:
            continue
        moved = moved_review(review, alignment, report)
        moved.revealed |= blind is not review
        last = _joined(db, existing, moved, report) if existing else moved
        was_rated = blind and blind.status == "complete" and last.status == "complete" and not existing
        first = moved_review(blind, alignment) if blind and was_rated else last
        put_review(db, first, actor=review.annotator, action=CARRY)
        finished.append(last)
        report.status, report.labels = last.status, len(moved.labels)
        report.reopened = review.status == "complete" and last.status == "draft"
    for review in finished:
        put_review(db, review, actor=review.annotator, action=CARRY)
    return CarriedTrace(new.name, old.id, new.id, unchanged, len(new.steps) - unchanged, reports)


def _retire(db: Database, alignment: Alignment, actor: str) -> bool:
    """Remove the old trace's runs. Any in a collection that has not had the new one may be another run's."""
    old, new = alignment.old.id, alignment.new.id
    before, after = runs_of_trace(db, old), runs_of_trace(db, new)
    leaving = {name: run for name, run in before.items() if name in after} or before
    heirs = {run: after.get(name) or min(after.values()) for name, run in leaving.items()}
    # A conversation's outcome is that of its last turn.
    turn = turn_of(alignment.old, alignment.new)
    move_attachments(db, heirs, actor=actor, outcome=turn in (None, len(turns_of(alignment.new))))
    if turn is None:
        # The new version takes the old one's place, or that collection's figures would lose a run.
        places = {run: run_of(alignment.new, name) for name, run in leaving.items() if name not in after}
        add_runs(db, list(places.values()))
        move_attachments(db, {run: place.id for run, place in places.items()}, actor=actor)
    if heirs:
        set_removed(db, heirs, True, actor=actor, action=f"{RETIRE}{short_id(old)} for its later version")
    retired = len(leaving) == len(before)
    edits = sorted(review.updated for review in reviews_of_trace(db, old))
    set_replaced(db, {old: {"by": new, "edits": edits} if retired else None, new: None}, actor=actor)
    return retired


def carry_versions(db: Database, *, actor: str) -> list[CarriedTrace]:
    """Carry and retire every earlier version. Of several, the latest goes first, and so has its way."""
    found = find_versions(db)
    retired = {old: new for old, new in noted_versions(db).items() if carried_edits(db, old) is not None}
    versions, blindness, carried = retired | found, Blindness(db), []
    head = partial(load_trace, db, steps=[])
    waiting = latest_first(db, versions)
    waiting.sort(key=lambda old: -(turn_of(head(old), head(versions[old])) or math.inf))
    for start in range(0, len(waiting), _BATCH):
        pairs = [(old, latest_version(old, versions)) for old in waiting[start : start + _BATCH]]
        alignments = [align(load_trace(db, old), load_trace(db, new)) for old, new in pairs]
        with db.write():
            for each in alignments:
                carried.append(done := _carry(db, each, blindness))
                done.retired = _retire(db, each, actor)
    # What an import noted may have stopped being so, as when one of the two left their collection.
    set_replaced(db, dict.fromkeys(old for old in noted_versions(db) if is_live(db, old)), actor=actor)
    return carried


def carry_between(db: Database, old: str, new: str, *, actor: str) -> CarriedTrace:
    """Carry reviews between two traces that the user names. The old one is retired unless they part ways."""
    before = load_trace(db, find_retired(db, old) or find_trace(db, old).id)
    after = load_trace(db, find_trace(db, new).id)
    if before.id == after.id:
        raise UsageError("OLD and NEW are the same trace; `annotator traces` lists the id of each version")
    evidence = Evidence(alignment := align(before, after))
    is_version = evidence.is_version(same_collection=True)
    shared = share_collection(db, before.id, after.id)
    corrected = evidence.resembles and shared
    if not (is_version or corrected or evidence.same_recording or 0 in alignment.placed):
        raise DataError(f"{old} and {new} do not open with the same step, so one is no version of the other")
    two_arms = evidence.interfered and not shared
    replaces = (is_version or corrected or evidence.one_holds_other) and not two_arms
    with db.write():
        done = _carry(db, alignment, Blindness(db))
        done.retired = replaces and _retire(db, alignment, actor)
    return done


def supersede(db: Database, old: str, new: str, *, actor: str) -> None:
    """Put a run's later state in the place of the one that was stored while it went on."""
    alignment = align(load_trace(db, old), load_trace(db, new))
    with db.write():
        _carry(db, alignment, Blindness(db))
        _retire(db, alignment, actor)


def catch_up(db: Database, *, actor: str) -> int:
    """Carry the edits that were made to a recorded run's state after it was replaced. Counts those states."""
    versions = {
        old: new
        for old, new in noted_versions(db).items()
        if carried_edits(db, old) is not None and load_trace(db, old, []).format == RECORDED
    }
    for old in latest_first(db, versions):
        supersede(db, old, versions[old], actor=actor)
    return len(versions)


def carry_warnings(carried: list[CarriedTrace]) -> Iterator[str]:
    """Whatever now counts twice, or has stopped counting."""
    if kept := " ".join(short_id(trace.old) for trace in carried if not trace.retired):
        yield f"figures and exports count both versions until you run: annotator remove {kept}"
    reviews = [
        (short_id(trace.old), review) for trace in carried if trace.retired for review in trace.reviews
    ]
    if drafts := sum(review.reopened for _, review in reviews):
        yield f"{counted(drafts, 'completed review')} now in draft will count in no figure until finished"
    if short := dict.fromkeys(old for old, review in reviews if review.left[review.status is None :]):
        yield (
            "what was not carried counts in no figure, but stays with the retired trace;"
            f" to see it again, run: annotator restore {' '.join(short)}"
        )
