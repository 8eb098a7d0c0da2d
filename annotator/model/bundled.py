"""Where the bundled data folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

SCHEMAS = _ROOT / "schemas"
TAXONOMIES = SCHEMAS / "taxonomies"
EXPORTS = _ROOT / "exports"
DEMO = _PACKAGE / "demo"
