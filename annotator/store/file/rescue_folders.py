"""Where edits wait that could not be written to their study."""

import os
import zlib
from contextlib import suppress
from pathlib import Path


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
