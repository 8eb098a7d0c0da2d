"""Finding the mode that someone wrote as a code, an FM-code, a name or an alias."""

import re
from collections.abc import Iterable
from dataclasses import replace

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import one_line

_FM_PREFIX = re.compile(r"^(?:fm|mast)[\W_]*(?=\d)")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_WORDS = re.compile(r"\d+(?:\.\d+)+|[^\W_]+")
# 01.03.2026, 2026-03-01, a count of days since 1900, 01. Jan and Mar-01.
_DATE = re.compile(
    r"\d{1,4}([./-])\d\d?\1\d{2,4}([T ].*)?|[3-5]\d{4}([.,]0+)?"
    r"|\d\d?[-./ ]+[^\W\d]{3,4}\.?([- ]\d+)?|(?!(?i:mast))[^\W\d]{3,4}-\d\d"
)


def _key(text: str) -> str:
    text = _FM_PREFIX.sub("", text.strip().casefold())
    return " ".join(_WORDS.findall(re.sub("['’]", "", _DECIMAL_COMMA.sub(".", text))))


class ModeIndex:
    """Every way to write some modes. A full code always wins; any other spelling must fit just one mode."""

    def __init__(self, modes: Iterable[Mode]) -> None:
        listed = list(modes)
        self._by_code = {mode.code: mode for mode in listed}
        # How a label names a retired mode whose code is in use again.
        self._versioned = {f"{mode.code}@{mode.taxonomy.partition('@')[2]}": mode for mode in listed}
        self._spellings: dict[str, dict[str, Mode]] = {}
        for code, mode in self._by_code.items():
            bare = code.partition(":")[2] or code
            for spelling in (bare, mode.name, f"{code} {mode.name}", *mode.aliases):
                self._spellings.setdefault(_key(spelling), {})[code] = mode
        codes: dict[str, dict[str, Mode]] = {}
        for code, mode in self._by_code.items():
            codes.setdefault(_key(code), {})[code] = mode
        self._spellings.update(codes)

    def fits(self, text: str) -> bool:
        return _key(text) in self._spellings

    def resolve(self, text: str) -> Mode:
        if text in self._by_code:
            return self._by_code[text]
        if text in self._versioned:
            return replace(self._versioned[text], code=text)
        matches = self._spellings.get(_key(text), {})
        if len(matches) == 1:
            return next(iter(matches.values()))
        shown = repr(one_line(text, 80))
        if matches:
            raise DataError(f"the mode {shown} could be {' or '.join(matches)}; write its code")
        raise DataError(f"unknown mode {shown}; {self._advice(text[:200])}")

    def _advice(self, text: str) -> str:
        from rapidfuzz import fuzz, process

        if _DATE.fullmatch(text.strip()):
            return "a spreadsheet seems to have made it a date; format the column as text, or write FM-1.3"
        if len(re.findall(r"\d\.\d", text)) > 1:
            return "give each mode a row of its own"
        best = process.extractOne(_key(text), list(self._spellings), scorer=fuzz.WRatio, score_cutoff=60)
        if best is None:
            return f"the modes are {one_line(', '.join(self._by_code), 400)}"
        mode = next(iter(self._spellings[best[0]].values()))
        return f"did you mean {mode.code} ({mode.name})?"


def resolve_mode(catalog: Catalog, text: str) -> Mode:
    """The mode meant, among the study's taxonomies. For many look-ups, keep a ModeIndex."""
    try:
        return ModeIndex(catalog.modes.values()).resolve(text)
    except DataError:
        # Labels keep their old codes, so those can still be asked for.
        for key in reversed(catalog.readings):
            for mode in catalog.by_key[key].modes:
                if mode.code == text:
                    return mode
        # A made mode is also known by any name that it has had.
        for old in (catalog.by_key[key] for key in reversed(catalog.readings)):
            if old.grown and (index := ModeIndex(old.modes)).fits(text):
                return catalog.modes.get((mode := index.resolve(text)).code, mode)
        raise


def current_code(catalog: Catalog, text: str) -> str:
    """The code that the mode meant has today. A retired mode keeps its last."""
    mode = resolve_mode(catalog, text)
    return catalog.read_as(mode.code, mode.taxonomy) or mode.code
