"""Writing a data set's folder whole or not at all."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annotator.model.errors import DataError, UsageError
from annotator.model.traces.tasks import SPLITS

CARD = "README.md"
#: A card's last line, by which an earlier export is known.
SIGNATURE = "<!-- Written by `annotator export`. Exporting here again replaces this folder. -->"
_DUMP = "dump.jsonl"
_OUR_FILES = re.compile(
    "|".join(
        [
            *map(re.escape, (CARD, _DUMP, "MAD_full_dataset.json")),
            rf"(?:{'|'.join(SPLITS)})\.(?:jsonl|parquet)",
            r"[A-Za-z0-9-]+-[0-9a-f]{24}\.json",  # Who&When's files end with their trace's id.
        ]
    )
)


def digest_of(folder: Path) -> str:
    """The SHA-256 of the lines that `sha256sum` prints for a folder's files, in order of name."""
    lines = []
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n")
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _is_our_card(path: Path) -> bool:
    return path.is_file() and SIGNATURE.encode() in path.read_bytes()


def _require_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise DataError(f"{out}: this is a file; --out names a folder")
    entries = sorted(out.iterdir())
    ours = _is_our_card(out / CARD)
    for entry in entries:
        if not (ours and _OUR_FILES.fullmatch(entry.name) and entry.is_file()):
            raise DataError(
                f"{out}: it holds {entry.name}, which no export wrote, so it was left untouched;"
                " name a new or empty folder"
            )
    if out.samefile(Path.cwd()):
        raise UsageError(
            f"{out}: an export replaces its folder, so it cannot be the current one; try --out data"
        )


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `out` if the block succeeds, and otherwise disappears."""
    _require_replaceable(out)
    target = Path(os.path.realpath(out))
    # On the same file system, so that the last step is a rename.
    nearest = next(parent for parent in target.parents if parent.exists())
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".annotator-export-", dir=nearest))
    except OSError as error:
        raise DataError(f"{out}: cannot write in {nearest}: {error.strerror}") from error
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        for path in new.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        # Someone may have put a file there while the rows were written.
        _require_replaceable(out)
        if (out / _DUMP).exists() and not (new / _DUMP).exists():
            raise DataError(f"{out}: it holds a dump, which only another dump may replace; name a new folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            shutil.copymode(target, new)
            target.rename(old)
        new.rename(target)
    except OSError as error:
        raise DataError(f"{out}: nothing was exported: {error.strerror or error}") from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)
