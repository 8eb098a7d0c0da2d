"""Keeping edits that their study would not take, and adding them once it does."""

import json
import logging
import os
import time
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from annotator.model.errors import StudyError
from annotator.model.reviews.history import HistoryRecord, replay
from annotator.model.reviews.rebasing import Edit
from annotator.model.text import counted, printable, to_json
from annotator.store.file.study_file import MISREAD, StudyFile
from annotator.store.records import holds_record, load_history
from annotator.store.reviews.history import adopt_records, append_records
from annotator.store.transfer.copying import held_trace_ids


def rescue_folders(study: Path) -> list[Path]:
    """Best first. The disk or folder that refused the edits may well refuse their rescue too."""
    study = study.resolve()
    name = f"{study.name}-{zlib.crc32(os.fsencode(study)):08x}"
    # Path.expanduser raises for a user who has no home.
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    temporary = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
    return [
        study.with_name(f"{study.name}-rescue"),
        Path(state, "annotator", name),
        Path(temporary, f"annotator-{name}"),
    ]


def rescue_files(study: Path) -> list[Path]:
    """This user's, oldest first. Anyone can leave a file in a temporary folder, so no other's is trusted."""
    found = []
    for folder in rescue_folders(study):
        with suppress(OSError):
            found += [path for path in folder.iterdir() if path.suffix == ".json" and _is_own(path)]
    return sorted(found, key=lambda path: path.name)


def _is_own(path: Path) -> bool:
    return not hasattr(os, "geteuid") or path.lstat().st_uid == os.geteuid()


def write_rescue(db: StudyFile, unsaved: list[HistoryRecord], warning: str = "") -> Path:
    """Put records, and any warning to repeat, in a file that the next opening of the study finds."""
    earlier: list[HistoryRecord] = []
    if db.moved:
        # The open connection may be all that is left of the reviews that these records continue.
        with suppress(StudyError):
            earlier = [
                old for subject in {one.subject for one in unsaved} for old in load_history(db, subject)
            ]
    parts = {"earlier": list(map(asdict, earlier)), "unsaved": list(map(asdict, unsaved))}
    text = to_json({**parts, "warning": warning})
    folders = rescue_folders(db.path)
    for folder in folders:
        with suppress(OSError):
            return _write_whole(folder / f"{time.time_ns()}-{os.getpid()}.json", text)
    raise StudyError(
        f"{counted(len(unsaved), 'edit')} could be saved neither in {db.path} nor in a rescue file. To have"
        f" them added when the study is next opened, put this line in {folders[0] / 'edits.json'}:\n{text}"
    )


def _write_whole(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        return draft.replace(path)
    except OSError:
        _remove(draft)
        raise


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()


def apply_rescues(db: StudyFile) -> None:
    """A file goes only once all of it is in the study. Records have ids, so adding it twice does no harm."""
    for path in rescue_files(db.path):
        try:
            message = _apply(db, path)
        except FileNotFoundError:
            continue
        except StudyError as error:
            message = f"warning: the edits in {path} are not in the study yet. {error}"
        except (OSError, *MISREAD):
            message = f"warning: the rescue file {path} cannot be read, so its edits are not in the study"
        logging.getLogger("annotator").warning(printable(message))


def _apply(db: StudyFile, path: Path) -> str:
    stored = json.loads(path.read_bytes())
    earlier, unsaved = ([Edit(**fields) for fields in stored[part]] for part in ("earlier", "unsaved"))
    records: list[HistoryRecord] = [*earlier, *unsaved]
    with db.write():
        held, placed = held_trace_ids(db), set()
        for subject in {record.subject for record in records}:
            review = replay([*load_history(db, subject), *(one for one in records if one.subject == subject)])
            if review and review.trace in held:
                placed.add(subject)
        new = {record.id for record in records if record.subject in placed and not holds_record(db, record)}
        adopt_records(db, [record for record in earlier if record.id in new])
        append_records(db, [record for record in unsaved if record.id in new])
    if left := {record.id for record in records if record.subject not in placed}:
        return (
            f"warning: {path} holds {counted(len(left), 'edit')} of traces or reviews that the study lacks;"
            " import or merge those, or delete that file"
        )
    _remove(path)
    added = f"Added {counted(len(new), 'rescued edit')} from {path}"
    return f"{added}\nwarning: {stored['warning']}" if stored.get("warning") else added
