"""Writing a file that the user names: whole or not at all, and never over something else."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.paths import real_path

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("", "-journal", "-wal", "-shm")


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".annotator-{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(
    path: Path, content: bytes, parameter: str, example: str, kind: str, is_of_kind: Callable[[Path], bool]
) -> None:
    """`parameter` named the path, `example` is a name to suggest, and `kind` is such as "a web page"."""
    try:
        target, named = real_path(path), f"{arg(parameter)} {path}"
        if any(_is_database(Path(str(target).removesuffix(suffix))) for suffix in _SQLITE_COMPANIONS):
            raise UsageError(f"{named}: that is a study, or a part of one; name another file")
        if path.is_dir():
            raise UsageError(f"{named}: that is a folder; name a file, such as {path / example}")
        if path.is_file() and path.stat().st_size and not is_of_kind(path):
            raise UsageError(f"{named}: that file is not {kind}; name another")
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced.
            path.write_bytes(content)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            _replace(target, content)
    except OSError as error:
        raise DataError(f"{path}: cannot write {kind} there: {error.strerror}") from error
