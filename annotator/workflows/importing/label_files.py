"""Bringing a label file into a study, whole or not at all."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from annotator.importers.labels.reading import read_label_file
from annotator.importers.labels.request import Request
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.identity import stable_id
from annotator.model.progress import tracked
from annotator.model.reviews.history import IMPORT, difference, plain
from annotator.model.reviews.review import AnnotatorKind, Cause, Link, Mark, Quote, Review
from annotator.model.rules.standing import supersessions
from annotator.model.taxonomies.taxonomy import bundled_names, bundled_taxonomy
from annotator.model.text import counted, storable
from annotator.model.traces.trace import Run, Trace
from annotator.queries.provenance import copied_labels
from annotator.store.database import Database
from annotator.store.reviews.history import put_review
from annotator.store.reviews.reviews import find_review, kinds_under, load_reviews
from annotator.store.reviews.rounds import load_rounds
from annotator.store.taxonomies import add_taxonomy, load_catalog
from annotator.store.traces.listing import find_trace
from annotator.store.traces.namesakes import ids_by_source
from annotator.store.traces.runs import add_run
from annotator.store.traces.traces import add_trace, load_step, load_trace

_REPLACEMENTS_NAMED = 20
_LINK_COLUMNS = {Quote: "quotes", Cause: "cause_step"}
_Marked = TypeVar("_Marked")


@dataclass(slots=True)
class LabelImport:
    """`added`, `replaced` and `unchanged` count reviews; the marks counted are all of those in the file."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    labels: int = 0
    interventions: int = 0
    root_causes: int = 0
    warnings: list[str] = field(default_factory=list)


def _words(mark: object) -> dict[str, object]:
    return {name: value.split() if isinstance(value, str) else value for name, value in plain(mark).items()}


def _old_if_same(old: _Marked | None, new: _Marked) -> _Marked:
    """A table drops the spaces around a text and changes its line ends, which is no reason to replace it."""
    return old if old is not None and _words(old) == _words(new) else new


def _in_place_of(old: Review, new: Review, columns: set[str]) -> Review:
    """The new review, with what a label file cannot say kept from the old."""
    if new.success and "step" not in columns and not (new.marks or new.root_cause or new.whole_trace):
        return replace(old, success=new.success)
    kept: list[Mark] = [*(() if new.rulings else old.rulings), *(() if new.notes else old.notes)]
    # Links whose label another copy removed are in no file, and no reason to replace the review.
    kept += [mark for mark in old.marks.values() if isinstance(mark, Link) and mark not in old.links]
    marks = {key: _old_if_same(old.marks.get(key), mark) for key, mark in new.marks.items()}
    merged = replace(
        new,
        marks={mark.key: mark for mark in kept} | marks,
        success=new.success if "judged_success" in columns else old.success,
        assisted_by=new.assisted_by or old.assisted_by,
        examples=new.examples or old.examples,
        root_cause=new.root_cause and _old_if_same(old.root_cause, new.root_cause),
        seen=old.seen,
        seconds=old.seconds,
        selection=old.selection,
        metadata=old.metadata | new.metadata,
        hints=old.hints or new.hints,
        source=new.source or old.source,
    )
    unsaid = [link for link in old.links if _LINK_COLUMNS[type(link)] not in columns]
    moved = getattr(old.root_cause, "step", None) != getattr(new.root_cause, "step", None)
    merged.follow(unsaid, {"root_cause": ""} if moved else {})
    return merged


def _replacement(db: Database, old: Review, new: Review) -> str:
    kind = f", as a {new.kind}'s and no longer a {old.kind}'s" if old.kind != new.kind else ""
    return (
        f"replaced {old.annotator}'s {old.status} review of {find_trace(db, old.trace).name}"
        f" ({counted(len(old.labels), 'label')}, now {len(new.labels):,}{kind}); history keeps the old one"
    )


def _add_bundled_taxonomies(db: Database, reviews: list[Review]) -> None:
    used = {key for review in reviews for key in review.taxonomies}
    used.update(label.taxonomy for review in reviews for label in review.labels)
    missing = used.difference(load_catalog(db).by_key)
    for taxonomy in map(bundled_taxonomy, bundled_names()):
        if taxonomy.key in missing:
            add_taxonomy(db, taxonomy)


def _add_placeholders(db: Database, placeholders: list[tuple[str, Trace]]) -> None:
    for collection, trace in placeholders:
        add_trace(db, trace)
        add_run(db, Run(collection, trace.task_id, trace=trace.id, id=stable_id("run", collection, trace.id)))


