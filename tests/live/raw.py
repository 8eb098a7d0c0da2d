"""A server and a client that deal in bytes, so that nothing between them is tidied up."""

import http.client
import json
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

from annotator import Study
from tests.live.running import ANNOTATOR

CHAT = "/v1/chat/completions"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        self.close_connection = True
        with suppress(ConnectionError):
            for piece in self.server.script(self):
                self.wfile.write(piece)

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = do_OPTIONS = do_CONNECT = answer  # noqa: N815


class Raw(ThreadingHTTPServer):
    """`script` turns a request into the pieces of its response. `seen` has the requests."""

    def __init__(self, script=lambda _: whole(reply("Hello."))):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.seen, self.address = script, [], f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def head(status=200, *headers):
    return "\r\n".join([f"HTTP/1.1 {status} Said", "Connection: close", *headers, "", ""]).encode("latin-1")


def whole(body, status=200, *headers):
    return [head(status, f"Content-Length: {len(body)}", *headers), body]


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


STREAM, END = head(200, "Content-Type: text/event-stream", "Transfer-Encoding: chunked"), chunk(b"")


def reply(text):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return json.dumps({"choices": [choice]}, indent=3).encode()


def event(text, ending=None):
    choice = {"delta": {"content": text}, "finish_reason": ending}
    return f"data: {json.dumps({'choices': [choice]})}\r\n\r\n".encode()


def asking(*texts):
    turns = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    return json.dumps({"messages": turns}, indent=1).encode()


@contextmanager
def recording(upstream, *options, code=0, **keywords):
    """`annotator record` until the block ends. Then `printed` has its output."""
    command = [*ANNOTATOR, "record", "--upstream", upstream, *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **keywords) as process:
        try:
            url = process.stdout.readline().strip().partition("=")[2]
            yield (server := SimpleNamespace(url=url, address=urlsplit(url).netloc, pid=process.pid))
        finally:
            process.terminate()
            printed = "".join(process.communicate(timeout=100))
    server.printed = printed
    assert (process.returncode, "Traceback" in printed) == (code, False), printed


def send(server, body=None, path=CHAT, method="POST", **headers):
    """The response, unread."""
    connection = http.client.HTTPConnection(server.address, timeout=30)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path, body, {"Connection": "close"} | named)
    return connection.getresponse()


def fetch(*arguments, **keywords):
    with send(*arguments, **keywords) as response:
        return response.status, response.read()


def texts_in(path):
    """For each trace, what its steps say."""
    with Study(path) as study:
        traces = [study.trace(each["id"]) for each in study.traces()]
    return [
        [
            step.get("content") or "".join(part["text"] for part in step.get("parts", ()))
            for step in trace["steps"]
        ]
        for trace in traces
    ]
