"""What passes through the server is unchanged, and what it refuses goes nowhere."""

import gzip
import http.client
import json
import os
import shutil
import socket
import subprocess
import threading
import zlib

import psutil
import pytest

from annotator.importers.files.compression import zstd
from annotator.live.calls.exchange import LARGEST_BODY
from tests.live.raw import (
    CHAT,
    END,
    STREAM,
    Raw,
    asking,
    chunk,
    event,
    fetch,
    head,
    recording,
    reply,
    send,
    texts_in,
    whole,
)

SILENT_CRITIC = ("--critic", "always", "--threshold", 1, "--min-step", 0)
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
LIMITS = ("Retry-After: 7", "x-ratelimit-remaining-tokens: 0", "Set-Cookie: a=1", "Set-Cookie: b=2")


@pytest.fixture(scope="module", params=[(), SILENT_CRITIC], ids=["plain", "critic"])
def shared(request, tmp_path_factory):
    study = tmp_path_factory.mktemp("server") / "study.db"
    with Raw() as model, recording(model.url, "--db", study, *request.param) as server:
        yield model, server


@pytest.fixture
def model(shared):
    shared[0].seen.clear()
    shared[0].script = lambda _: whole(reply("Hello."))
    return shared[0]


@pytest.fixture
def server(shared):
    return shared[1]


def exchange_bytes(server, request):
    host, port = server.address.split(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall(request)
        return connection.recv(2**16)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", CHAT, asking("Héllo")),
        ("POST", "/v1/messages?beta=true&q=a%2Fb+c%20d&q=%7e&empty", asking("Hello")),
        ("POST", "/v1/embeddings", bytes(range(256))),
        ("GET", "/v1/models", None),
        ("GET", "/v1/models/org%2Fname:7b?x=/../y", None),
        ("DELETE", "/v1/responses/resp_1", None),
    ],
)
def test_a_request_arrives_as_it_was_sent(model, server, method, path, body):
    headers = {"Authorization": "Bearer " + "j" * 20_000, "anthropic_beta": "a, b", "Cookie": "c=3"}
    assert fetch(model, body, path, method, **headers) == fetch(server, body, path, method, **headers)
    for each in model.seen:
        del each.headers["Connection"], each.headers["Content-Length"]
    direct, passed = ((each.command, each.path, each.body, dict(each.headers)) for each in model.seen)
    assert passed == direct


@pytest.mark.parametrize("path", [CHAT, "/v1/other"])
@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, reply("Fine.")),
        (200, b"\xff not JSON"),
        (204, b""),
        (400, b'{"error": {"message": "No."}}'),
        (429, b'{"error":"Slow down."}'),
        (503, b"<html>Busy</html>"),
    ],
)
def test_an_answer_comes_back_as_it_was_sent(model, server, path, status, body):
    headers = [*LIMITS, "Content-Type: a/b", f"X-Long: {'x' * 20_000}"]
    model.script = lambda _: whole(body, status, *headers)
    with send(server, asking("Hi"), path) as response:
        assert (response.status, response.read(), len(model.seen)) == (status, body, 1)
        assert set(headers) <= {f"{name}: {value}" for name, value in response.getheaders()}
    assert "Cookie" not in model.seen[0].headers


def test_a_header_that_is_not_utf_8_stops_nothing(model, server):
    model.script = lambda _: whole(reply("Fine."), 200, "X-Place: Zürich")
    assert fetch(server, asking("Hi"), X_Title="Café") == (200, reply("Fine."))


def test_a_stream_has_the_same_bytes(model, server):
    body = b": ping\n\n" + event("é").replace(b"\\u00e9", "é".encode()) + event("", "stop") + b"data: [DONE]"
    model.script = lambda _: [STREAM, *(chunk(bytes([each])) for each in body), END]
    assert fetch(server, asking("Hi")) == (200, body)


