"""What the server refuses."""

import json

from aiohttp import web

from annotator.live.calls.exchange import LARGEST_BODY, decoded
from annotator.model.servers import is_loopback


class RefusedError(Exception):
    """Its `response` is in a shape that every client library shows."""

    def __init__(self, status: int, message: str) -> None:
        error = {"type": "error", "error": {"type": "annotator_error", "message": f"annotator: {message}"}}
        self.response = web.Response(status=status, text=json.dumps(error), content_type="application/json")


def check_caller(request: web.BaseRequest, *, on_loopback: bool) -> None:
    """Browsers say where a request comes from. A page can also reach loopback under a name of its own."""
    try:
        foreign_name = on_loopback and not is_loopback(request.url.host or "")
    except ValueError:
        foreign_name = True
    if foreign_name or "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
        raise RefusedError(403, "requests from web pages are refused")


async def read_body(request: web.BaseRequest) -> tuple[bytes, bytes]:
    """As it was sent, and without its Content-Encoding."""
    too_large = RefusedError(413, f"a request may have at most {LARGEST_BODY // 2**20} MiB")
    if (request.content_length or 0) > LARGEST_BODY:
        raise too_large
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    async for chunk in request.content.iter_any():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise too_large
    sent = bytes(body)
    if len(plain := decoded(sent, request.headers.get("Content-Encoding", ""))) > LARGEST_BODY:
        raise too_large
    return sent, plain
