"""Handouts: a study for one person, with their traces and their own work, and nobody else's."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from annotator.model.errors import DataError, StudyError, UsageError, arg
from annotator.model.reviews.history import SETTINGS
from annotator.queries.rounds import owner_of
from annotator.store.database import Database
from annotator.store.file.schema import ATTACHED
from annotator.store.records import load_history
from annotator.store.reviews.history import adopt_records
from annotator.store.reviews.names import RENAMED, load_renames, names_of
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import Round, load_rounds, mark_owner
from annotator.store.traces.replaced import REPLACED
from annotator.store.traces.runs import REMOVED_RUN
from annotator.store.transfer.copying import copy_study
from annotator.store.transfer.dumping import study_records

if TYPE_CHECKING:
    from annotator.model.sharing.check import Sensitive

_UNFIT_FOR_A_FILE_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.')
_LONGEST_NAME_BYTES = 200
_ADVICE = (
    "redacting a handout would change its trace ids, so give it only to someone who may see them, or clean"
    " the source files and import them into a new study"
)
# Settings go by a list of what is allowed, so that a new kind of setting cannot leak by default.
_SETTINGS_FOR_EVERYONE = ("taxonomy ", REMOVED_RUN, ATTACHED, REPLACED)


@dataclass(frozen=True, slots=True)
class Handout:
    """`written` is false for a file that was there already."""

    path: Path
    written: bool


def _path(folder: Path, person: str) -> Path:
    if _UNFIT_FOR_A_FILE_NAME.search(person) or len(person.encode()) > _LONGEST_NAME_BYTES:
        raise UsageError(f"{person!r} cannot be the name of a file; choose a plainer name")
    return folder / f"{person}.db"


def _holds_share(path: Path, person: str, round: Round) -> bool:
    try:
        with Database(path) as db:
            held = {each.name: each.queues.get(person) for each in load_rounds(db)}.get(round.name)
            return owner_of(db) == person and held is not None and set(held) >= set(round.queues[person])
    except StudyError:
        return False


def plan_handouts(round: Round, people: Sequence[str], folder: Path) -> dict[str, Handout]:
    """Where each file goes, or an error if anything is in the way."""
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file; {arg('out')} takes a folder")
    handouts = {}
    for person in people:
        if person not in round.queues:
            raise DataError(
                f"round {round.name!r} has nothing for {person!r}; it has: {', '.join(round.queues)}"
            )
        path = _path(folder, person)
        exists = os.path.lexists(path)
        if exists and not _holds_share(path, person, round):
            raise DataError(
                f"{path} exists and is not {person}'s file for round {round.name!r}. It may hold work, so it"
                f" is never overwritten; name another folder with {arg('out')}"
            )
        handouts[person] = Handout(path, written=not exists)
    return handouts


def _fill(source: Database, target: Database, person: str) -> None:
    rounds = [each for each in load_rounds(source) if person in each.queues]
    traces = {trace for each in rounds for trace in each.queues[person]}
    # An adjudication, even their own, gives away what others labelled.
    reviews = load_reviews(source, traces=traces, annotator=person, practice=True)
    own = [one.id for one in reviews if one.role == "annotation"]
    keys = {key for each in rounds for key in each.keys[person]}
    keys.update(RENAMED + name for name in names_of(person, load_renames(source)))
    settings = [
        record
        for record in load_history(source, SETTINGS)
        if all(key in keys or key.startswith(_SETTINGS_FOR_EVERYONE) for key in record.changes)
    ]
    adopt_records(target, settings)
    copy_study(source, target, traces=traces, reviews=own, settings=False)
    mark_owner(target, person)


def write_handout(db: Database, person: str, path: Path, warn: Callable[[str], None]) -> "Sensitive":
    """The file is built from nothing, so no free page can hold another's work, and it appears only whole."""
    from annotator.model.sharing.check import Check

    check = Check()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".assign-", dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            with Database(draft, create=True) as target:
                with target.write():
                    _fill(db, target, person)
                for record in study_records(target):
                    check.see_record(*record)
            # Claiming the name first fails if a file has appeared meanwhile.
            path.touch(exist_ok=False)
            draft.replace(path)
    except OSError as error:
        raise DataError(f"{path}: cannot be written: {error.strerror}") from error
    found = check.result()
    for warning in found.warnings(path, _ADVICE):
        warn(warning)
    return found
