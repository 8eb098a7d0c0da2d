"""Writing an export's folder, whole or not at all, and the files in it."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.paths import real_path
from annotator.model.text import to_json
from annotator.model.traces.tasks import SPLITS

CARD = "README.md"
#: A card's last line, by which an earlier export is known.
SIGNATURE = "<!-- Written by `annotator export`. Exporting here again replaces this folder. -->"
_SCRATCH = ".annotator-export-"
DUMP_FILE, MAST_DATA_FILE = "dump.jsonl", "MAD_full_dataset.json"
_OUR_FILES = re.compile(
    "|".join(
        [
            *map(re.escape, (CARD, DUMP_FILE, MAST_DATA_FILE)),
            rf"(?:{'|'.join(SPLITS)})\.(?:jsonl|parquet)",
            r"[A-Za-z0-9-]+-[0-9a-f]{24}\.json",  # Who&When's files end with their trace's id.
        ]
    )
)


def create(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n")


def json_line(value: object) -> str:
    """JSON without the raw separators at which some readers of lines break."""
    return to_json(value).replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def card_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> str:
    cells = ([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))


def write_card(folder: Path, blocks: Iterable[str]) -> None:
    with create(folder / CARD) as card:
        card.write("\n\n".join(filter(None, [*blocks, SIGNATURE])) + "\n")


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
        raise DataError(f"{out}: this is a file; {arg('out')} names a folder")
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
            f"{out}: an export replaces its folder, so it cannot be the current one; try {arg('out')} data"
        )


def _lock(scratch: Path, held: ExitStack, *, wait: bool) -> bool:
    """A lock goes with its process, however that ends. Where there are no locks, nobody gets one."""
    with suppress(ImportError, OSError):
        import fcntl

        held.callback(os.close, handle := os.open(scratch, os.O_RDONLY | os.O_DIRECTORY))
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        return True
    return False


def _remove_leftovers(parent: Path) -> None:
    """What killed exports left. One with neither folder is starting, and one with both has the only copy."""
    for scratch in parent.glob(f"{_SCRATCH}*"):
        with ExitStack() as held:
            if _lock(scratch, held, wait=False) and (scratch / "new").exists() != (scratch / "old").exists():
                shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `out` if the block succeeds, and otherwise disappears."""
    _require_replaceable(out)
    target = real_path(out)
    # On the same file system, so that the last step is a rename.
    nearest = next(parent for parent in target.parents if parent.exists())
    try:
        _remove_leftovers(nearest)
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=nearest))
    except OSError as error:
        raise DataError(f"{out}: cannot write in {nearest}: {error.strerror}") from error
    new, old, held = scratch / "new", scratch / "old", ExitStack()
    try:
        _lock(scratch, held, wait=True)
        new.mkdir()
        yield new
        for path in new.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        # Someone may have put a file there while the rows were written.
        _require_replaceable(out)
        if (out / DUMP_FILE).exists() and not (new / DUMP_FILE).exists():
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
        held.close()
