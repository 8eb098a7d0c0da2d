"""The local server. `/runs/TOKEN/v1/...` is one run's address, and `/v1/...` is anyone's."""

import logging
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import unquote

from aiohttp import web
from aiohttp.http import HttpProcessingError

from annotator.importers.contract import MALFORMED, cause_of
from annotator.live.calls.exchange import Answer
from annotator.live.calls.secrets import Secrets
from annotator.live.calls.wire import APIS, Api, with_remarks
from annotator.live.runs.routing import Runs
from annotator.live.runs.run import LiveRun
from annotator.live.runs.telemetry import SIGNALS, spans_in
from annotator.live.serving.forwarding import LONGEST_HEADER, Delivery, Upstream
from annotator.live.serving.guards import RefusedError, check_caller, read_body
from annotator.model.errors import DataError, arg
from annotator.model.servers import NamedServer, is_loopback

_ADDRESS = re.compile(r"(?:/runs/(?P<run>[^/]{1,200}))?/v1/(?P<path>.+)")
_TRACEPARENT = re.compile(r"\w\w-([0-9a-f]{32})-")
_NO_RUN = "no run has this address; use the one in OPENAI_BASE_URL or ANTHROPIC_BASE_URL"
_LOG = logging.getLogger(__name__)
# The library would quote a request that is not HTTP, with any key in it. Its sender is told.
_LOG.addFilter(lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError)))


class Server:
    def __init__(
        self, runs: Runs, upstream: NamedServer | None, host: str = "127.0.0.1", port: int = 0
    ) -> None:
        self.runs, self._named, self._host, self._port = runs, upstream, host, port
        self.secrets = Secrets(upstream.secrets if upstream else ())
        self._upstream: Upstream | None = None
        self.url = ""

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if self._named:
                self._upstream = Upstream(self._named)
                stack.push_async_callback(self._upstream.close)
            # An agent that hangs up stops the model too.
            server = web.Server(
                self._handle,
                logger=_LOG,
                max_field_size=LONGEST_HEADER,
                access_log=None,
                handler_cancellation=True,
                auto_decompress=False,
            )
            runner = web.ServerRunner(server, shutdown_timeout=0.5)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            try:
                await web.TCPSite(runner, self._host, self._port).start()
            except OSError as error:
                raise DataError(
                    f"cannot listen on {self._host}, port {self._port}: {error.strerror}; choose another"
                    f" {arg('port')}"
                ) from error
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._host, self._host)
            self.url = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
            yield

    def environment(self, run: LiveRun | None) -> dict[str, str]:
        """What an agent needs set. With no model server to forward to, it keeps its own."""
        base = f"{self.url}/runs/{run.token}" if run else self.url
        models = {"OPENAI_BASE_URL": f"{base}/v1", "ANTHROPIC_BASE_URL": base} if self._named else {}
        return models | {"OTEL_EXPORTER_OTLP_ENDPOINT": base, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            check_caller(request, on_loopback=is_loopback(self._host))
            address = _ADDRESS.fullmatch(request.rel_url.raw_path)
            if not address or ".." in re.split(r"[/\\;]", unquote(address["path"])):
                raise RefusedError(404, "only paths below /v1/ are served")
            token, path = address["run"] and unquote(address["run"]), address["path"]
            sent, plain = await read_body(request)
            # In a query, a bare `key` or `token` is one too, and its + may not be escaped.
            in_query = ((f"api-{name}", value.replace(" ", "+")) for name, value in request.query.items())
            self.secrets.learn([*request.headers.items(), *in_query])
            if request.method == "POST" and path in SIGNALS:
                return self._receive(request, token, path, plain)
            api = APIS.get(path.rstrip("/")) if request.method == "POST" else None
            query = request.rel_url.raw_query_string
            return await self._forward(request, token, f"{path}?{query}" if query else path, api, sent, plain)
        except RefusedError as error:
            return error.response
        except ConnectionError:
            # The agent has hung up, so nobody reads this.
            return web.Response(status=499)

    def _receive(self, request: web.BaseRequest, token: str | None, signal: str, body: bytes) -> web.Response:
        is_json = "json" in request.content_type
        try:
            spans = [] if signal == "metrics" else spans_in(body, is_json=is_json)
        except MALFORMED as error:
            raise RefusedError(400, f"this is not OTLP: {cause_of(error)}") from error
        for span in spans:
            if (run := self.runs.of_span(token, span)) is None:
                raise RefusedError(404, _NO_RUN)
            run.telemetry.append(span)
            run.touch()
        return web.Response(body=b"{}" if is_json else b"", content_type=request.content_type)

    async def _forward(
        self,
        request: web.BaseRequest,
        token: str | None,
        path: str,
        api: Api | None,
        sent: bytes,
        plain: bytes,
    ) -> web.StreamResponse:
        if (upstream := self._upstream) is None:
            raise RefusedError(502, "no model server was named; start it as `record --upstream URL`")
        delivery = Delivery(request)
        if api is None:
            return await delivery.end(
                await upstream.ask(request, path, sent, on_start=delivery.start, on_chunk=delivery.write)
            )
        trace = _TRACEPARENT.match(request.headers.get("traceparent", ""))
        if (begun := self.runs.begin(token, trace[1] if trace else None, api, plain)) is None:
            raise RefusedError(404, _NO_RUN)
        run, exchange = begun

        async def start(answer: Answer) -> None:
            exchange.answer = answer
            await delivery.start(answer)

        async def ask(body: bytes | None) -> Answer:
            return await upstream.ask(request, path, body or sent, rewritten=bool(body))

        try:
            held, remarks = run.may_fire(), run.remarks_for(exchange)
            warned = with_remarks(api, exchange.request, remarks) if remarks else None
            answer = run.replay.take(exchange) if run.replay else None
            if held:
                answer = await run.vetted(exchange, answer or await ask(warned), remarks, ask)
            exchange.answer = answer or await upstream.ask(
                request, path, warned or sent, rewritten=bool(warned), on_start=start, on_chunk=delivery.write
            )
            return await delivery.end(exchange.answer)
        finally:
            run.finish(exchange)
