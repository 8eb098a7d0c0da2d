"""Asking an OpenAI-compatible server. Only this module needs the `openai` package."""

import asyncio
import itertools
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import openai

from annotator.judge import complaints
from annotator.judge.failures import Reason, ReviewError, ServerError
from annotator.judge.prompt import Message, size_of
from annotator.judge.replies import Reply
from annotator.judge.server import Server
from annotator.model.errors import arg
from annotator.model.text import one_line

RETRIES = 3
#: Seconds before each retry, if the server names none. Most rate limits are by the minute.
_PAUSES, _RATE_LIMIT_PAUSES = (0.5, 1, 2), (2, 10, 50)
_PROMPT_ALONE = re.compile("(?!.*(output|completion)).*(input|prompt)", re.IGNORECASE | re.DOTALL)
_FORMATS = ("json_schema", "json_object", "text")
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_HEADERS |= {"x-stainless-raw-response"}  # The package reads this one back from its own request.
_OPENAI_HEADERS = {"openai-organization", "openai-project"}


@dataclass
class _PassingError(Exception):
    """A failure that the same request may not meet again."""

    reason: Reason
    detail: str
    delay: float = 0
    limited: bool = False
    lost: bool = False


def _without_system_role(messages: list[Message]) -> list[Message]:
    system, first, *rest = messages
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]


