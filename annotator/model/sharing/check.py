"""Counting the keys and addresses in what is written, without ever giving one away."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from annotator.model.sharing.finding import APART, find, texts_in
from annotator.model.sharing.redaction import STAND_IN, Redactor
from annotator.model.text import counted

#: The gravest first.
_NOUNS = {
    "private_key": ("private key", None),
    "key": ("key", None),
    "token": ("bearer token", None),
    "password": ("password", None),
    "email": ("e-mail address", "e-mail addresses"),
    "ip": ("IP address", "IP addresses"),
}
_LIMITS = "names, postal addresses, phone numbers, images, and unknown, encoded or split keys"
_MOST_WAITING = 5_000


def _in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(number, *_NOUNS[kind]) for kind, number in counts.items() if number)


def _by_kind(kinds: Iterable[str]) -> dict[str, int]:
    counts = Counter(kinds)
    return {kind: counts[kind] for kind in _NOUNS}


@dataclass(frozen=True, slots=True)
class Sensitive:
    """Distinct values by kind: `found` in what was written, and `redacted` from it if that was asked for.

    `trace` and `step` say where one of the gravest is, as far as it is in either.
    """

    found: dict[str, int]
    redacted: dict[str, int] | None
    trace: str | None
    step: int | None

    @property
    def found_in_words(self) -> str:
        return _in_words(self.found)

    def warnings(self, what: object, advice: str) -> list[str]:
        step = "outside its steps" if self.step is None else f"step {self.step}"
        place = f"in trace {self.trace}, {step}" if self.trace else "outside the traces"
        found = self.found_in_words
        return [f"{what} seems to hold {found} (one is {place}); {advice}"] * bool(found)

    @property
    def line(self) -> str:
        done = "Keys or addresses were left in" if any(self.found.values()) else "No key or address was found"
        if self.redacted is not None:
            done = f"Redacted: {_in_words(self.redacted) or 'nothing was found'}"
        return f"{done}. Not caught: {_LIMITS}."


class Check:
    """It is shown all that is written. After a `redactor`, it counts the stand-ins and whatever is left."""

    def __init__(self, redactor: Redactor | None = None) -> None:
        self.redactor = redactor
        self._kinds: dict[str, str] = {}
        self._stand_ins: set[str] = set()
        self._places: dict[str, tuple[str, int | None]] = {}
        self._waiting: dict[str, None] = {}
        self._trace: str | None = None
        self._steps: Sequence[Any] = ()

    def see(self, value: Any, trace: str | None = None, steps: Sequence[Any] = ()) -> None:
        if trace != self._trace or len(self._waiting) > _MOST_WAITING + len(steps):
            self._search()
        self._trace, self._steps = trace, steps
        # Rows repeat their history. A step opens with "[", which no rule crosses, so each is searched once.
        self._waiting |= dict.fromkeys("\n[".join(texts_in(value)).split("\n["))

    def _search(self) -> None:
        text, self._waiting = "\n[".join(["", *self._waiting]), {}
        if self.redactor:
            self._stand_ins.update(STAND_IN.findall(text))
        for start, end, kind, value in find(text):
            self._kinds.setdefault(value, kind)
            if self._trace and kind not in self._places:
                holders = (
                    n for n, step in enumerate(self._steps) if text[start:end] in APART.join(texts_in(step))
                )
                self._places[kind] = self._trace, next(holders, None)

    def see_record(self, kind: str, value: dict[str, Any]) -> None:
        """One of a study's records, as a dump has them."""
        self.see(value, *((value["id"], value["steps"]) if kind == "trace" else ()))

    def result(self) -> Sensitive:
        self._search()
        given = self.redactor.kinds if self.redactor else None
        redacted = None if given is None else _by_kind(given[name] for name in self._stand_ins & given.keys())
        place = next((self._places[kind] for kind in _NOUNS if kind in self._places), (None, None))
        return Sensitive(_by_kind(self._kinds.values()), redacted, *place)
