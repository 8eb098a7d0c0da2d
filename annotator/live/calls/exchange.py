"""One call of a model, as it passed through the server."""

import io
import json
import zlib
from contextlib import suppress
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from typing import Any

from annotator.importers.files.compression import decompressed, zstd
from annotator.importers.spans.payloads import prompt_messages
from annotator.importers.spans.span import Message
from annotator.live.calls.wire import Api, Reply, read_reply
from annotator.model.errors import DataError
from annotator.model.traces.trace import RecordedIntervention

#: The most bytes in a request, before and after decompression.
LARGEST_BODY = 32 * 2**20
_OUTAGES = (401, 402, 403, 404, 408, 429)
_PIECE = 4_096
#: So many conversations of one run can take turns and still share what they repeat.
_CONVERSATIONS = 8


def decoded(body: bytes, encoding: str) -> bytes:
    """A body without its Content-Encoding, cut just past `LARGEST_BODY`. Empty if that cannot be done."""
    if encoding.lower() in ("", "identity"):
        return body
    try:
        if encoding.lower() == "deflate":
            return zlib.decompressobj().decompress(body, LARGEST_BODY + 1)
        with decompressed(io.BytesIO(body), LARGEST_BODY) as content:
            return content.read(LARGEST_BODY + 1)
    except (DataError, EOFError, OSError, zlib.error, zstd.ZstdError):
        return b""


@dataclass
class Answer:
    """A response as the model server sent it. `body` grows while it streams."""

    status: int
    headers: list[tuple[str, str]]
    body: bytearray = field(default_factory=bytearray)
    #: Why it broke off, if it did.
    broken: str | None = None
    replayed: bool = False

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def text(self) -> str:
        return decoded(bytes(self.body), self.header("content-encoding")).decode(errors="replace")


class Repeats:
    """Holds once what a run's requests repeat. Otherwise memory would grow with the square of its length."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, bytes] = {}
        self._values: dict[tuple[str, int], tuple[Any, ...]] = {}

    def pieces(self, body: bytes) -> list[bytes]:
        pieces = (body[at : at + _PIECE] for at in range(0, len(body), _PIECE))
        return [self._pieces.setdefault(piece, piece) for piece in pieces]

    def shared(self, key: str, value: Any, at: int = -1) -> Any:
        """An equal value, made of what earlier requests had in the same places."""
        if isinstance(value, list) and at < 0:
            return [self.shared(key, item, place) for place, item in enumerate(value)]
        for each in (earlier := self._values.get((key, at), ())):
            if each == value:
                return each
        self._values[key, at] = (value, *earlier)[:_CONVERSATIONS]
        return value


@dataclass
class Exchange:
    """`sent` is the agent's own request, without any warning. `answer` is what the agent was given.

    `start` and `end` are seconds since 1970. `discarded` are answers that were paid for but not given.
    """

    number: int
    api: Api
    sent: InitVar[bytes]
    start: float
    end: float | None = None
    answer: Answer | None = None
    discarded: list[Answer] = field(default_factory=list)
    score: float | None = None
    intervention: RecordedIntervention | None = None
    #: Why the critic had no say, or could not act.
    critic_error: str | None = None
    repeats: Repeats = field(default_factory=Repeats)

    def __post_init__(self, sent: bytes) -> None:
        self._pieces = self.repeats.pieces(sent)

    @property
    def body(self) -> bytes:
        return b"".join(self._pieces)

    @cached_property
    def request(self) -> dict[str, Any]:
        """Empty if it is no JSON object, which is for the model server to complain of."""
        try:
            return {key: self.repeats.shared(key, value) for key, value in json.loads(self.body).items()}
        except (ValueError, AttributeError, RecursionError):
            return {}

    @cached_property
    def prompt(self) -> list[Message]:
        """What cannot be read is taken as a text."""
        with suppress(RecursionError):
            if self.request:
                return prompt_messages(self.request)
        return prompt_messages(self.body.decode(errors="replace"))

    @property
    def is_action(self) -> bool:
        return self.answer is not None and self.answer.status < 300

    @property
    def met_an_outage(self) -> bool:
        """Whether it failed through no fault of the request's: a prompt that is too long is no outage."""
        if self.answer is None:
            return False
        return self.answer.status in _OUTAGES or self.answer.status >= 500 or self.answer.broken is not None

    def read(self, answer: Answer) -> Reply:
        return read_reply(self.api, answer.status, answer.text)

    @cached_property
    def _final_reply(self) -> Reply:
        return self.read(self.answer) if self.answer else Reply(error="no answer had come")

    @property
    def reply(self) -> Reply:
        """What the agent has been given so far."""
        if self.end is not None:
            return self._final_reply
        return self.read(self.answer) if self.answer else Reply()
