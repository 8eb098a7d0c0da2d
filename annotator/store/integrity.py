"""Verifying a study, and rebuilding what follows from its history.

Each read takes one table, trace or review, so that people can go on labelling meanwhile.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from annotator.model.errors import AnnotatorError
from annotator.model.identity import trace_id
from annotator.model.reviews.history import difference, key_text, replay
from annotator.model.reviews.review import Label, Review
from annotator.model.taxonomies.taxonomy import parse_taxonomy
from annotator.model.text import counted, to_json
from annotator.store.file.study_file import MISREAD, StudyFile
from annotator.store.records import history_subjects, load_history
from annotator.store.reviews.names import renames_in
from annotator.store.reviews.rebuilding import counting_history, rebuild_reviews, rebuild_settings
from annotator.store.reviews.reviews import load_review
from annotator.store.settings import replay_settings
from annotator.store.traces.runs import REMOVED_RUN, flag_removed
from annotator.store.traces.traces import load_trace

Kind = Literal["file", "reference", "trace", "run", "taxonomy", "setting", "review", "label", "bookmark"]
_PAGE_ROWS = 2_000
#: The codes of each taxonomy version, by its key.
_Modes = dict[str, set[str]]


@dataclass(frozen=True, slots=True)
class Fault:
    """`subject` is the table, id or key concerned. `repairable` means that history can mend it."""

    kind: Kind
    subject: str
    problem: str
    repairable: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}: {self.problem}"


def faults_in(db: StudyFile) -> Iterator[Fault]:
    tables = [name for (name,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
    broken = [
        fault
        for table in ("sqlite_master", *tables)
        for fault in _reading("file", table, partial(_structure, db, table))
    ]
    if broken:
        # Nothing that is read through broken pages can be believed.
        yield from broken
        return
    for table in tables:
        yield from _reading("reference", table, partial(_references, db, table))
    for check in (_traces, _runs, _bookmarks, _settings, _reviews):
        yield from _reading("file", check.__name__.lstrip("_"), partial(check, db))


def repair(db: StudyFile, faults: Iterable[Fault]) -> None:
    """Rebuild the rows that repairable faults are about. History and traces are never touched."""
    subjects: dict[Kind, set[str]] = {"setting": set(), "run": set(), "review": set(), "bookmark": set()}
    for fault in faults:
        if fault.repairable:
            subjects[fault.kind].add(fault.subject)
    with db.write() as connection:
        # Unreadable rows go first, as rebuilding reads the settings.
        connection.executemany("DELETE FROM settings WHERE key = ?", zip(subjects["setting"]))
        connection.executemany(
            "DELETE FROM bookmarks WHERE trace = ? AND NOT json_valid(seen)", zip(subjects["bookmark"])
        )
        rebuild_settings(db, subjects["setting"])
        flag_removed(db, subjects["run"])
    for review in sorted(subjects["review"]):
        rebuild_reviews(db, [review])


def _reading(
    kind: Kind, subject: str, check: Callable[[], Iterable[Fault]], *, repairable: bool = False
) -> Iterator[Fault]:
    """A check's faults, with one more if it could not read what it was to check."""
    try:
        yield from check()
    except (AnnotatorError, *MISREAD) as error:
        if getattr(error.__cause__, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            raise
        yield Fault(kind, subject, "cannot be read", repairable)


def _structure(db: StudyFile, table: str) -> Iterator[Fault]:
    for (finding,) in db.rows("SELECT * FROM pragma_integrity_check(?) LIMIT 5", [table]):
        if finding != "ok":
            yield Fault("file", table, finding.splitlines()[-1])


def _references(db: StudyFile, table: str) -> Iterator[Fault]:
    for parent, count in db.rows(
        "SELECT parent, count(*) FROM pragma_foreign_key_check(?) GROUP BY 1", [table]
    ):
        yield Fault("reference", table, f"{counted(count, 'row')} without a match in {parent}")


def _traces(db: StudyFile) -> Iterator[Fault]:
    for (trace,) in db.rows("SELECT id FROM traces ORDER BY position"):
        yield from _reading("trace", trace, partial(_trace, db, trace))


def _trace(db: StudyFile, stored_id: str) -> Iterator[Fault]:
    trace = load_trace(db, stored_id)
    [(count, last)] = db.rows(
        "SELECT steps, (SELECT ifnull(max(step), -1) FROM steps WHERE position = t.position)"
        " FROM traces t WHERE id = ?",
        [stored_id],
    )
    if len(trace.steps) != count:
        yield Fault("trace", stored_id, f"{trace.name} has {len(trace.steps)} of its {count} steps")
    elif last != count - 1 or trace_id(trace) != stored_id:
        yield Fault("trace", stored_id, f"the content of {trace.name} does not match its id")


def _runs(db: StudyFile) -> Iterator[Fault]:
    last = -1
    while rows := db.rows(
        "SELECT u.rowid, u.id, json_valid(ifnull(u.metadata, '{}')),"
        " u.removed != EXISTS (SELECT 1 FROM settings WHERE key = ? || u.id)"
        " OR t.removed = EXISTS (SELECT 1 FROM runs WHERE trace = t.id AND NOT removed),"
        " u.collection, u.task_id, u.metadata"
        " FROM runs u LEFT JOIN traces t ON t.id = u.trace WHERE u.rowid > ? ORDER BY 1 LIMIT ?",
        [REMOVED_RUN, last, _PAGE_ROWS],
    ):
        last = rows[-1][0]
        for _, run, readable, misflagged, *_ in rows:
            if not readable:
                yield Fault("run", run, "cannot be read")
            if misflagged:
                yield Fault("run", run, "whether it is removed differs from the settings", repairable=True)


def _bookmarks(db: StudyFile) -> Iterator[Fault]:
    for (trace,) in db.rows("SELECT DISTINCT trace FROM bookmarks WHERE NOT json_valid(seen)"):
        yield Fault("bookmark", trace, "cannot be read", repairable=True)


def _settings(db: StudyFile) -> Iterator[Fault]:
    with db.snapshot():
        replayed = replay_settings(db)
        stored = dict(db.rows("SELECT key, CAST(value AS BLOB) FROM settings"))
    wanted = {key: to_json(value).encode() for key, value in replayed.items() if value is not None}
    for key in sorted(stored | wanted):
        if key not in replayed:
            yield Fault("setting", key, "has no history")
        elif stored.get(key) != wanted.get(key):
            yield Fault("setting", key, "differs from its history", repairable=True)


def _reviews(db: StudyFile) -> Iterator[Fault]:
    modes: _Modes = {}
    for (key,) in db.rows("SELECT name || '@' || version FROM taxonomies"):
        yield from _reading("taxonomy", key, partial(_taxonomy, db, key, modes))
    renames = renames_in(replay_settings(db))
    listed = {review for (review,) in db.rows("SELECT id FROM reviews")}
    for review in sorted(listed.union(history_subjects(db))):
        with db.snapshot():
            faults = list(_reading("review", review, partial(_review, db, review, renames, modes)))
        yield from faults


def _taxonomy(db: StudyFile, key: str, modes: _Modes) -> Iterator[Fault]:
    taxonomy = parse_taxonomy(db.value("SELECT text FROM taxonomies WHERE name || '@' || version = ?", [key]))
    modes[key] = {mode.code for mode in taxonomy.modes}
    if taxonomy.key != key:
        yield Fault("taxonomy", key, f"holds the text of {taxonomy.key}")


def _review(db: StudyFile, review_id: str, renames: dict[str, str], modes: _Modes) -> Iterator[Fault]:
    records = load_history(db, review_id)
    review = replay(records)
    # Rebuilding from a history that has lost records would wipe out the only copy of their labels.
    if not review or not review.trace or _updated(db, review_id) > review.updated:
        yield Fault("review", review_id, "its history is missing or incomplete")
        return
    review.annotator = renames.get(review.annotator, review.annotator)
    aliases = {review.annotator, *(old for old, new in renames.items() if new == review.annotator)}
    rivals = {Review(review.trace, name, role=review.role, round=review.round).id for name in aliases}
    counts = counting_history([records, *(load_history(db, one) for one in rivals - {review_id})]) is records
    compare = partial(_comparison, db, review_id, review if counts else None)
    yield from _reading("review", review_id, compare, repairable=True)
    if counts:
        yield from _placement(db, review, modes)


def _updated(db: StudyFile, review_id: str) -> int:
    return int(db.value("SELECT updated FROM reviews WHERE id = ?", [review_id]) or 0)


def _comparison(db: StudyFile, review_id: str, wanted: Review | None) -> Iterator[Fault]:
    stored = load_review(db, review_id)
    if stored and wanted:
        keys = [key_text(key) for key in difference(stored, wanted)]
        if db.value("SELECT count(*) FROM labels WHERE review = ?", [review_id]) != len(stored.labels):
            keys.append("a repeated label")
        if (stored.updated, stored.completed) != (wanted.updated, wanted.completed):
            keys.append("its time")
        problem = keys and f"{wanted.annotator}'s review differs from its history in {', '.join(keys)}"
    elif wanted:
        problem = f"{wanted.annotator}'s review is only in history"
    else:
        problem = "is in sight, though history has put it away" if stored else ""
    if problem:
        yield Fault("review", review_id, problem, repairable=True)


def _placement(db: StudyFile, review: Review, modes: _Modes) -> Iterator[Fault]:
    count = db.value("SELECT steps FROM traces WHERE id = ?", [review.trace])
    if count is None:
        yield Fault("label", review.id, f"the study lacks its trace, {review.trace}")
        return
    places = {key_text(key): [mark.step] for key, mark in review.marks.items()}
    places |= {key_text(label.key): [label.step, label.last_step] for label in review.labels}
    places["covered steps"] = [step for span in review.covered for step in span]
    places["root cause"] = [review.root_cause.step] if review.root_cause else []
    problems = [
        f"{what} lies outside the trace's {counted(count, 'step')}"
        for what, steps in places.items()
        if any(step is not None and not 0 <= step < count for step in steps)
    ]
    problems += [f"taxonomy {key} is not in the study" for key in review.taxonomies if key not in modes]
    problems += [
        f"{key_text(label.key)} is not a mode of {label.taxonomy}"
        for label in review.labels
        if not _is_known(label, modes)
    ]
    for problem in problems:
        yield Fault("label", review.id, f"{review.annotator}'s {problem}")


def _is_known(label: Label, modes: _Modes) -> bool:
    # A retired mode's code may carry its version.
    return label.mode.partition("@")[0] in modes.get(label.taxonomy, ())
