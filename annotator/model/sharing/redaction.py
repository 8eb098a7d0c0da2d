"""Replacing keys and addresses with stand-ins such as [EMAIL-1], whose numbers say nothing of the values."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from annotator.model.reviews.review import Mark, Quote, Review
from annotator.model.secrets import SHORTEST_SECRET, with_texts
from annotator.model.sharing.finding import APART, Found, find, texts_in
from annotator.model.sharing.rules import Stretch
from annotator.model.traces.trace import Trace

_Value = TypeVar("_Value")
STAND_IN = re.compile(r"\[([A-Z_]{2,11}-\d+)\]")
#: A password such as "postgres" or "12345678" means other things too, so it is replaced only as a password.
_UNMISTAKABLE = re.compile(rf"(?=.*[A-Za-z])(?=.*[^A-Za-z]).{{{SHORTEST_SECRET},500}}")
_WORD_START = re.compile(rf"(?<![A-Za-z0-9])(?=(\S{{{SHORTEST_SECRET}}}))")


class Redactor:
    """Let it `learn` from everything first, as what gives a token away may stand beside it only once."""

    def __init__(self) -> None:
        #: The kind of each stand-in that was given out.
        self.kinds: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        #: Stand-ins that the study has already, as when it was made from a redacted export.
        self._taken: set[str] = set()
        self._secrets: dict[str, str] = {}
        self._lengths_by_start: dict[str, set[int]] = defaultdict(set)

    def learn(self, value: Any) -> None:
        text = APART.join(dict.fromkeys(texts_in(value)))
        self._taken.update(STAND_IN.findall(text))
        for *_, kind, secret in find(text):
            if kind in ("key", "token", "password") and _UNMISTAKABLE.fullmatch(secret):
                self._secrets.setdefault(secret, kind)
                self._lengths_by_start[secret[:SHORTEST_SECRET]].add(len(secret))

    def _learnt(self, text: str) -> Iterator[Stretch]:
        for word in _WORD_START.finditer(text) if self._secrets else ():
            for end in (word.start() + length for length in self._lengths_by_start.get(word[1], ())):
                if kind := self._secrets.get(text[word.start() : end]):
                    yield Stretch(word.start(), end, kind)

    def _stand_in(self, found: Found) -> str:
        if found.value not in self._names:
            names = (f"{found.kind.upper()}-{number}" for number in self._numbers[found.kind])
            self._names[found.value] = name = next(each for each in names if each not in self._taken)
            self.kinds[name] = found.kind
        return f"[{self._names[found.value]}]"

    def _replaced(self, text: str, found: list[Found], start: int, end: int) -> str:
        """A stretch of the text. Whatever it cuts through is replaced whole."""
        pieces = []
        for each in found:
            if each.end > start and each.start < end:
                pieces += [text[start : each.start], self._stand_in(each)]
                start = each.end
        return "".join([*pieces, text[start:end]])

    def redact(self, value: _Value) -> _Value:
        """A text, JSON or a dataclass. The original is not changed."""
        texts = dict.fromkeys(texts_in(value))
        text = APART.join(texts)
        if not (found := find(text, self._learnt)):
            return value
        redacted = dict(zip(texts, self._replaced(text, found, 0, len(text)).split(APART), strict=True))
        return with_texts(value, redacted.__getitem__)

    def _mark(self, mark: Mark, trace: Trace) -> Mark:
        if not isinstance(mark, Quote) or mark.step >= len(trace.steps):
            return self.redact(mark)
        quote = mark.found_in(trace.steps[mark.step]) if mark.start is None else mark
        if quote.part is None or quote.start is None or quote.end is None:
            return self.redact(mark)
        # A quote may hold too little of a key for any rule to know it.
        text = trace.steps[quote.step].parts[quote.part].text
        found = find(text, self._learnt)
        first = next((each.start for each in found if each.start < quote.start < each.end), quote.start)
        start, words = (
            len(self._replaced(text, found, 0, first)),
            self._replaced(text, found, first, quote.end),
        )
        return replace(quote, text=words, start=start, end=start + len(words))

    def review(self, review: Review, trace: Trace) -> Review:
        """`trace` is as it was stored. The annotator's name stays, as it decides whose words a row takes."""
        marks = {key: self._mark(mark, trace) for key, mark in review.marks.items()}
        return replace(review, marks=marks, root_cause=self.redact(review.root_cause))