def test_a_stream_that_breaks_off_does_so_for_the_agent(model, server):
    for pieces in ([STREAM, chunk(event("Hel"))], [head(200, "Content-Length: 999"), event("Hel")]):
        model.script = lambda _, pieces=pieces: pieces
        with pytest.raises(http.client.IncompleteRead) as caught:
            fetch(server, asking("Hi"))
        assert caught.value.partial == event("Hel")


def test_a_server_that_hangs_up_gives_a_502_and_is_asked_once(model, server):
    model.script = lambda _: []
    assert (fetch(server, asking("Hi"))[0], len(model.seen)) == (502, 1)


@pytest.mark.parametrize("encoding", [*PACKERS, "br"])
@pytest.mark.parametrize("damage", [b"", b"damaged"])
def test_compressed_bodies_pass_both_ways(model, server, encoding, damage):
    packed = (PACKERS.get(encoding, bytes)(each) for each in (asking("Hi"), reply("Fine.")))
    asked, said = (each[:12] + damage + each[12:] for each in packed)
    model.script = lambda _: whole(said, 200, f"Content-Encoding: {encoding}")
    with send(server, asked, Content_Encoding=encoding) as response:
        assert (response.read(), response.getheader("Content-Encoding")) == (said, encoding)
    assert [(each.body, each.headers["Content-Encoding"]) for each in model.seen] == [(asked, encoding)]


ODD_BODIES = [
    b"",
    b"\xff\xfe not JSON",
    b"[1]",
    b"[" * 100_000,
    b'{"messages": %s}' % (b"[" * 700 + b"]" * 700),
    b'{"messages": 7, "input": {"a": null}, "conversation": [[]], "system": [3]}',
    b'{"messages": [null, 1, [], {"role": []}, {"role": "assistant", "tool_calls": 3}]}',
    b'{"messages": [{"role": "user", "content": "\\ud800\\u0000", "name": "\\udc00", "n": NaN}]}',
    b'{"conversation": "\\ud800", "previous_response_id": {}, "input": "Hi", "model": "\\ud800"}',
    *(
        b'{"messages": [{"role": "user", "content": "Hi", "x": %s}]}' % (b"[" * depth + b"]" * depth)
        for depth in (200, 480, 950)
    ),
]


@pytest.mark.parametrize("options", [(), SILENT_CRITIC, (*SILENT_CRITIC[:2], "--min-step", 0)])
def test_no_body_breaks_the_passing_or_the_storing(study_path, options):
    with Raw() as model, recording(model.url, *options) as server:
        for number, body in enumerate(ODD_BODIES):
            model.script = lambda each: whole(reply("Fine \ud800") if each.path == CHAT else each.body)
            for run in ("", "", f"/runs/{number}", f"/runs/{number}"):
                assert fetch(server, body, run + CHAT) == (200, reply("Fine \ud800"))
                for path in ("/v1/responses", "/v1/messages"):
                    assert fetch(server, body, run + path) == (200, body)
        fetch(server, asking("The last one"))
    assert ["The last one", "Fine \ufffd"] in texts_in(study_path)
    assert "not JSON" in json.dumps(texts_in(study_path))


def test_each_piece_is_passed_on_as_it_comes_and_kept_if_the_agent_hangs_up(study_path):
    taken, hung_up = threading.Semaphore(0), threading.Event()

    def script(request):
        yield STREAM
        for text in ("One, ", "two, "):
            assert taken.acquire(timeout=30)
            yield chunk(event(text))
        request.rfile.read(1)
        hung_up.set()

    with Raw(script) as model, recording(model.url) as server:
        with send(server, asking("Count")) as response:
            for text in ("One, ", "two, "):
                taken.release()
                assert response.read(len(event(text))) == event(text)
        assert hung_up.wait(30)
    [texts] = texts_in(study_path)
    assert (texts[:2], "broke off" in texts[2]) == (["Count", "One, two, "], True)


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_call_is_recorded(study_path, encoding):
    pack = PACKERS[encoding]
    with (
        Raw(lambda _: whole(pack(reply("Fine.")), 200, f"Content-Encoding: {encoding}")) as model,
        recording(model.url) as server,
    ):
        fetch(server, pack(asking("Hi")), Content_Encoding=encoding)
    assert texts_in(study_path) == [["Hi", "Fine."]]


