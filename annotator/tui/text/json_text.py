"""JSON made readable. It works on tokens, so that long numbers and repeated keys stay as written."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from rich.style import Style

from annotator.model.escapes import ESCAPE, meaning
from annotator.tui.text.passage import Copies, Copy, Draft, Passage
from annotator.tui.text.syntax import MAX_TEXT
from annotator.tui.toolkit.theme import Theme

_MAX_DEPTH = 20
_LINE = 116
_SHORT_ITEM = 12
_WRITTEN_TWICE = 20_000
_START = re.compile(r"\s{0,40}[\[{]")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s\[\]{},:"]+')
_LINE_BREAK = re.compile(r"(?<!\\)(?:\\\\)*\\n")
_NEXT_RECORD = re.compile(r"(?<=[\]}])\r?\n(?=[\[{])")


@dataclass(slots=True, eq=False)
class Value:
    """A stretch of a passage that is one value. An object's `items` are its keys and values in turn."""

    within: Passage
    start: int
    end: int
    items: "list[Value]" = field(default_factory=list)
    #: What is written in its place, if it is shown elsewhere.
    stand_in: str = ""

    @property
    def opener(self) -> str:
        return self.within.text[self.start]

    @property
    def pairs(self) -> "list[tuple[Value, Value]]":
        return list(zip(self.items[::2], self.items[1::2], strict=True)) if self.opener == "{" else []

    @property
    def text(self) -> str:
        """What a string says; nothing for any other value."""
        return str(json.loads(self.within.text[self.start : self.end])) if self.opener == '"' else ""

    def unescaped(self) -> Passage:
        return replace(self.within, text=self.text, spans=(), copies=Copies(self._copies()))

    def _copies(self) -> Iterator[Copy]:
        draft, done = Draft(), self.start + 1
        for found in ESCAPE.finditer(self.within.text, done, self.end):
            draft.copy(self.within, done, found.start())
            draft.swap(self.within, *found.span(), meaning(found[0]))
            done = found.end()
        draft.copy(self.within, done, self.end - 1)
        yield from draft.like(self.within).copies or ()

    def room_left(self, room: int) -> int:
        """What is left of a line once the value is on it: less than nothing, if it does not fit."""
        if not self.items:
            size = len(self.stand_in) or self.end - self.start
            broken = (
                size <= room
                and not self.stand_in
                and _LINE_BREAK.search(self.within.text, self.start, self.end)
            )
            return -1 if broken else room - size
        for item in self.items:
            if (room := item.room_left(room - 2)) < 0:
                break
        return room


def parsed(passage: Passage) -> list[Value]:
    """The object or array that a text is, or one for each line of JSON Lines. Any other text has none."""
    if len(passage.text) > MAX_TEXT or not _START.match(passage.text):
        return []
    try:
        for record in _NEXT_RECORD.split(passage.text):
            json.loads(record, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return []
    inside = [Value(passage, 0, 0)]
    for token in _TOKEN.finditer(passage.text):
        start, end = token.span()
        if (opener := passage.text[start]) in "]}":
            inside.pop().end = end
            continue
        inside[-1].items.append(value := Value(passage, start, end))
        if opener in "[{":
            inside.append(value)
            if len(inside) > _MAX_DEPTH:
                return []
    return inside[0].items


def indented(values: list[Value], theme: Theme, margin: str = "\n") -> Passage:
    writer, whole = JsonWriter(theme), values[0].within
    for value in values:
        writer.add("" if value is values[0] else "\n")
        writer.value(value, margin)
    passage = writer.like(whole)
    if margin and len(whole.text) <= _WRITTEN_TWICE:
        passage.denser = partial(indented, values, theme, "")
    elif margin and whole.text.count("\n") <= len(values):
        passage.denser = lambda: whole
    return passage


class JsonWriter(Draft):
    """A `margin` is what starts a new line at a value's depth. With none, brackets never break a line."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme

    def value(self, value: Value, margin: str, *, is_key: bool = False) -> None:
        theme, opener = self._theme, value.opener
        style = theme.accent if is_key else theme.good if opener == '"' else theme.number
        if value.stand_in:
            self.add(value.stand_in, theme.dim)
        elif opener in "[{":
            self._container(value, margin)
        elif value.within.text.find("\\", value.start, value.end) < 0:
            self.copy(value.within, value.start, value.end, style)
        else:
            self._escaped(value, margin, style)

    def _escaped(self, value: Value, margin: str, style: Style) -> None:
        inner = value.unescaped()
        # The quotes stay, because JSON in a string where an object belongs is a failure of its own.
        quotes = "“”" if '"' in inner.text else '""'
        self.swap(value.within, value.start, value.start + 1, quotes[0], style)
        if len(nested := parsed(inner)) == 1:
            self.value(nested[0], margin)
        elif "\n" in inner.text and margin:
            self.add(margin)
            for line in re.finditer(r".*\n|.+", inner.text):
                self.add("  ")
                self.copy(inner, *line.span())
                self.add(margin[1:] if line[0].endswith("\n") else "")
        else:
            self.copy(inner, 0, len(inner.text), None if "\n" in inner.text else style)
        self.swap(value.within, value.end - 1, value.end, quotes[1], style)

    def _container(self, value: Value, margin: str) -> None:
        dim, keyed = self._theme.dim, value.opener == "{"
        if margin and (
            value.room_left(_LINE) >= 0
            or (not keyed and all(item.room_left(_SHORT_ITEM) >= 0 for item in value.items))
        ):
            margin = ""
        inner = margin and margin + "  "
        self.copy(value.within, value.start, value.start + 1, dim)
        for place, item in enumerate(value.items):
            is_key = keyed and place % 2 == 0
            self.add(": " if keyed and not is_key else "," + (inner or " ") if place else inner, dim)
            self.value(item, inner, is_key=is_key)
        self.add(margin if value.items else "")
        self.copy(value.within, value.end - 1, value.end, dim)
