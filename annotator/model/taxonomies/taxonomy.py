"""Taxonomies: versioned TOML files of groups and modes."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from annotator.model.bundled import TAXONOMIES

DEFAULT_TAXONOMIES = ("mast", "silent")


@dataclass(frozen=True, slots=True)
class Mode:
    """`code` carries its taxonomy's prefix. `differs` tells it from other modes, by their codes.

    `fault` is false for a mode that records something other than a failure.
    """

    code: str
    name: str
    definition: str
    group: str
    taxonomy: str
    example: str = ""
    tag_at: str = ""
    differs: dict[str, str] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    fault: bool = True
    #: The fast key that the file asks for, here and in a group.
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Group:
    code: str
    name: str
    modes: tuple[Mode, ...]
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Taxonomy:
    name: str
    version: str
    title: str
    source: str
    groups: tuple[Group, ...]
    text: str = field(compare=False)
    #: The version that this one follows, and the codes it gives that version's modes. None retires one.
    previous: str = ""
    mapping: dict[str, str | None] = field(default_factory=dict)
    #: Made in a study (see `grown`). Its mapping is then from every earlier version, and not from one.
    grown: bool = False
    #: In one that has grown, a code that each merged synonym means the same as.
    same: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def modes(self) -> list[Mode]:
        return [mode for group in self.groups for mode in group.modes]

    @property
    def names(self) -> dict[str, str]:
        return {mode.code: mode.name for mode in self.modes}


def _key(table: dict[str, Any]) -> str | None:
    return str(table["key"]) if "key" in table else None


@cache
def parse_taxonomy(text: str) -> Taxonomy:
    """Read a taxonomy whose text is known to be sound: bundled, or checked when it was added."""
    data = tomllib.loads(text)
    name, version = data["name"], str(data["version"])
    prefix = "" if name == "mast" else f"{name}:"
    own = {mode["code"] for group in data["groups"] for mode in group["modes"]}
    groups = tuple(
        Group(
            code=prefix + group["code"],
            name=group["name"],
            key=_key(group),
            modes=tuple(
                Mode(
                    code=prefix + mode["code"],
                    name=mode["name"],
                    definition=mode["definition"],
                    group=prefix + group["code"],
                    taxonomy=f"{name}@{version}",
                    example=mode.get("example", ""),
                    tag_at=mode.get("tag_at", ""),
                    differs={
                        prefix + code if code in own else code: question
                        for code, question in mode.get("differs", {}).items()
                    },
                    key=_key(mode),
                    aliases=tuple(mode.get("aliases", ())),
                    fault=mode.get("fault", True),
                )
                for mode in group["modes"]
            ),
        )
        for group in data["groups"]
    )
    mapping: dict[str, str | None] = {
        prefix + old: prefix + new for old, new in data.get("mapping", {}).items()
    }
    mapping |= {prefix + old: None for old in data.get("retired", ())}
    title, source, previous = data.get("title", name), data.get("source", ""), str(data.get("previous", ""))
    same = {prefix + old: prefix + new for old, new in data.get("same", {}).items()}
    return Taxonomy(
        name, version, title, source, groups, text, previous, mapping, data.get("grown", False), same
    )


def bundled_names() -> list[str]:
    return sorted(path.stem for path in TAXONOMIES.glob("*.toml"))


def bundled_taxonomy(name: str) -> Taxonomy:
    return parse_taxonomy((TAXONOMIES / f"{name}.toml").read_text(encoding="utf-8"))