def test_a_server_that_is_down_is_named(study_path):
    # The port is ours, but nothing listens on it.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        with recording(address) as server:
            status, body = fetch(server, asking("Hi"))
    assert (status, f"cannot reach {address}" in json.loads(body)["error"]["message"]) == (502, True)
    assert "HTTP 502" in texts_in(study_path)[0][1]


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_only_the_named_server_gets_anything(host):
    """Some model servers print 0.0.0.0 as their address, and it leads to loopback too."""
    with Raw() as other, Raw(lambda _: whole(b"", 307, f"Location: {other.url}/models")) as model:
        proxies = {f"{kind}_proxy": f"http://{other.address}" for kind in ("http", "https", "all")}
        proxies |= {"no_proxy": ""}
        environment = os.environ | proxies | {name.upper(): value for name, value in proxies.items()}
        with recording(model.url.replace("127.0.0.1", host), env=environment) as server:
            with send(server, asking("Hi")) as response:
                assert (response.status, response.getheader("Location")) == (307, f"{other.url}/models")
            for path in (f"{other.url}/models", f"/v1//{other.address}/v1", f"/v1/@{other.address}"):
                assert fetch(server, None, path, "GET", Host=other.address)[0] == 307
            for path in (f"//{other.address}/v1/models", "/v1/../admin", "/v1/%2e%2E/admin", "/admin"):
                assert fetch(server, None, path, "GET")[0] == 404
            assert fetch(server, None, other.address, "CONNECT")[0] in (403, 404)
    assert (other.seen, [each.path[:4] for each in model.seen]) == ([], ["/v1/"] * 4)


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


@pytest.mark.parametrize("path", [CHAT, "/v1/traces", "/v1/models"])
@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("POST", {"Origin": "https://page.example", "Content_Type": "text/plain"}),
        ("POST", {"Origin": "null"}),
        ("OPTIONS", {"Origin": "http://localhost:3000", "Access_Control_Request_Method": "POST"}),
        ("GET", {"Sec_Fetch_Site": "cross-site"}),
        ("POST", {"Host": "page.example"}),
        ("POST", {"Host": "127.0.0.1.page.example:80"}),
        ("POST", {"Host": "[:x"}),
    ],
)
def test_web_pages_are_refused(model, server, path, method, headers):
    with send(server, asking("Hi"), path, method, **headers) as response:
        assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (403, None)
    assert model.seen == []


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_node_s_fetch_is_no_web_page(model, server):
    code = "fetch(process.argv[1], {method: 'POST', body: '{}'}).then(r => r.text()).then(console.log)"
    done = subprocess.run(["node", "-e", code, f"{server.url}/chat/completions"], capture_output=True)
    assert done.stdout.strip() == reply("Hello.")


def test_a_large_request_is_refused_before_its_body_and_another_is_invited(model, server):
    start = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: "
    assert exchange_bytes(server, f"{start}{LARGEST_BODY + 1}\r\n\r\n".encode())[9:12] == b"413"
    assert exchange_bytes(server, f"{start}{LARGEST_BODY}\r\n\r\n".encode())[9:12] == b"100"
    endless = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    assert exchange_bytes(server, endless + chunk(bytes(LARGEST_BODY + 1)))[9:12] == b"413"
    assert model.seen == []


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_request_that_unpacks_to_too_much_is_refused(model, server, encoding):
    body = PACKERS[encoding](bytes(LARGEST_BODY + 1))
    assert (fetch(server, body, Content_Encoding=encoding)[0], model.seen) == (413, [])


def test_a_request_that_is_not_http_is_not_printed():
    start = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\n".encode()
    with Raw() as model, recording(model.url) as server:
        for rest in (
            b"Authorization: Bearer sk-0123456789\0",
            b"Transfer-Encoding: chunked\r\n\r\nsk-0123456789",
        ):
            assert exchange_bytes(server, start + rest + b"\r\n\r\n")[9:12] == b"400"
    assert "0123456789" not in server.printed
