"""Merging study files: everything is checked and compared first, and only then copied."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from annotator.model.errors import DataError, StudyError, UsageError, arg
from annotator.model.paths import real_path
from annotator.model.progress import tracked
from annotator.model.reviews.history import REMOVE_IMPORT, SETTINGS, HistoryRecord, in_order, replay
from annotator.model.reviews.review import Review
from annotator.model.rules.standing import latest_complete, supersessions
from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, Taxonomy, bundled_taxonomy
from annotator.model.text import counted, first_few
from annotator.store.database import Database
from annotator.store.file.study_file import StudyFile
from annotator.store.integrity import faults_in
from annotator.store.made_modes import MADE_MODE
from annotator.store.records import read_histories
from annotator.store.reviews.names import renames_in
from annotator.store.reviews.rebuilding import counting_history
from annotator.store.reviews.rounds import is_practice
from annotator.store.taxonomies import meaning_of, read_taxonomies
from annotator.store.transfer.copying import copy_study, run_ids
from annotator.store.transfer.inputs import InputStudy, trace_names
from annotator.workflows.team.conflicts import Copies, Version, clashes, diverging, loses_blindness

_TOLERATED_SKEW_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Conflict:
    """`key` is a label, a field of the review or, if there is no annotator, a setting."""

    annotator: str | None
    trace: str | None
    trace_name: str | None
    key: str
    kept: Version
    lost: Version


@dataclass(slots=True)
class MergeSummary:
    """The counts are of what is new to the study. `updated` counts its reviews that gain edits."""

    traces: int = 0
    runs: int = 0
    reviews: int = 0
    updated: int = 0
    records: int = 0
    conflicts: list[Conflict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Contents:
    file: str
    names: dict[str, str] = field(default_factory=dict)
    runs: set[str] = field(default_factory=set)
    histories: dict[str, list[HistoryRecord]] = field(default_factory=dict)
    taxonomies: list[Taxonomy] = field(default_factory=list)


def _read(db: StudyFile) -> _Contents:
    histories = read_histories(db)
    return _Contents(str(db.path), trace_names(db), run_ids(db), histories, read_taxonomies(db))


def merge_files(target: Path, files: Sequence[Path], *, dry_run: bool = False) -> MergeSummary:
    """Add what some studies hold to the one at `target`, which is created if need be."""
    with ExitStack() as stack:
        sources = []
        for path in {real_path(path): path for path in files}.values():
            if path.exists() and target.exists() and path.samefile(target):
                raise UsageError(f"{path} is the study being merged into; name another with {arg('path')}")
            sources.append(source := stack.enter_context(InputStudy(path)))
            if fault := next(faults_in(source, derived=False), None):
                raise StudyError(
                    f"{path}: the file is damaged ({fault}), so nothing was merged; use another copy"
                )
        # The fullest file gives the traces their names and order, however the files were listed.
        sources.sort(key=lambda one: (-len(names := trace_names(one)), list(names.items()), str(one.path)))
        summary = preview_merge(target, sources, create=not dry_run)
        if not dry_run:
            study = stack.enter_context(Database(target, create=True))
            for source in sources:
                copy_study(source, study)
    return summary


def preview_merge(target: Path, sources: Sequence[StudyFile], *, create: bool = False) -> MergeSummary:
    """What sound studies would add. `create` allows for a target that a killed merge left without tables."""
    theirs = list(map(_read, sources))
    if target.exists() and target.stat().st_size:
        with Database(target, create=create) as study:
            return _compare(_read(study), theirs)
    new = _Contents(str(target), taxonomies=list(map(bundled_taxonomy, DEFAULT_TAXONOMIES)))
    return _compare(new, theirs)


def _compare(ours: _Contents, theirs: list[_Contents]) -> MergeSummary:
    studies = [ours, *theirs]
    warnings = [*_check_taxonomies(studies), *_modes_made_apart(studies), *_modes_made_twice(studies)]
    summary = MergeSummary(warnings=[*warnings, *_fast_clocks(ours, theirs)])
    names = {trace: name for one in reversed(studies) for trace, name in one.names.items()}
    summary.traces = len(names) - len(ours.names)
    summary.runs = len(set().union(*(one.runs for one in theirs)) - ours.runs)
    subjects: defaultdict[str, Copies] = defaultdict(dict)
    for one in studies:
        for subject, records in one.histories.items():
            subjects[subject][one.file] = records
    merged = {subject: _union(copies) for subject, copies in sorted(subjects.items())}
    settings = {key: value for one in merged.get(SETTINGS, ()) for key, value in one.changes.items()}
    renames = renames_in(settings)
    passes: defaultdict[tuple[str, ...], list[list[HistoryRecord]]] = defaultdict(list)
    changed, held, arriving = set(), list[Review](), list[Review]()
    for subject, records in tracked(merged.items(), "Comparing reviews"):
        review = None if subject == SETTINGS else replay(records)
        if review:
            review.annotator = renames.get(review.annotator, review.annotator)
            passes[review.annotator, review.trace, review.role, review.round].append(records)
        if review and not is_practice(settings, review.round):
            (held if len(records) == len(ours.histories.get(subject, ())) else arriving).append(review)
        if new := len(records) - len(ours.histories.get(subject, ())):
            changed.add(subject)
            summary.records += new
            summary.reviews += bool(review) and subject not in ours.histories
            summary.updated += bool(review) and subject in ours.histories
            _note_divergence(summary, diverging(subjects[subject]), review, names)
    for (annotator, trace, *_), rivals in passes.items():
        live = [records for records in rivals if records[-1].action != REMOVE_IMPORT]
        if len(live) > 1 and any(records[0].subject in changed for records in live):
            summary.warnings.append(
                f"{annotator} reviewed {names.get(trace, trace)} under more than one name; the review made as"
                f" {counting_history(live)[0].changes['annotator']} counts, and history keeps the rest"
            )
    summary.warnings += _overtaken(held, arriving, names)
    return summary


def _overtaken(held: list[Review], arriving: list[Review], names: dict[str, str]) -> Iterable[str]:
    """Where the reviews that a merge brings or edits meet those that it leaves alone."""
    both = [*held, *arriving]
    for side in (held, arriving):
        yield from supersessions(side, both, lambda trace: names.get(trace, trace))
    ruled = {each.trace for each in held if each.rulings}
    late = (each for each in latest_complete(arriving) if (each.kind, each.role) == ("human", "annotation"))
    if traces := sorted({names[each.trace] for each in late if each.trace in ruled}):
        yield (
            f"reviews arrive for {counted(len(traces), 'trace')} already ruled on, such as {traces[0]};"
            " look at the rulings again with `annotator adjudicate`"
        )


def _union(copies: Copies) -> list[HistoryRecord]:
    return sorted({one.id: one for records in copies.values() for one in records}.values(), key=in_order)


def _note_divergence(
    summary: MergeSummary, tips: Copies, review: Review | None, names: dict[str, str]
) -> None:
    if len(tips) < 2:
        return
    if review is None:
        summary.conflicts += [Conflict(None, None, None, *clash) for clash in clashes(tips)]
        return
    name = names.get(review.trace, review.trace)
    summary.conflicts += [Conflict(review.annotator, review.trace, name, *clash) for clash in clashes(tips)]
    notice = f"{review.annotator}'s review of {name} was changed separately in {' and '.join(sorted(tips))}"
    if _union(tips)[-1].action == REMOVE_IMPORT:
        notice += "; it was removed last, and stays removed"
    elif any(records[-1].action == REMOVE_IMPORT for records in tips.values()):
        notice += "; it was removed in one, so it now holds only the edits made after that"
    else:
        notice += "; it now holds the edits of each"
    if loses_blindness(tips):
        notice += ". Others' labels were revealed in one, so later edits in any do not count as blind"
    summary.warnings.append(notice)


def _check_taxonomies(studies: list[_Contents]) -> Iterable[str]:
    first: dict[str, tuple[Taxonomy, str]] = {}
    for study in studies:
        for taxonomy in study.taxonomies:
            known, file = first.setdefault(taxonomy.key, (taxonomy, study.file))
            if meaning_of(known) != meaning_of(taxonomy):
                raise DataError(
                    f"{study.file} and {file} both have {taxonomy.key}, but with other modes, so their labels"
                    " do not mean the same; nothing was merged"
                )
            if known.groups != taxonomy.groups:
                yield f"{study.file} words {taxonomy.key} differently; the wording in {file} is kept"
    successors: dict[tuple[str, str], tuple[Taxonomy, str]] = {}
    for taxonomy, file in first.values():
        rival, rival_file = successors.setdefault((taxonomy.name, taxonomy.previous), (taxonomy, file))
        if rival is not taxonomy and rival_file != file and not (rival.grown and taxonomy.grown):
            yield (
                f"{rival.key} in {rival_file} and {taxonomy.key} in {file} were made separately, and no"
                " mapping leads from one to the other; `annotator taxonomy` shows which is in force"
            )


def _modes_made_apart(studies: list[_Contents]) -> Iterable[str]:
    made = [
        {mode.code: mode.name for each in study.taxonomies if each.grown for mode in each.modes}
        for study in studies
    ]
    names = {code: name for own in made for code, name in own.items()}
    if all(own.keys() != names.keys() for own in made):
        apart = (name for code, name in names.items() if not all(code in own for own in made if own))
        yield (
            f"modes were made in separate files, and all are kept: {first_few(apart, 6)}."
            " If two mean the same, `annotator taxonomy merge` joins them"
        )


def _modes_made_twice(studies: list[_Contents]) -> Iterable[str]:
    makings: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for study in studies:
        first: dict[str, tuple[str, str]] = {}
        for record in study.histories.get(SETTINGS, ()):
            for key in (key for key in record.changes if key.startswith(MADE_MODE)):
                first.setdefault(key, (record.id, record.changes[key]["name"]))
        for key, (making, name) in first.items():
            makings[key].setdefault(making, (name, study.file))
    held = {record.id for record in studies[0].histories.get(SETTINGS, ())}
    for twins in (each for each in makings.values() if len(each) > 1 and not held >= each.keys()):
        (name, _), *_ = twins.values()
        yield (
            f"a mode called {name} was made separately in {' and '.join(file for _, file in twins.values())};"
            " their labels count as one mode, whatever either has called it since"
        )


def _fast_clocks(ours: _Contents, theirs: list[_Contents]) -> Iterable[str]:
    limit = (time.time() + _TOLERATED_SKEW_SECONDS) * 1e6
    held = {record.id for records in ours.histories.values() for record in records}
    for one in theirs:
        if any(
            record.clock > limit and record.id not in held
            for all_ in one.histories.values()
            for record in all_
        ):
            yield f"{one.file} has edits dated in the future; a clock that runs fast wins every conflict"