def _in_round(
    reviews: list[Review], name: str, rounds: list[str], warn: Callable[[str], None]
) -> list[Review]:
    name = storable(name.strip())
    if not name:
        raise UsageError(f"{arg('round')} needs a name")
    if other := next((review.round for review in reviews if review.round not in ("", name)), None):
        raise DataError(f"the round column says {other!r}, but {arg('round')} says {name!r}")
    if rounds and name not in rounds:
        warn(f"round {name!r} has no assignments; those that do are: {', '.join(rounds)}")
    # An adjudication settles a trace, whatever the round.
    moved = [
        replace(review, round=name, id="") if review.role == "annotation" else review for review in reviews
    ]
    if len({review.id for review in moved}) < len(moved):
        raise DataError(f"someone has rows for one trace both in round {name!r} and in no round")
    return moved


def _store(
    db: Database, reviews: list[Review], blind: list[bool | None], columns: set[str], summary: LabelImport
) -> list[str]:
    """Returns what to say of the first few replacements."""
    replacements, reveals = [], []
    current = partial(load_catalog(db).current, keep_retired=True)
    for review, was_blind in zip(tracked(reviews, "Storing reviews"), blind, strict=True):
        old = find_review(db, review.trace, review.annotator, role=review.role, round=review.round)
        new = _in_place_of(old, review, columns) if old else review
        if not old and was_blind is not None:
            reveals += [review] * (was_blind and review.revealed)
            new = replace(review, revealed=not was_blind)
        # A file does not say under which of a review's versions each label was made.
        is_same = old and not difference(current(old), replace(current(new), annotator=old.annotator))
        if is_same or not put_review(db, new, actor=review.annotator, action=IMPORT):
            summary.unchanged += 1
        elif old is None:
            summary.added += 1
        else:
            summary.replaced += 1
            if summary.replaced <= _REPLACEMENTS_NAMED:
                replacements.append(_replacement(db, old, new))
        summary.labels += len(review.labels)
        summary.interventions += len(review.interventions)
        summary.root_causes += review.root_cause is not None
    # Last, so that they leave the blind reviews of later rounds blind.
    for review in reveals:
        put_review(db, review, actor=review.annotator, action="reveal")
    return replacements


def import_labels(
    db: Database,
    path: Path | str,
    *,
    kind: AnnotatorKind = "human",
    listed_steps_only: bool = False,
    round: str | None = None,
    steps_from_1: bool = False,
    warn: Callable[[str], None] = lambda message: None,
) -> LabelImport:
    """Store each review in a label file ("-" is standard input), in place of that annotator's earlier one."""
    summary = LabelImport()

    def note(message: str) -> None:
        summary.warnings.append(message)
        warn(message)

    sources = cache(partial(ids_by_source, db))

    def traces_from(source_id: str) -> list[Trace]:
        return [load_trace(db, trace) for trace in sources().get(source_id, ())]

    rounds = [each.name for each in load_rounds(db)]
    request = Request(
        load_catalog(db),
        partial(find_trace, db),
        traces_from,
        partial(load_step, db),
        kind,
        listed_steps_only,
        note,
        rounds,
        steps_from_1,
        cache(lambda trace: load_trace(db, trace).format),
    )
    reviews = read_label_file(path, request)
    blind = [request.blind.get(review.id) for review in reviews]
    if round is not None:
        reviews = _in_round(reviews, round, rounds, note)
    if any((review.kind, review.role) == ("model", "adjudication") for review in reviews):
        note("only people adjudicate, so a model's adjudications are stored but count nowhere")
    stored = partial(load_reviews, db, traces={review.trace for review in reviews})
    before = stored()
    with db.write():
        _add_placeholders(db, request.placeholders)
        _add_bundled_taxonomies(db, reviews)
        replacements = _store(db, reviews, blind, request.columns, summary)
        for name in {review.annotator for review in reviews}:
            if len(kinds_under(db, name)) > 1:
                raise DataError(f"{path}: {name} would be both a person and a model; give one another name")
        for message in supersessions(
            before, stored() if before else (), lambda trace: find_trace(db, trace).name
        ):
            note(message)
    for message in (*replacements, *copied_labels(db, reviews)):
        note(message)
    if summary.replaced > len(replacements):
        note(f"replaced {counted(summary.replaced - len(replacements), 'more review')}")
    return summary
