"""Giving a run the replies that an earlier run got, for as long as it asks the same."""

import hashlib
import json
from collections.abc import Iterable

from annotator.live.calls.exchange import Answer, Exchange
from annotator.model.grouping import grouped
from annotator.store.traces.tapes import Taped

#: Clients fill these afresh in every run, and they change no reply.
_INCIDENTAL = frozenset({"user", "metadata", "prompt_cache_key", "safety_identifier"})


def request_key(exchange: Exchange) -> str:
    asked = {key: value for key, value in exchange.request.items() if key not in _INCIDENTAL}
    return hashlib.sha256(json.dumps([exchange.api, asked], sort_keys=True).encode()).hexdigest()[:32]


def tape_of(exchanges: Iterable[Exchange]) -> list[Taped]:
    """Only whole replies. A failure that the client tried again need not happen twice."""
    return [
        Taped(each.number, request_key(each), each.answer.header("content-type"), each.answer.text)
        for each in exchanges
        if each.answer and each.end and not each.reply.error
    ]


class Replay:
    """Calls that were made at the same time may come in any order."""

    def __init__(self, tape: Iterable[Taped]) -> None:
        self._waiting = grouped((each.key, each) for each in tape)
        self._ended = False
        #: Whether the run asked something new before anything had fired.
        self.diverged = False
        self.given = 0
        #: For each call that was answered, its number in the earlier run.
        self.numbers: dict[int, int] = {}

    def end(self) -> None:
        self._ended = True

    def take(self, exchange: Exchange) -> Answer | None:
        if self._ended:
            return None
        if not (waiting := self._waiting.get(request_key(exchange))):
            self._ended = self.diverged = True
            return None
        taped = waiting.pop(0)
        self.given += 1
        self.numbers[exchange.number] = taped.call
        body = bytearray(taped.body.encode(errors="replace"))
        return Answer(200, [("Content-Type", taped.content_type)], body, replayed=True)
