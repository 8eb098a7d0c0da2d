"""The keys that tag a mode: one for its group, then one for the mode."""

import re
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_letters

from annotator.model.taxonomies.taxonomy import Group, Mode, Taxonomy

#: Letters are commands, so a group's key is a digit. Groups past the ninth take two keys, MORE and another.
GROUP_KEYS = tuple("123456789")
MORE = "0"
MODE_KEYS = (*GROUP_KEYS, "0", *ascii_letters)
_GROUP_SLOTS = (*GROUP_KEYS, *(f"{MORE} {key}" for key in MODE_KEYS))
_NUMBERED = re.compile(r"(?:.*:)?\d+\.(\d)")


def _share_out(
    codes: Sequence[str], wishes: Iterable[tuple[str, str | None]], keys: Sequence[str]
) -> dict[str, str]:
    """Grant wishes in order, then give each code that is left the first free key, while keys last."""
    given: dict[str, str] = {}
    for code, key in wishes:
        if key and key in keys and code not in given and key not in given.values():
            given[code] = key
    free = [key for key in keys if key not in given.values()]
    return given | dict(zip((code for code in codes if code not in given), free, strict=False))


def fixed_key(group: Group) -> str | None:
    """The key that a group must have. MAST's groups, whose codes have no prefix, have their codes."""
    return group.key or (group.code if group.code in GROUP_KEYS else None)


def mode_keys(group: Group) -> dict[str, Mode]:
    """A group's modes by their own key: the one chosen, else the 3 of a code like 1.3, else the next free."""
    wishes = [(mode.code, mode.key) for mode in group.modes]
    wishes += [(mode.code, match[1]) for mode in group.modes if (match := _NUMBERED.fullmatch(mode.code))]
    given = _share_out([mode.code for mode in group.modes], wishes, MODE_KEYS)
    return {given[mode.code]: mode for mode in group.modes if mode.code in given}


class FastKeys:
    """The keys of the taxonomies in force. `held` has the keys that groups had before, by their codes."""

    def __init__(self, active: Iterable[Taxonomy], held: Mapping[str, str]) -> None:
        taxonomies = sorted(active, key=lambda taxonomy: taxonomy.name != "mast")
        groups = {group.code: group for taxonomy in taxonomies for group in taxonomy.groups}
        wishes = [(code, fixed_key(group)) for code, group in groups.items()]
        wishes += [(code, held.get(code)) for code in groups]
        self.of_group = _share_out(list(groups), wishes, _GROUP_SLOTS)
        codes = {key: code for code, key in self.of_group.items()}
        self.groups = {key: groups[codes[key]] for key in _GROUP_SLOTS if key in codes}
        #: Every key to press for a mode, between spaces: "1 3".
        self.of_mode = {
            mode.code: f"{first} {key}"
            for first, group in self.groups.items()
            for key, mode in mode_keys(group).items()
        }
