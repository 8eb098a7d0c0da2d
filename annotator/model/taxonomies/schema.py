"""Checking a taxonomy file. Run as a module, this prints schemas/taxonomy.schema.json."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from annotator.model.errors import cause_of
from annotator.model.text import one_line, to_json

_CODE = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,59}$"
_NAME = r"^[a-z][a-z0-9_-]{0,39}$"
_GROWN_VERSION = r"[1-9][0-9]{0,8}-[0-9a-f]{6}"
_GROUP_KEY = "^[1-9]$"
_MODE_KEY = "^[0-9A-Za-z]$"
_WORDS = r"\S"
_RULES = {
    _CODE: "must be up to 60 letters, digits, dots, dashes or underscores, without spaces or a prefix",
    _NAME: "must be up to 40 lower-case letters, digits, dashes or underscores, starting with a letter",
    _GROUP_KEY: "must be one digit from 1 to 9",
    _MODE_KEY: "must be one digit or letter",
    _WORDS: "must not be blank",
}
_CAUSES = {
    "missing": "is missing",
    "extra_forbidden": "is not a known key here",
    "string_type": "must be text in quotes",
    "too_short": "must not be empty",
    "model_type": "must be a table",
}
_DOTTED = '; a code with a dot needs quotes, as in "1.2"'

_WholeNumber = BeforeValidator(
    lambda value: str(value) if type(value) is int else value, json_schema_input_type=str | int
)
_Code = Annotated[str, Field(pattern=_CODE)]
_Version = Annotated[_Code, _WholeNumber]
_Words = Annotated[str, Field(pattern=_WORDS)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class ModeTable(_Table):
    code: _Code
    name: _Words
    definition: _Words
    example: str = ""
    tag_at: str = ""
    """Which step gets the tag."""
    differs: dict[str, _Words] = {}
    """Questions that tell this mode from others, by their codes."""
    aliases: list[_Words] = []
    """Other spellings that label files may use."""
    fault: bool = True
    """False for a mode that records something other than a failure."""
    key: Annotated[str, Field(pattern=_MODE_KEY), _WholeNumber] | None = None
    """The key to press after the group's."""


class GroupTable(_Table):
    code: _Code
    name: _Words
    key: Annotated[str, Field(pattern=_GROUP_KEY), _WholeNumber] | None = None
    """The digit that opens the group."""
    modes: Annotated[list[ModeTable], Field(min_length=1)]


class TaxonomyFile(_Table):
    name: Annotated[str, Field(pattern=_NAME)]
    """The prefix of its codes."""
    version: _Version
    title: str = ""
    source: str = ""
    previous: _Version | None = None
    """The version that this one follows."""
    retired: list[_Code] = []
    """The codes of the previous version's modes that have no successor."""
    mapping: dict[_Code, _Code] = {}
    """New codes by the previous version's. Modes that get the same code are merged."""
    grown: bool = False
    """Written by annotator, for modes made in a study. Its mapping is from every earlier version."""
    same: dict[_Code, _Code] = {}
    """Written by annotator: the merged modes that only were other names for a mode."""
    groups: list[GroupTable]


def _place(data: Any, path: Sequence[str | int]) -> str:
    """A path such as ("groups", 0, "modes", 2, "name") as "group 1 (tools), mode 3 (stale), name"."""
    words: list[str] = []
    for part in path:
        if isinstance(part, int):
            data = data[part]
            code = data.get("code") if isinstance(data, dict) else None
            words[-1] = f"{words[-1].removesuffix('s')} {part + 1}" + (f" ({code})" if code else "")
        elif part != "[key]":
            data = data.get(part) if isinstance(data, dict) else None
            words.append(part)
    return one_line(", ".join(words))


def _shape_faults(data: dict[str, Any], invalid: ValidationError) -> Iterator[str]:
    for error in invalid.errors():
        cause = _CAUSES.get(error["type"], error["msg"].replace("Input should", "must"))
        if error["type"] == "string_pattern_mismatch":
            cause = f"{one_line(error['input'], 70)!r} {_RULES[error['ctx']['pattern']]}"
        elif error["type"] == "string_type" and isinstance(error["input"], dict):
            cause += _DOTTED
        elif error["type"] == "extra_forbidden" and error["loc"][-1] in TaxonomyFile.model_fields:
            cause += "; it belongs at the top of the file"
        elif error["loc"] == ("mapping", "retired"):
            cause = "belongs above [mapping]"
        yield f"{_place(data, error['loc'])}: {cause}"


def _repeats(field: str, values: Iterable[tuple[str, str | None]]) -> Iterator[str]:
    first: dict[str, str] = {}
    for place, value in values:
        if value is not None and first.setdefault(value, place) != place:
            yield f"{place}, {field}: clashes with {first[value]}"


def _spelling(code: str) -> str:
    # Label files may write a code in any case and with any punctuation.
    return re.sub("[_-]+", "-", code.casefold())


def _content_faults(file: TaxonomyFile, data: dict[str, Any], others: set[str]) -> Iterator[str]:
    groups = {_place(data, ("groups", at)): group for at, group in enumerate(file.groups)}
    modes: dict[str, ModeTable] = {}
    for place, group in groups.items():
        own = {f"{place}, mode {at} ({mode.code})": mode for at, mode in enumerate(group.modes, 1)}
        yield from _repeats("key", ((where, mode.key) for where, mode in own.items()))
        modes |= own
    yield from _repeats("key", ((place, group.key) for place, group in groups.items()))
    yield from _repeats("code", ((place, _spelling(group.code)) for place, group in groups.items()))
    yield from _repeats("code", ((place, _spelling(mode.code)) for place, mode in modes.items()))
    codes = {mode.code for mode in modes.values()}
    for place, mode in modes.items():
        if mode.code.casefold() == "none":
            yield f'{place}, code: "none" means clean in label files, so it cannot be a code'
        for other in mode.differs:
            bare = other.removeprefix(f"{file.name}:")
            if bare == mode.code:
                yield f"{place}, differs: names the mode itself"
            elif bare not in codes and other not in others:
                yield f"{place}, differs: there is no mode {one_line(other, 70)!r}"
    if file.previous == file.version:
        yield "previous: must differ from version"
    if not (file.groups or file.grown):
        yield "groups: must not be empty"
    if (file.grown or file.same) and not re.fullmatch(_GROWN_VERSION, file.version):
        yield f"{'grown' if file.grown else 'same'}: is only for a file that annotator wrote; remove it"
    if (file.mapping or file.retired) and not (file.previous or file.grown):
        yield "previous: is missing, and says which version the mapping starts from"
    for old, new in file.mapping.items():
        if new not in codes:
            yield f"mapping, {old}: this version has no mode {new!r}"
        if old in file.retired:
            yield f"mapping, {old}: is also retired"


def file_faults(text: str, known_codes: Iterable[str]) -> list[str]:
    """What is wrong with a file, each as "place: cause". `differs` may name any of `known_codes`."""
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return [f"not valid TOML: {one_line(cause_of(error))}"]
    try:
        file = TaxonomyFile.model_validate(data)
    except ValidationError as invalid:
        return list(_shape_faults(data, invalid))
    others = {code for code in known_codes if (code.rpartition(":")[0] or "mast") != file.name}
    return list(_content_faults(file, data, others))


def taxonomy_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **TaxonomyFile.model_json_schema()}
    return to_json(schema, indent=True)


if __name__ == "__main__":
    print(taxonomy_schema())
