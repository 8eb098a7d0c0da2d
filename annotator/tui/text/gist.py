"""What the outline says of a step: what sets it apart from the same agent's steps shortly before."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

from annotator.model.escapes import decoded
from annotator.model.memo import remembered
from annotator.model.text import one_line
from annotator.model.traces.trace import Part, Step
from annotator.tui.text.syntax import MAX_TEXT
from annotator.workflows.labelling.reading import heads_of

_LOOKBACK, _PEERS = 60, 12
_OPENING, _SHOWN = 500, 100
_LEAST_BOILERPLATE, _LONG_BOILERPLATE, _STUB = 12, 24, 11
_FORMULA = 4
_LEAST_REPEAT = 40
_SHORT_VALUE = 24
_MAX_FIELDS, _MAX_DEPTH, _MAX_DECODED = 24, 8, 20_000
_MARKERS = re.compile(
    r"```\w*|\*\*(?=[A-Z])|\*\*(?![\w/])|^##+ |\A# (?=[A-Z])|([-=*#.~_])\1{3,}|^---$", re.MULTILINE
)
# JSON, perhaps under a short title.
_RECORD = re.compile(r"\s*(?:(\[?\w[^\n{]{0,40})\n\s*(?=\{)|(?=[\[{]))")
_PATH = re.compile(r"[\w.~-]*(?:/[\w.@-]+)+/([\w.@-]+)")
_NEGATION = re.compile(r"(?:no|not|never|cannot|unable|without|\w+n['’]t)", re.IGNORECASE)


class _Number(str):
    """As it was written."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
# The values in some JSON, by the keys and places that lead to each.
_Fields = dict[tuple[str | int, ...], str | bool]


class _Sketch(NamedTuple):
    """The part that stands for a step. `title` is a tool's name, or what is written above some JSON."""

    sign: str
    title: str = ""
    words: Sequence[str] = ()
    fields: _Fields | None = None


