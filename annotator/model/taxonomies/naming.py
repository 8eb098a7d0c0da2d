"""What a mode is called where people read it. MAST's codes are well known; any other only repeats a name."""

import re
from collections.abc import Mapping

_PREFIXED = re.compile(r"\b[a-z][\w-]*:[\w.-]*\w", re.ASCII)


class ModeTitle(str):
    """`with_code` is for a table that a program may read."""

    with_code: str


def mode_title(code: str, names: Mapping[str, str]) -> ModeTitle:
    """`names` are by code. A name that two of them share says whose it is."""
    name, (prefix, colon, _) = names.get(code, ""), code.partition(":")
    if not (name and colon):
        title = ModeTitle(f"{code} {name}".strip())
    else:
        title = ModeTitle(name if list(names.values()).count(name) == 1 else f"{name} ({prefix})")
    words = name.lower().split()
    spelt = "-".join(words), "-".join(word for word in words if word not in ("a", "an", "the"))
    title.with_code = code if code.endswith(spelt) else f"{code} {name}"
    return title


def with_names(text: str, names: Mapping[str, str]) -> str:
    """A sentence of ours, with a name in place of each code that has a prefix."""
    return _PREFIXED.sub(lambda code: mode_title(code[0], names), text)
