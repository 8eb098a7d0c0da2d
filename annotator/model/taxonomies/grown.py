"""The taxonomy that grows inside a study, a mode at a time.

Each mode is a setting, so those made in separate copies merge like any history. Whenever they change, their
state is stored as a version, since every review names the versions that it was made under. A code lasts for
ever, so versions need no chain: each is read straight through the latest one's mapping.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from annotator.model.errors import DataError
from annotator.model.identity import stable_id
from annotator.model.taxonomies.keys import MODE_KEYS
from annotator.model.taxonomies.taxonomy import Taxonomy

NAME = "ours"
LONGEST_NAME = 60
_LONGEST_CODE = 40


@dataclass(frozen=True, slots=True)
class MadeMode:
    """`into` is the code, without its prefix, of the mode that it was merged into. `same` says that the two
    meant the same, so that whoever looked for one has looked for the other.
    """

    name: str
    definition: str
    into: str | None = None
    retired: bool = False
    same: bool = False


def checked_name(text: str) -> str:
    name = " ".join(text.split())
    if not any(map(str.isalpha, name)) or name.casefold() == "none":
        raise DataError(f"{name[:LONGEST_NAME]!r} cannot be a mode's name; use a few words")
    if len(name) > LONGEST_NAME:
        raise DataError(f"a mode's name has at most {LONGEST_NAME} characters; the definition takes the rest")
    return name


def code_for(name: str) -> str:
    """The same in every copy of a study. Where it cannot spell the whole name, a hash tells names apart."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())
    whole = "-".join(words)
    if whole.isascii() and len(whole) <= _LONGEST_CODE:
        return whole
    plain = unicodedata.normalize("NFKD", whole).encode("ascii", "ignore").decode()
    return "-".join([*re.findall("[a-z0-9]+", plain[:_LONGEST_CODE]), stable_id(whole)[:6]])


def _heir(code: str, modes: Mapping[str, MadeMode]) -> str | None:
    """The mode that a code is read as. Modes that were somehow merged in a circle stay as they are."""
    at = code
    for _ in modes:
        if (into := modes[at].into) is None or into not in modes:
            return None if modes[at].retired else at
        at = into
    return code


def next_version(name: str, modes: Mapping[str, MadeMode], latest: Taxonomy | None) -> str | None:
    """The text for these modes, which are in the order of their making. None if `latest` says just that."""
    import tomli_w

    heirs = {code: _heir(code, modes) for code in modes}
    synonyms = {code: mode if mode.same else MadeMode(mode.name, "") for code, mode in modes.items()}
    # A mode that has gone leaves its key unused, so that no other takes over a habit.
    keys = {code: {"key": key} for code, key in zip(modes, MODE_KEYS, strict=False)}
    live = [
        {"code": code, "name": mode.name, "definition": mode.definition, **keys.get(code, {})}
        for code, mode in modes.items()
        if heirs[code] == code
    ]
    content: dict[str, Any] = {
        "title": "Modes made in this study",
        "grown": True,
        "retired": [code for code, heir in heirs.items() if heir is None],
        "mapping": {code: heir for code, heir in heirs.items() if heir not in (None, code)},
        "same": {code: last for code in modes if (last := _heir(code, synonyms)) not in (None, code)},
        "groups": [{"code": "modes", "name": "Our modes", "modes": live}] if live else [],
    }
    digest = stable_id(content)[:6]
    number, _, held = latest.version.partition("-") if latest and latest.grown else ("0", "", "")
    if held == digest:
        return None
    return tomli_w.dumps({"name": name, "version": f"{int(number) + 1}-{digest}", **content})
