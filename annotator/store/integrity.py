"""Verifying a study, and rebuilding what follows from its history.

Each read takes one table, trace or review, so that people can go on labelling meanwhile.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from annotator.model.checks import StudyChecker, check_trace
from annotator.model.errors import AnnotatorError, DataError, StudyBusyError
from annotator.model.progress import tracked
from annotator.model.reviews.history import MARK_TYPES, SETTINGS, HistoryRecord, difference
from annotator.model.reviews.review import MarkKey, Quote
from annotator.model.text import counted, one_line, printable, to_json
from annotator.model.traces.checks import run_fault
from annotator.store.file.study_file import MISREAD, StudyFile
from annotator.store.records import history_subjects, load_history
from annotator.store.reviews.names import renames_in
from annotator.store.reviews.rebuilding import counting_review, rebuild_reviews, rebuild_settings
from annotator.store.reviews.reviews import load_review
from annotator.store.settings import replay_settings
from annotator.store.traces.runs import REMOVED_RUN, flag_removed, run_from
from annotator.store.traces.traces import load_step, load_trace
from annotator.store.transfer.dumping import bookmark_of, bookmark_rows, run_rows

Kind = Literal["file", "reference", "trace", "run", "taxonomy", "setting", "review", "label", "bookmark"]
#: The tables that are the same in every format, with their columns. A star marks the primary key.
_STORED = {
    "traces": (
        "position* id name source_id task_id repeat success no_answer system model format steps removed"
    ),
    "trace_texts": "position* task metadata",
    "steps": "position* step* agent kind recipients parent locator intervention parts metadata content",
    "runs": "id* collection task_id repeat success no_answer trace removed metadata",
    "history": "id* subject clock actor action changes",
    "settings": "key* value",
    "taxonomies": "name* version* text",
    "bookmarks": "annotator* trace* step seen seconds clock",
    "handout": "owner",
}
_TABLES = (*_STORED, "reviews", *(f"{name}s" for name in MARK_TYPES))
_OWN_TRIGGER = (
    "CREATE TRIGGER history_no_{0} BEFORE {0} ON history BEGIN SELECT RAISE(ABORT, 'history only grows'); END"
)


@dataclass(frozen=True, slots=True)
class Fault:
    """`subject` is the table, id or key concerned. `repairable` means that history can mend it."""

    kind: Kind
    subject: str
    problem: str
    repairable: bool = False

    def __str__(self) -> str:
        return printable(f"{self.kind} {self.subject}: {self.problem}")


def faults_in(db: StudyFile, *, derived: bool = True) -> Iterator[Fault]:
    """Without `derived`, what history can rebuild is passed over, so the study may be of any format."""
    # A view or a virtual table has no pages, and reading it could take for ever.
    tables = [name for (name,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")]
    broken = list(_layout(db, tables)) or [
        fault for table in ("sqlite_master", *tables) for fault in _reading("file", table, _pages, db, table)
    ]
    if broken:
        # Nothing that is read through broken tables can be believed.
        yield from broken
        return
    for table in _TABLES if derived else _STORED:
        yield from _reading("reference", table, _references, db, table)
    unsound = set()
    for check in (_contents, _runs, _settings):
        for fault in _reading("file", check.__name__.lstrip("_"), check, db):
            unsound.add(fault.subject)
            if derived or not (fault.kind == "setting" and fault.repairable):
                yield fault
    if derived:
        yield from _reading("file", "runs", _removals, db)
    if derived and "contents" not in unsound:
        yield from _reading("file", "reviews", _reviews, db, unsound)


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
            "DELETE FROM bookmarks WHERE trace || ' ' || annotator = ?", zip(subjects["bookmark"])
        )
        rebuild_settings(db, subjects["setting"])
        flag_removed(db, subjects["run"])
    for review in sorted(subjects["review"]):
        rebuild_reviews(db, [review])


def _reading(
    kind: Kind, subject: str, check: Callable[..., object], *arguments: Any, repairable: bool = False
) -> Iterator[Fault]:
    """The faults that a check yields, with one more if it raises or cannot read what it was to check."""
    try:
        if isinstance(found := check(*arguments), Iterator):
            yield from found
    except (AnnotatorError, *MISREAD) as error:
        if isinstance(error, StudyBusyError):
            raise
        problem = str(error) if isinstance(error, DataError) else "cannot be read"
        yield Fault(kind, str(subject), problem, repairable)


def _layout(db: StudyFile, tables: list[str]) -> Iterator[Fault]:
    own = {_OWN_TRIGGER.format(change).lower() for change in ("update", "delete")}
    for kind, name, table, sql in db.rows(
        "SELECT type, name, lower(tbl_name), lower(sql) FROM sqlite_master"
    ):
        if table in _TABLES and table not in tables and kind != "index":
            yield Fault("file", table, "a view or something else has taken the place of this table")
        elif table in _TABLES and kind == "trigger" and sql not in own:
            yield Fault("file", table, f"the trigger {one_line(name)} was added to it")
    for table, wanted in _STORED.items():
        columns = [name + "*" * bool(key) for _, name, *_, key, _ in db.rows(f"PRAGMA table_xinfo({table})")]
        if columns != wanted.split():
            yield Fault("file", table, "the table is missing, or has other columns than a study's")


def _pages(db: StudyFile, table: str) -> Iterator[Fault]:
    # Before SQLite 3.33 this checks the whole file each time.
    for (finding,) in db.rows("SELECT * FROM pragma_integrity_check(?) LIMIT 5", [table]):
        if finding != "ok":
            yield Fault("file", table, finding.splitlines()[-1])


def _references(db: StudyFile, table: str) -> Iterator[Fault]:
    parents = Counter(row[2] for row in db.rows(f"PRAGMA foreign_key_check({table})"))
    for parent, count in parents.items():
        yield Fault("reference", table, f"{counted(count, 'row')} without a match in {parent}")


def _contents(db: StudyFile) -> Iterator[Fault]:
    checker = StudyChecker()
    with db.snapshot():
        taxonomies = db.rows("SELECT name || '@' || version, text FROM taxonomies")
        checker.steps.update(db.rows("SELECT id, steps FROM traces ORDER BY position"))
        bookmarks = bookmark_rows(db)
        # Even without `derived`, as only these rows show that history has lost a review's latest records.
        updated = dict.fromkeys(history_subjects(db)) | dict(db.rows("SELECT id, updated FROM reviews"))
    for key, text in taxonomies:
        yield from _reading("taxonomy", key, _taxonomy, checker, key, text)
    for trace, count in tracked(checker.steps.items(), "Checking traces"):
        yield from _reading("trace", trace, _trace, db, trace, count)
    for row in bookmarks:
        yield from _reading("bookmark", f"{row[1]} {row[0]}", _bookmark, checker, row, repairable=True)
    for subject in tracked(sorted([*updated, SETTINGS]), "Checking histories"):
        kind: Kind = "setting" if subject == SETTINGS else "review"
        yield from _reading(kind, subject, _history, db, checker, subject, updated.get(subject) or 0)


def _taxonomy(checker: StudyChecker, key: str, text: str) -> None:
    if (held := checker.taxonomy(text).key) != key:
        raise DataError(f"holds the text of {held}")


def _bookmark(checker: StudyChecker, row: tuple[Any, ...]) -> None:
    checker.bookmark(bookmark_of(row))


def _trace(db: StudyFile, stored_id: str, count: int) -> None:
    trace = load_trace(db, stored_id)
    numbers = db.rows(
        "SELECT step FROM steps JOIN traces USING (position) WHERE id = ? ORDER BY 1", [stored_id]
    )
    if len(numbers) != count:
        raise DataError(f"{one_line(trace.name)} has {len(numbers)} of its {count} steps")
    if numbers != list(zip(range(count))):
        raise DataError(f"the numbering of the steps of {one_line(trace.name)} does not match its id")
    check_trace(trace)


def _history(db: StudyFile, checker: StudyChecker, subject: str, updated: int) -> Iterator[Fault]:
    records = load_history(db, subject)
    for record in records:
        try:
            checker.history({name: getattr(record, name) for name in record.__slots__})
            check_quotes(db, records[0], record)
        except DataError as error:
            if subject == SETTINGS:
                raise
            yield Fault("label", subject, f"in an edit by {one_line(str(record.actor))}, {error}")
            return
    if subject == SETTINGS:
        checker.assignments()
    elif not records or updated > records[-1].clock:
        raise DataError("its history is missing or incomplete")


def check_quotes(db: StudyFile, first: HistoryRecord, record: HistoryRecord) -> None:
    """A record's quotes against the trace, which the first record of its review names."""
    for key, value in record.changes.items():
        if value and record.subject != SETTINGS and key.startswith("quote "):
            Quote(**value).check(load_step(db, first.changes["trace"], value["step"]))


