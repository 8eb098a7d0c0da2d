"""The files under what is being imported: a folder or an archive. Nothing outside it can be named."""

import os
import shutil
import tarfile
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

from annotator.importers.files import limits
from annotator.importers.files.compression import check_expansion, zipfile
from annotator.model.errors import DataError
from annotator.model.text import storable

_CLUTTER = frozenset({"__MACOSX", "__pycache__", "node_modules", "Thumbs.db", "desktop.ini"})


class Tree(Protocol):
    """Names are relative to the root, with "/" between folders."""

    def names(self, folder: str = "", *, deep: bool = True) -> list[str]:
        """The files in a folder, less hidden ones."""

    def has(self, name: str) -> bool: ...

    def open(self, name: str) -> IO[bytes]: ...

    def size(self, name: str) -> int: ...

    def where(self, name: str) -> str:
        """The file's path as messages show it."""


def _is_clutter(part: str) -> bool:
    return part.startswith(".") or part in _CLUTTER


class Folder:
    """`study` is left out: it may be in mid-commit, and closing any handle on a file drops SQLite's locks."""

    def __init__(self, root: Path, study: Path | None = None) -> None:
        self._left_out = [Path(os.path.realpath(study) + end) for end in ("", "-journal")] if study else []
        self._root = root
        self._real_root = os.path.realpath(root)

    def _inside(self, name: str) -> bool:
        real = Path(os.path.realpath(self._root / name))
        return real.is_relative_to(self._real_root) and real not in self._left_out

    def names(self, folder: str = "", *, deep: bool = True) -> list[str]:
        found: list[str] = []
        if not self._inside(folder):
            return found
        for parent, folders, files in os.walk(self._root / folder):
            base = Path(parent).relative_to(self._root)
            # What cannot be entered is listed like a file, so that it is reported rather than missed.
            closed = [name for name in folders if not _can_enter(Path(parent, name))]
            found += [(base / name).as_posix() for name in files + closed if not _is_clutter(name)]
            folders[:] = [name for name in folders if deep and not _is_clutter(name)]
        left_out = {path.name for path in self._left_out}
        return [name for name in found if name.rpartition("/")[2] not in left_out or self._inside(name)]

    def has(self, name: str) -> bool:
        try:
            return self._inside(name) and (self._root / name).is_file()
        except (OSError, ValueError):
            return False

    def open(self, name: str) -> IO[bytes]:
        return (self._root / name).open("rb")

    def size(self, name: str) -> int:
        return (self._root / name).stat().st_size

    def where(self, name: str) -> str:
        return str(self._root / name)


def _can_enter(folder: Path) -> bool:
    return not folder.is_symlink() and os.access(folder, os.R_OK | os.X_OK)


class Piped(Folder):
    """A temporary folder that holds a copy of a pipe, which can only be read once."""

    def __init__(self, root: Path, label: str) -> None:
        super().__init__(root)
        self._label = label

    def where(self, name: str) -> str:
        return self._label


def repack_tar(stream: IO[bytes], size: int, target: IO[bytes]) -> None:
    """Copy a tar's plain files into a zip, since a compressed tar cannot be read out of order."""
    expanded = 0
    with tarfile.open(fileobj=stream, mode="r|*") as tar, zipfile.ZipFile(target, "w") as packed:
        for count, entry in enumerate(tar, 1):
            expanded += tarfile.BLOCKSIZE + max(entry.size, 0)
            check_expansion(expanded, size)
            _check_members(count)
            if entry.isfile() and (content := tar.extractfile(entry)):
                with packed.open(storable(entry.name), "w", force_zip64=True) as copy:
                    shutil.copyfileobj(content, copy)


def _check_members(count: int) -> None:
    if count > limits.MAX_ARCHIVE_MEMBERS:
        raise DataError(
            f"it holds more than the limit of {limits.MAX_ARCHIVE_MEMBERS:,} files; unpack it first"
        )


class Archive:
    """A zip file, read in place. The caller closes `stream`."""

    def __init__(self, stream: IO[bytes], size: int, where: str) -> None:
        self._zip = zipfile.ZipFile(stream)
        self._where = where
        _check_members(len(self._zip.infolist()))
        check_expansion(sum(entry.file_size for entry in self._zip.infolist()), size)

    @cached_property
    def _entries(self) -> dict[str, zipfile.ZipInfo]:
        return {
            PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")).as_posix(): entry
            for entry in self._zip.infolist()
            if not entry.is_dir()
        }

    def names(self, folder: str = "", *, deep: bool = True, hidden: bool = False) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        inside = (name[len(prefix) :] for name in self._entries if name.startswith(prefix))
        return [
            prefix + name
            for name in inside
            if (deep or "/" not in name) and (hidden or not any(map(_is_clutter, name.split("/"))))
        ]

    def has(self, name: str) -> bool:
        return name in self._entries

    def open(self, name: str) -> IO[bytes]:
        try:
            return self._zip.open(self._entries[name])
        except RuntimeError as error:
            raise DataError("it is encrypted, or compressed in an unusual way; unpack it first") from error

    def size(self, name: str) -> int:
        return self._entries[name].file_size

    def where(self, name: str) -> str:
        return f"{self._where}/{name}"
