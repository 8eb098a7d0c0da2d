"""Passing a request to the one model server that the user named, and its answer back unchanged."""

import json
from collections.abc import Awaitable, Callable, Iterable
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from annotator.live.calls.exchange import Answer
from annotator.model.servers import NamedServer

#: These are about one connection, so each side has its own.
_OF_THE_CONNECTION = frozenset(
    {
        "connection",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    }
)
_NOT_SENT_ON = _OF_THE_CONNECTION | {"host", "content-length", "accept-encoding", "expect"}
_SECONDS_TO_CONNECT = 30
#: A signed token can outgrow the library's own limit.
LONGEST_HEADER = 2**16


def _without(headers: Iterable[tuple[str, str]], names: frozenset[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in names]


class Upstream:
    """Make it inside the event loop."""

    def __init__(self, server: NamedServer) -> None:
        self._address = server.address
        self._base = server.url if urlsplit(server.url).path else f"{server.url}/v1"
        parts = urlsplit(server.url)
        # Only HTTPS passes a proxy unread.
        direct = server.is_local or parts.scheme != "https" or proxy_bypass(parts.hostname or "")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_field_size=LONGEST_HEADER,
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
            timeout=aiohttp.ClientTimeout(connect=_SECONDS_TO_CONNECT),
            proxy=None if direct else getproxies().get(parts.scheme),
        )

    async def close(self) -> None:
        await self._session.close()

    async def ask(
        self,
        request: web.BaseRequest,
        path: str,
        body: bytes,
        *,
        rewritten: bool = False,
        on_start: Callable[[Answer], Awaitable[None]] | None = None,
        on_chunk: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> Answer:
        """`path` is below the base URL, with its query. A server that cannot be reached gives a 502."""
        # The answer has to be read here too, and not every encoding can be.
        headers = [("Accept-Encoding", "identity")]
        headers += _without(
            request.headers.items(), _NOT_SENT_ON | ({"content-encoding"} if rewritten else set())
        )
        url = URL(f"{self._base}/{path}", encoded=True)
        try:
            response = await self._session.request(
                request.method, url, data=body or None, headers=headers, allow_redirects=False
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            said = {
                "error": {
                    "type": "annotator_error",
                    "message": f"annotator cannot reach {self._address}: {cause}",
                }
            }
            return Answer(502, [("Content-Type", "application/json")], bytearray(json.dumps(said).encode()))
        async with response:
            answer = Answer(response.status, _without(response.headers.items(), _OF_THE_CONNECTION))
            if on_start:
                await on_start(answer)
            while True:
                try:
                    chunk = await response.content.readany()
                except aiohttp.ClientError:
                    answer.broken = "the model server broke off"
                    return answer
                if not chunk:
                    return answer
                answer.body += chunk
                if on_chunk:
                    await on_chunk(chunk)


class Delivery:
    """An answer on its way to the agent, whole or piece by piece."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request, self._response = request, web.StreamResponse()

    async def start(self, answer: Answer) -> None:
        self._response = web.StreamResponse(status=answer.status, headers=answer.headers)
        await self._response.prepare(self._request)

    async def write(self, chunk: bytes) -> None:
        await self._response.write(chunk)

    async def end(self, answer: Answer) -> web.StreamResponse:
        """If it has not been started, all of it is sent now."""
        if not self._response.prepared:
            if not answer.broken:
                return web.Response(status=answer.status, headers=answer.headers, body=answer.body)
            await self.start(answer)
            await self.write(bytes(answer.body))
        if answer.broken and self._request.transport:
            # The agent must not take it for whole.
            self._request.transport.close()
        return self._response
