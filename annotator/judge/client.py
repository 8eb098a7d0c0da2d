"""Asking an OpenAI-compatible server. Only this module needs the `openai` package."""

import asyncio
import re
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from annotator.judge.failures import ReviewError, ServerError
from annotator.judge.prompt import Message
from annotator.judge.server import Server
from annotator.model.errors import arg
from annotator.model.text import one_line

#: The package retries lost connections, time-outs, 408, 409, 429 and 5xx, and obeys Retry-After.
RETRIES = 3
_LONGEST_RETRY_AFTER = 120
_FORMATS = ("json_schema", "json_object", "text")
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_HEADERS |= {"x-stainless-raw-response"}  # The package reads this one back from its own request.
_OPENAI_HEADERS = {"openai-organization", "openai-project"}
_FINISHED = (None, "stop", "eos", "eos_token", "end_turn")
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|too many tokens|max_model_len", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|pinned to"
    r"|model\b.{0,120}(not found|not exist)",
    re.I,
)
_ABOUT_FORMAT = re.compile("response_format|json_schema|json_object|grammar", re.I)
_FILTERED = re.compile("content_filter|content_policy|invalid_prompt", re.I)


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Reply(BaseModel):
    """The package does not check a response's shape, so this does."""

    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None
    model: str | None = None

    def text(self) -> str:
        message, finish = self.choices[0].message, self.choices[0].finish_reason
        if message.refusal or finish == "content_filter":
            raise ReviewError("refusal", message.refusal or "the server's content filter stopped the answer")
        if finish == "length":
            raise ReviewError("truncated answer", "the model reached the server's limit on tokens")
        if finish not in _FINISHED:
            raise ReviewError("unreadable answer", f"it ended with the finish reason {finish}")
        return message.content or ""


class Client:
    def __init__(self, server: Server, model: str, schema: dict[str, Any], seed: int, timeout: float) -> None:
        self._server, self._model, self._schema, self._timeout = server, model, schema, timeout
        self._sampling: dict[str, Any] = {"temperature": 0, "seed": seed}
        #: The best response format that the server accepts. None until it has answered.
        self.format: str | None = None
        http = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            # A proxy from the environment would take traces for a local server off the machine.
            trust_env=not server.is_local,
            event_hooks={"request": [self._set_headers]},
        )
        self._openai = openai.AsyncOpenAI(
            base_url=server.url, api_key="unused", http_client=http, max_retries=RETRIES, timeout=timeout
        )

    async def _set_headers(self, request: Any) -> None:
        # The package adds headers from OPENAI_* variables, which were not meant for other servers.
        allowed = _HEADERS | _OPENAI_HEADERS if self._server.is_openai else _HEADERS
        for name in set(request.headers) - allowed:
            del request.headers[name]
        if self._server.key:
            request.headers["authorization"] = f"Bearer {self._server.key}"

    async def close(self) -> None:
        await self._openai.close()

    @property
    def temperature(self) -> int | None:
        return self._sampling.get("temperature")

    async def ask(self, messages: list[Message]) -> Reply:
        """One answer. Where the server rejects an optional part of the request, it asks again without."""
        formats = [self.format] if self.format else list(_FORMATS)
        while True:
            sampling = dict(self._sampling)
            try:
                reply = await self._send(messages, formats[0], sampling)
            except openai.APIStatusError as error:
                status, said = error.status_code, self._server.redact(error.response.text)
                self._raise_if_final(status, said)
                rejected = status in (400, 422)
                if rejected and (names := [name for name in sampling if re.search(rf"\b{name}\b", said)]):
                    self._sampling.pop(names[0], None)
                elif len(formats) > 1 and (rejected or _ABOUT_FORMAT.search(said)):
                    del formats[0]
                else:
                    raise ReviewError("server error", f"HTTP {status}: {said}") from None
            else:
                self.format = self.format or formats[0]
                return reply

    async def _send(self, messages: list[Message], kind: str, sampling: dict[str, Any]) -> Reply:
        request: dict[str, Any] = {"model": self._model, "messages": messages, **sampling}
        if kind != "text":
            request["response_format"] = {"type": kind}
        if kind == "json_schema":
            request["response_format"][kind] = {"name": "findings", "strict": True, "schema": self._schema}
        try:
            # The package's time-out is for each read, so a server that trickles bytes would never meet it.
            async with asyncio.timeout(self._timeout * (RETRIES + 1) + _LONGEST_RETRY_AFTER * RETRIES):
                response = await self._openai.chat.completions.with_raw_response.create(**request)
        except (openai.APITimeoutError, TimeoutError):
            raise ReviewError(
                "time-out", f"no answer in {self._timeout:g} seconds ({arg('timeout')})"
            ) from None
        except openai.APIConnectionError as error:
            cause = one_line(self._server.redact(str(error.__cause__ or error)))
            if self.format:
                raise ReviewError("server error", f"the connection failed: {cause}") from None
            raise self._stop(
                f"cannot be reached ({cause}); check {arg('url')}, and that it is running"
            ) from None
        try:
            return Reply.model_validate_json(response.content)
        except ValidationError:
            raise ReviewError("server error", f"not a chat completion: {response.text}") from None

    def _stop(self, problem: str) -> ServerError:
        return ServerError(self._server.redact(f"{self._server.address} {problem}"))

    def _raise_if_final(self, status: int, said: str) -> None:
        """Raise for an error that a plainer request would not cure."""
        if 300 <= status < 400:
            raise self._stop(f"redirects (HTTP {status}), which is never followed; give the final URL")
        if status == 401 or (status == 403 and not self.format):
            # Its words are left out, because servers quote parts of the key here.
            variable = self._server.key_variable
            advice = f"check {variable}" if self._server.key else f"no key was sent; set {variable}"
            raise self._stop(f"refused access (HTTP {status}); {advice}")
        if status == 402 or "insufficient_quota" in said:
            raise self._stop(f"says that the account is out of credit (HTTP {status})")
        if _TOO_LONG.search(said) or status == 413:
            raise ReviewError("too long", f"lower {arg('max_chars')}; the server says: {said}")
        if status in (404, 405) or (not self.format and _NO_MODEL.search(said)):
            raise self._stop(
                f"has no such model or path (HTTP {status}: {one_line(said)}); check {arg('model')},"
                f" and {arg('url')}, which usually ends in /v1"
            )
        if _FILTERED.search(said):
            raise ReviewError("refusal", said)