class Client:
    def __init__(self, server: Server, model: str, schema: dict[str, Any], seed: int, timeout: float) -> None:
        self._server, self._model, self._schema, self._timeout = server, model, schema, timeout
        self._sampling: dict[str, Any] = {"temperature": 0, "seed": seed}
        # Some servers ignore the newer name without a word, whereas OpenAI's newer models reject the older.
        self._cap_names = ["max_tokens", "max_completion_tokens"][server.is_openai :]
        #: The size of the smallest prompt with which the server had no room for the cap.
        self._uncapped_from = float("inf")
        #: The best response format that the server accepts. None until it has answered.
        self.format: str | None = None
        self.system_role = True
        #: When the wait for a rate limit ends, by `time.monotonic`.
        self.limited_until = 0.0
        http = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            # A proxy from the environment would take traces for a local server off the machine.
            trust_env=not server.is_local,
            event_hooks={"request": [self._set_headers]},
        )
        self._openai = openai.AsyncOpenAI(
            base_url=server.url, api_key="unused", http_client=http, max_retries=0, timeout=None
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

    async def ask(self, messages: list[Message], cap: int) -> Reply:
        """One answer, of at most `cap` tokens."""
        attempts = itertools.count()
        while True:
            try:
                return await self._negotiate(messages, cap)
            except _PassingError as error:
                await asyncio.sleep(self._pause(error, next(attempts)))

    def _pause(self, error: _PassingError, attempt: int) -> float:
        """The seconds until the next attempt. Raises if there is to be none."""
        if (pause := error.delay) > complaints.LONGEST_WAIT:
            raise self._stop(f"asks for a wait of {pause / 60:,.0f} minutes ({one_line(error.detail, 300)})")
        if attempt == RETRIES and error.lost and not self.format:
            raise self._stop(f"cannot be reached ({error.detail}); check {arg('url')}, and that it is up")
        if attempt == RETRIES:
            raise ReviewError(error.reason, error.detail)
        pause = pause or (_RATE_LIMIT_PAUSES if error.limited else _PAUSES)[attempt]
        if error.limited:
            self.limited_until = max(self.limited_until, time.monotonic() + pause)
        return pause

    async def _negotiate(self, messages: list[Message], cap: int) -> Reply:
        """Where the server rejects an optional part of the request, ask again without."""
        formats, size = [self.format] if self.format else list(_FORMATS), size_of(messages)
        capped = size < self._uncapped_from
        while True:
            sampling, system_role = dict(self._sampling), self.system_role
            cap_name = self._cap_names[0] if capped and self._cap_names else None
            shown = messages if system_role else _without_system_role(messages)
            response = await self._send(shown, formats[0], sampling | ({cap_name: cap} if cap_name else {}))
            if response.is_success and (reply := Reply.of(response.content)):
                self.format = self.format or formats[0]
                self._uncapped_from = self._uncapped_from if capped else min(self._uncapped_from, size)
                return reply
            status, said = complaints.read_complaint(response.status_code, response.text)
            said = self._server.redact(said)
            self._raise_if_final(status, said, response.headers)
            too_long, rejected = status == 413 or complaints.TOO_LONG.search(said), status in (400, 422)
            # Many servers count the cap against the context, and not all of them say so.
            cap_at_fault = complaints.ABOUT_CAP.search(said) or (too_long and not _PROMPT_ALONE.match(said))
            if cap_name and cap_name in said and complaints.UNSUPPORTED.search(said):
                self._cap_names = [name for name in self._cap_names if name != cap_name]
            elif cap_name and cap_at_fault:
                # The server's own limit is then the lower one.
                capped = False
            elif too_long:
                raise ReviewError("too long", f"lower {arg('max_chars')}; the server says: {said}")
            elif rejected and (names := [name for name in sampling if re.search(rf"\b{name}\b", said)]):
                self._sampling.pop(names[0], None)
            elif complaints.ABOUT_ROLES.search(said) and not self.format:
                if not system_role:
                    raise self._stop(f"rejects the messages even with no system role: {one_line(said, 300)}")
                self.system_role = False
            elif len(formats) > 1 and (rejected or complaints.ABOUT_FORMAT.search(said)):
                del formats[0]
            elif status in (408, 409) or status >= 500:
                delay = complaints.delay_asked(response.headers, said)
                raise _PassingError("server error", f"HTTP {status}: {said}", delay)
            else:
                what = "not a chat completion" if status < 300 else f"HTTP {status}"
                raise ReviewError("server error", f"{what}: {said}")

    async def _send(self, messages: list[Message], kind: str, options: dict[str, Any]) -> Any:
        """The HTTP response, whatever its status."""
        request: dict[str, Any] = {"model": self._model, "messages": messages, **options}
        if kind != "text":
            request["response_format"] = {"type": kind}
        if kind == "json_schema":
            request["response_format"][kind] = {"name": "findings", "strict": True, "schema": self._schema}
        try:
            # The package's time-out is for each read, so a server that trickles bytes would never meet it.
            async with asyncio.timeout(self._timeout):
                return (await self._openai.chat.completions.with_raw_response.create(**request)).http_response
        except openai.APIStatusError as error:
            return error.response
        except (openai.APITimeoutError, TimeoutError):
            advice = f"no answer in {self._timeout:g} seconds ({arg('timeout')})"
            raise _PassingError("time-out", advice) from None
        except openai.APIConnectionError as error:
            cause = one_line(self._server.redact(str(error.__cause__ or error)))
            raise _PassingError("server error", f"the connection failed: {cause}", lost=True) from None

    def _stop(self, problem: str) -> ServerError:
        return ServerError(self._server.redact(f"{self._server.address} {problem}"))

    def _raise_if_final(self, status: int, said: str, headers: Mapping[str, str]) -> None:
        """Raise for an error that a plainer request would not cure."""
        if 300 <= status < 400:
            raise self._stop(f"redirects (HTTP {status}), which is never followed; give the final URL")
        if status == 402 or complaints.NO_CREDIT.search(said):
            raise self._stop(f"says that the account is out of credit (HTTP {status})")
        # No wait helps a request that is larger than a whole minute's allowance.
        if (status == 429 or complaints.RATE_LIMIT.search(said)) and "too large" not in said:
            delay = complaints.delay_asked(headers, said) or complaints.time_to_reset(headers)
            raise _PassingError("server error", f"HTTP {status}: {said}", delay, limited=True)
        if status not in (401, 404) and status < 500 and complaints.FILTERED.search(said):
            raise ReviewError("refusal", said)
        if status == 401 or (not self.format and (status == 403 or complaints.BAD_KEY.search(said))):
            # Its words are left out, because servers quote parts of the key here.
            variable = self._server.key_variable
            advice = f"check {variable}" if self._server.key else f"no key was sent; set {variable}"
            raise self._stop(f"refused access (HTTP {status}); {advice}")
        if status in (404, 405) or (not self.format and complaints.NO_MODEL.search(said)):
            raise self._stop(
                f"has no such model or path (HTTP {status}: {one_line(said)}); check {arg('model')},"
                f" and {arg('url')}, which usually ends in /v1"
            )