def _runs(db: StudyFile) -> Iterator[Fault]:
    for row in run_rows(db):
        yield from _reading("run", row[-1], _run, row)


def _run(row: tuple[Any, ...]) -> None:
    if fault := run_fault(run_from(row)):
        raise DataError(fault)


def _removals(db: StudyFile) -> Iterator[Fault]:
    for (run,) in db.rows(
        "SELECT u.id FROM runs u LEFT JOIN traces t ON t.id = u.trace"
        " WHERE u.removed != EXISTS (SELECT 1 FROM settings WHERE key = ? || u.id)"
        " OR t.removed = EXISTS (SELECT 1 FROM runs WHERE trace = t.id AND NOT removed)",
        [REMOVED_RUN],
    ):
        yield Fault("run", run, "whether it is removed differs from the settings", repairable=True)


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


def _reviews(db: StudyFile, unsound: set[str]) -> Iterator[Fault]:
    renames = renames_in(replay_settings(db))
    for review in tracked(history_subjects(db), "Checking reviews"):
        # Rebuilding from a history that is damaged could wipe out the only copy of its labels.
        if review not in unsound:
            with db.snapshot():
                faults = list(_reading("review", review, _review, db, review, renames, repairable=True))
            yield from faults


def _review(db: StudyFile, review_id: str, renames: dict[str, str]) -> Iterator[Fault]:
    counting, _ = counting_review(db, review_id, renames)
    wanted = counting if counting and counting.id == review_id else None
    stored = load_review(db, review_id)
    if stored and wanted:
        keys = [MarkKey(key).in_words for key in difference(stored, wanted)]
        if db.value("SELECT count(*) FROM labels WHERE review = ?", [review_id]) != len(stored.labels):
            keys.append("a repeated label")
        if (stored.updated, stored.completed) != (wanted.updated, wanted.completed):
            keys.append("its time")
        problem = keys and f"{wanted.annotator}'s review differs from its history in {', '.join(keys)}"
    elif wanted:
        problem = f"{wanted.annotator}'s review is only in history"
    else:
        problem = "is stored, though history has removed it" if stored else ""
    if problem:
        yield Fault("review", review_id, problem, repairable=True)