class Gists:
    """One for each trace on show. It must cost little to make, and little for each step that is asked for."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps, self._heads = steps, heads_of(steps)
        self._sketch = cache(lambda number: _sketch(steps[number]))

    @remembered
    def __getitem__(self, number: int) -> tuple[str, str]:
        """A sign for the kind of thing that a step holds, and words."""
        step, own = self._steps[number], self._sketch(number)
        before = range(number - 1, max(number - _LOOKBACK, 0) - 1, -1)
        peers = list(islice((n for n in before if self._heads[n][:2] == (step.agent, step.kind)), _PEERS))
        if sum(len(part.text) + len(part.name or "") for part in step.parts) >= _LEAST_REPEAT:
            said = _said(step)
            if (twin := next((n for n in peers if _said(self._steps[n]) == said), None)) is not None:
                return own.sign, one_line(f"same as {twin}: {_telling(own, [])[1]}", _SHOWN)
        alike = [other for other in map(self._sketch, peers) if other[:2] == own[:2]]
        sign, words = _telling(own, alike)
        # All that a short formula tells, such as who speaks next, is whom it names.
        if 1 < len(own.words) <= _FORMULA and any(other.words[:-1] == own.words[:-1] for other in alike):
            named = any(head.agent == own.words[-1] for head in self._heads[before.stop + 1 : number + 2])
            words = "…" + own.words[-1] if named and not own.title else words
        calls = sum(part.type == "tool_call" for part in step.parts)
        return sign, one_line(f"{calls} calls: {words}" if calls > 1 else words, _SHOWN)


def _said(step: Step) -> list[tuple[str | None, str]]:
    return [(part.name, part.text) for part in step.parts]


def _sketch(step: Step) -> _Sketch:
    for part in sorted(step.parts, key=lambda part: (part.type != "tool_call", part.type == "reasoning")):
        if part.type == "attachment":
            return _Sketch(" ▣ ", words=_words(part.name or part.text))
        title, fields = _record(part)
        words = () if fields else _words(part.text)
        if part.type == "tool_call":
            return _Sketch(" ▸ ", one_line(part.name or "tool", 60), () if fields == {} else words, fields)
        if part.type == "tool_result":
            return _Sketch(" ◂ ", title, words or ["(empty)"], fields)
        if words or fields:
            return _Sketch(" ", title, words, fields)
    return _Sketch("")


def _words(text: str) -> list[str]:
    opening = (decoded(text) if len(text) <= _MAX_DECODED else text)[: _OPENING * 2].lstrip()[:_OPENING]
    if "/" in opening:
        opening = " ".join(
            "…/" + path[1] if (path := _PATH.fullmatch(word)) else word for word in opening.split(" ")
        )
    return _MARKERS.sub("", opening).split() or opening.split()


def _record(part: Part) -> tuple[str, _Fields | None]:
    if len(part.text) > MAX_TEXT or not (found := _RECORD.match(part.text)):
        return "", None
    try:
        value, end = _DECODER.raw_decode(part.text, found.end())
    except (ValueError, RecursionError):
        return "", None
    # "[1] See above" only begins like JSON.
    if isinstance(value, list) and part.text[end : end + 40].strip():
        return "", None
    fields = dict(islice(_fields(value, ()), _MAX_FIELDS))
    return " ".join(_words(found[1] or "")) if fields else "", fields


def _fields(value: Any, path: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], str | bool]]:
    if isinstance(value, dict | list) and len(path) < _MAX_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(item, (*path, key))
    elif isinstance(value, str | bool) and value != "":
        yield path, value


def _telling(own: _Sketch, alike: list[_Sketch]) -> tuple[str, str]:
    """`alike` are the earlier sketches with the same sign and title, the nearest first."""
    if not own.fields:
        return own.sign, f"{own.title} {_unshared(own.words, [other.words for other in alike])}"
    fields, first = own.fields, next(iter(own.fields))
    earlier = [other.fields for other in alike if other.fields and first in other.fields]
    changed = [path for path in fields if earlier and earlier[0].get(path) != fields[path]]
    if own.sign == " " and changed:
        # A record that an agent keeps: flags that flipped, then short values, then the newest words.
        changed.sort(key=lambda path: _staleness(fields[path], earlier[0].get(path)))
        return " Δ ", _listed(changed, fields, earlier)
    # Texts have no names beside them, so they keep their order.
    paths = sorted(fields, key=lambda path: type(fields[path]) is not str)
    return own.sign, f"{own.title} {_listed(paths, fields, earlier)}"


def _staleness(value: str | bool, previous: str | bool | None) -> float:
    if isinstance(value, bool) or len(value) <= _SHORT_VALUE:
        return -2 if isinstance(value, bool) else -1
    words = set(value[:_OPENING].split())
    return len(words.intersection(str(previous)[:_OPENING].split())) / (len(words) or 1)


def _listed(paths: list[tuple[str | int, ...]], fields: _Fields, earlier: list[_Fields]) -> str:
    """Values for as long as they could be seen. Only those that mean nothing alone are named."""
    shown: list[str] = []
    for path in takewhile(lambda _: sum(map(len, shown)) < _SHOWN, paths):
        if type(value := fields[path]) is str:
            others = [_words(str(other[path])) for other in earlier[:4] if path in other]
            shown.append(_unshared(_words(value), others))
        elif isinstance(value, bool):
            shown.append("not " * (not value) + _name(path, fields))
        else:
            shown.append(f"{_name(path, fields)}={value}".removeprefix("="))
    return ", ".join(shown)


def _name(path: tuple[str | int, ...], fields: _Fields) -> str:
    """A value's own key, unless that is in several objects that have a key themselves."""
    if len(path) > 1 and isinstance(path[-2], str) and sum(other[-1] == path[-1] for other in fields) > 1:
        return path[-2]
    return path[-1] if isinstance(path[-1], str) else ""


def _unshared(words: Sequence[str], earlier: Sequence[Sequence[str]]) -> str:
    """Words without an opening that two earlier texts have too. Of a long one, the start stays."""
    shared = sorted(
        next((n for n, (a, b) in enumerate(zip(words, other, strict=False)) if a != b), 0)
        for other in earlier
    )
    cut = shared[-2] if len(shared) > 1 else 0
    # What is left must not say the opposite of its sentence.
    for place in reversed(range(cut)):
        if words[place].endswith((".", ":", "!", "?")):
            break
        if _NEGATION.fullmatch(words[place]):
            cut = place
    opening = " ".join(words[:cut])
    if len(opening) >= _LONG_BOILERPLATE:
        return f"{opening[: _STUB + 1].rpartition(' ')[0]}…{' '.join(words[cut:])}"
    if len(opening) >= _LEAST_BOILERPLATE and opening.endswith((":", "&&", "]")):
        return "…" + " ".join(words[cut:])
    return " ".join(words)
