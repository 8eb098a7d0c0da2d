"""Where a path that the user names really leads."""

import os
from pathlib import Path

from annotator.model.errors import DataError


def real_path(path: Path) -> Path:
    """At a loop of links, `Path.resolve` raises RuntimeError or says nothing, by the version of Python."""
    real = Path(os.path.realpath(path))
    if any(map(os.path.islink, (real, *real.parents))):
        raise DataError(f"{path}: its symbolic links go round in a loop")
    return real
