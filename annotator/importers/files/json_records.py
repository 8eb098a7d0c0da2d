"""JSON records from streamed text: one document, several in a row, JSON Lines, or the items of an array."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from annotator.importers.files import limits
from annotator.importers.items import Broken, Notice
from annotator.model.errors import DataError

# Raw tabs and line breaks inside strings have only one reading, so they are let through.
_DECODER = json.JSONDecoder(strict=False)
_VISIBLE = re.compile(r"\S")
_SECOND_LINE = re.compile(r"\n\s*\S[^\n]*\n")
_LAYOUT_CHARACTERS = 16_000_000
# An error this near the end of the text so far may only be a literal or an escape that was cut in two.
_LONGEST_TOKEN = 16


@dataclass(slots=True)
class JsonRecord:
    """A JSON value, the line where it starts (from 1), and its place among the file's records (from 0)."""

    value: Any
    line: int
    index: int


def split_lines(pieces: Iterable[str]) -> Iterator[str]:
    """As `text.split("\\n")`: the last line is empty if the text ends with a line break."""
    pending: list[str] = []
    for piece in pieces:
        *whole, rest = piece.split("\n")
        if whole:
            whole[0] = "".join([*pending, whole[0]])
            pending.clear()
            yield from whole
        pending.append(rest)
        if sum(map(len, pending)) > limits.MAX_RECORD_CHARACTERS:
            raise DataError(limits.RECORD_TOO_LONG)
    yield "".join(pending)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting').lower()})"
    return "JSON nested too deeply" if isinstance(error, RecursionError) else "a number is too long"


def _parses(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line), dict | list)
    except (ValueError, RecursionError):
        return False


def _is_json_lines(head: str) -> bool:
    first, *others = [line for line in head.split("\n", 50)[:50] if line.strip()] or [""]
    if not others:
        return False
    # The first line may be the broken one.
    opens_document = first.strip() == "{" or first.lstrip().startswith("[")
    return _parses(first) or (not opens_document and others[0].startswith("{") and _parses(others[0]))


def _line_records(pieces: Iterable[str], decoder: json.JSONDecoder) -> Iterator[JsonRecord | Broken | Notice]:
    indexes = count()
    broken: Broken | None = None
    for number, line in enumerate(split_lines(pieces), 1):
        if broken:
            yield broken
            broken = None
        if not line or line.isspace():
            continue
        index = next(indexes)
        try:
            # Files that were joined end to end keep their byte order marks.
            yield JsonRecord(decoder.decode(line.removeprefix("\ufeff")), number, index)
        except (ValueError, RecursionError) as error:
            broken = Broken(_cause(error), number)
    if broken:
        yield Notice("the last line is cut off, so it was left out", broken.line)


class _Window:
    """The part of a text that is being parsed."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self.text = ""
        self.at = 0
        self.line = 1
        self.indent: str | None = ""

    def _extend(self) -> bool:
        """Double the unread text, so that retrying a long record stays linear. False at the end."""
        unread = len(self.text) - self.at
        if unread > limits.MAX_RECORD_CHARACTERS:
            raise DataError(f"line {self.line}: {limits.RECORD_TOO_LONG}")
        more, size = [], 0
        for piece in self._pieces:
            more.append(piece)
            size += len(piece)
            if size >= min(unread, limits.MAX_RECORD_CHARACTERS - unread):
                break
        if more:
            self.text, self.at = "".join([self.text[self.at :], *more]), 0
        return bool(more)

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def peek(self) -> str:
        """Move to the next visible character and return it, or "" at the end."""
        while not (match := _VISIBLE.search(self.text, self.at)):
            if not self._extend():
                return ""
        _, newline, indent = self.text[self.at : match.start()].rpartition("\n")
        self.indent = indent if newline else None
        self.advance(match.start())
        return match.group()

    def value(self, decoder: json.JSONDecoder) -> Any:
        while True:
            try:
                value, end = decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or len(self.text) - error.pos < _LONGEST_TOKEN
                if not (cut and self._extend()):
                    raise
            else:
                if len(self.text) - end >= _LONGEST_TOKEN or not self._extend():
                    self.advance(end)
                    return value

    def skip_record(self) -> bool:
        """Move to the next line that opens an object at this record's indentation, if there is one."""
        if self.indent is None:
            return False
        while (found := self.text.find(f"\n{self.indent}{{", self.at)) < 0:
            if not self._extend():
                return False
        self.advance(found)
        return True


def _document_records(pieces: Iterator[str], decoder: json.JSONDecoder) -> Iterator[JsonRecord | Broken]:
    window = _Window(pieces)
    indexes = count()
    in_array = False
    while character := window.peek():
        if character in (",]" if in_array else "[\ufeff"):
            in_array = character in ",["
            window.advance(window.at + 1)
            continue
        line, index = window.line, next(indexes)
        try:
            yield JsonRecord(window.value(decoder), line, index)
        except (ValueError, RecursionError) as error:
            line += window.text.count("\n", window.at, getattr(error, "pos", window.at))
            if not (in_array and window.skip_record()):
                yield Broken(f"{_cause(error)}; reading stopped there", line)
                return
            yield Broken(_cause(error), line)
    if in_array:
        yield Broken("the file ends before its JSON array does", window.line)


def json_records(
    pieces: Iterator[str], decoder: json.JSONDecoder = _DECODER
) -> Iterator[JsonRecord | Broken | Notice]:
    """The records of a text and its faults, in order, holding little more than one record in memory."""
    head = ""
    for piece in pieces:
        head += piece
        if len(head) > _LAYOUT_CHARACTERS or _SECOND_LINE.search(head.lstrip()):
            break
    # An object too long to see the end of is far more often a first line than a minified document.
    long_line = len(head) > _LAYOUT_CHARACTERS and head.startswith("{") and head.find("\n", 0, 4096) < 0
    read = _line_records if long_line or _is_json_lines(head) else _document_records
    return read(chain([head], pieces), decoder)
