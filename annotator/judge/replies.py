"""A chat completion, as servers write it. The `openai` package does not check its shape, so this does."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, ValidationError

from annotator.judge.complaints import FILTERED
from annotator.judge.failures import ReviewError
from annotator.model.errors import arg

_FINISHED = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_OUT_OF_ROOM = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_CACHED = AliasChoices("prompt_cache_hit_tokens", AliasPath("prompt_tokens_details", "cached_tokens"))
#: Servers write null for what they lack, as often as they leave it out.
_OR_EMPTY = BeforeValidator(lambda value: value or {})


class _Chunk(BaseModel):
    type: str = "text"
    text: Any = None
    refusal: str | None = None


class _Message(BaseModel):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: Annotated[_Message, _OR_EMPTY] = _Message()
    finish_reason: str | None = None
    #: A gateway reports here what went wrong after it had sent HTTP 200.
    error: None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached: int | None = Field(default=None, validation_alias=_CACHED)
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None

    @property
    def at_most(self) -> int:
        """The prompt's tokens, if `prompt_tokens` leaves out the cached ones. Servers differ on that."""
        cached = (self.cached or self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        return (self.prompt_tokens or 0) + cached

    @property
    def read(self) -> int:
        """The prompt's tokens, with the cached ones if they are too many to be among them. 0 is unknown."""
        counted = self.prompt_tokens or 0
        return self.at_most if self.at_most > 2 * counted else counted


class Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[Usage, _OR_EMPTY] = Usage()
    model: str | None = None

    @classmethod
    def of(cls, body: bytes) -> Self | None:
        try:
            return cls.model_validate_json(body)
        except ValidationError:
            return None

    def text(self, cap: int) -> str:
        message, finish = self.choices[0].message, (self.choices[0].finish_reason or "").lower()
        chunks = message.content if isinstance(message.content, list) else [_Chunk(text=message.content)]
        refusal = message.refusal or next((chunk.refusal for chunk in chunks if chunk.refusal), None)
        if refusal or FILTERED.search(finish):
            raise ReviewError("refusal", refusal or f"the server stopped the answer ({finish})")
        written = self.usage.completion_tokens
        if finish in _OUT_OF_ROOM and written and written < cap:
            advice = f"raise its context size or its own limit, or lower {arg('max_chars')}"
            raise ReviewError("truncated answer", f"the server ended it after {written:,} tokens; {advice}")
        if finish in _OUT_OF_ROOM or written == cap:
            advice = f"if the model reasons at length, raise {arg('max_tokens')}"
            raise ReviewError("truncated answer", f"it did not end within {cap:,} tokens; {advice}")
        if finish not in _FINISHED:
            raise ReviewError("unreadable answer", f"it ended with the finish reason {finish}")
        return "".join(str(chunk.text or "") for chunk in chunks if chunk.type in ("text", "output_text"))
