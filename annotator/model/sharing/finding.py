"""Finding keys and addresses behind escapes, and in whatever holds text."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any, NamedTuple

from annotator.model.sharing.rules import Stretch, candidates

#: Between texts that are searched as one. No rule matches across it, and no stored text has a surrogate.
APART = "\n[\ud800]\n"
#: The escapes of JSON at any depth, of Markdown and of URLs, and a terminal's colours.
_ESCAPE = re.compile(
    r"""(\\(?<!\\\\)\\*+(?:u001[bB]\[[\d;]{0,20}m|u[\da-fA-F]{4}|[nrtbf"'/_])"""
    r"|\x1b\[[\d;]{0,20}m|%(?:2[02C]|3[AD]|40|0A))"
)


class Found(NamedTuple):
    """`value` has no escapes, so it is the same however it was written."""

    start: int
    end: int
    kind: str
    value: str


def _character(escape: str) -> str:
    if escape[-1] == "m":
        return " "
    if escape[0] == "%" or escape[-5:-4] == "u":
        return chr(int(escape.lstrip("\\u%"), 16))
    return "\n" if escape[-1].isalpha() else escape[-1]


def find(text: str, also: Callable[[str], Iterable[Stretch]] = lambda _: ()) -> list[Found]:
    """In order, without overlaps, and never with half an escape. `also` is one more rule."""
    written = _ESCAPE.split(text)
    pieces = written.copy()
    pieces[1::2] = map(_character, written[1::2])
    plain = "".join(pieces)
    merged: list[Stretch] = []
    for each in sorted(chain(candidates(plain), also(plain)), key=attrgetter("start")):
        if not merged or each.start >= merged[-1].end:
            merged.append(each)
        elif each.kind != "email":  # A URL's password and host only look like one.
            merged[-1] = merged[-1]._replace(end=max(each.end, merged[-1].end))
    if not merged:
        return []
    ends, written_ends = (list(accumulate(map(len, each))) for each in (pieces, written))

    def place(offset: int) -> int:
        piece = bisect_left(ends, offset)
        return written_ends[piece] - (ends[piece] - offset)

    return [
        Found(place(start), place(end), kind, "".join(plain[start:end].split()))
        for start, end, kind in merged
    ]


def texts_in(value: Any) -> Iterator[str]:
    """Of JSON or a dataclass, with its keys."""
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, (list, tuple)):
            waiting += reversed(item)
        elif isinstance(item, dict):
            waiting += [*item, *reversed(item.values())]
        elif item and is_dataclass(item):
            waiting += [getattr(item, each.name) for each in reversed(fields(item))]
