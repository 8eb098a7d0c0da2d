import socket
import sys

import pytest

from annotator.judge.server import Server
from annotator.store.reviews.reviews import load_reviews
from tests.judge.replies import answer, completion, error
from tests.support import store_trace

KEY = "synthetic-key-0123456789"


@pytest.fixture(autouse=True)
def trace(db):
    return store_trace(db)


def test_there_is_no_default_server(cli, judge, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert "no default" in cli("judge", "--model", "m", code=2).err
    assert "Nothing was sent" in cli("judge", "--model", "m", "--dry-run").out
    monkeypatch.setenv("ANNOTATOR_JUDGE_URL", server.url)
    assert "Judged 1 of 1 trace as m" in cli("judge", "--model", "m").out


def test_the_missing_extra_is_named(judge, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "mast-annotator[judge]" in judge(code=2).err


def test_openais_variables_and_proxies_stay_away_from_a_local_server(judge, server, serve, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {KEY}\nAuthorization: Bearer {KEY}")
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    judge()
    assert KEY not in str(server.headers)
    assert "authorization" not in server.headers[0]
    assert proxy.requests == []


def test_openais_key_is_for_openai_alone(judge, monkeypatch):
    # Server only parses; nothing is contacted.
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert Server("https://api.openai.com/v1").key == KEY
    assert Server("http://api.openai.com/v1").key == Server("https://api.openai.com.invalid/v1").key == ""


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(401, f"bad key {KEY[:15]}***"), 1),
        (error(404, f"nothing for {KEY}"), 1),
        (error(500, "x" * 250 + KEY), 1),
        (completion(f"Your key is {KEY}"), 1),
        (answer((0, KEY, "x")), 1),
        (answer((0, "1.1", KEY)), 0),
    ],
)
def test_an_echoed_key_is_neither_shown_nor_stored(judge, server, monkeypatch, tmp_path, reply, code):
    monkeypatch.setenv("ANNOTATOR_JUDGE_KEY", KEY + "\n")
    server.reply = lambda _: reply
    result = judge(code=code)
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    stored = "".join(path.read_text("latin-1") for path in tmp_path.glob("study.db*"))
    assert KEY[:13] not in result.out + result.err + stored


@pytest.mark.parametrize("shape", ["http://me:{key}@{host}/v1", "http://{host}/v1?key={key}", "{host}/{key}"])
def test_a_url_with_a_key_is_refused_without_repeating_it(judge, server, shape):
    result = judge("--url", shape.format(key=KEY, host=f"127.0.0.1:{server.server_port}"), code=2)
    assert KEY not in result.err
    assert server.requests == []


def test_a_redirect_is_not_followed(judge, server, serve):
    elsewhere = serve()
    server.reply = lambda _: error(307, Location=f"{elsewhere.url}/chat/completions")
    assert "redirects" in judge(code=1).err
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(401), "set ANNOTATOR_JUDGE_KEY"),
        (error(404), "check --model"),
        (error(400, "The model `m` does not exist"), "check --model"),
        (error(402), "out of credit"),
    ],
)
def test_a_fault_for_every_trace_stops_the_run(db, judge, server, reply, advice):
    store_trace(db, "second")
    server.reply = lambda _: reply
    assert advice in judge("--concurrency", 1, code=1).err
    assert (len(server.requests), load_reviews(db)) == (1, [])


def test_no_server(db, judge, monkeypatch):
    monkeypatch.setattr("annotator.judge.client.RETRIES", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = judge("--url", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", code=1)
    assert "cannot be reached" in result.err
    assert load_reviews(db) == []


def test_a_server_that_keeps_failing_is_left_alone(db, judge, server):
    for name in "abcdefg":
        store_trace(db, name)
    server.reply = lambda _: error(503)
    assert len(judge("--concurrency", 1, code=1).json["failed"]) == 5


@pytest.mark.parametrize("status", [408, 409, 429, 503])
def test_passing_errors_are_retried(judge, server, status):
    server.reply = lambda _: error(status) if len(server.requests) <= 3 else answer()
    assert judge().json["completed"] == 1


def test_a_time_out_is_a_failed_review(judge, server, monkeypatch):
    monkeypatch.setattr("annotator.judge.client.RETRIES", 0)
    server.reply = lambda _: None
    assert judge("--timeout", 0.05, code=1).json["failed"][0]["reason"] == "time-out"


@pytest.mark.parametrize(("accepted", "requests"), [("json_schema", 3), ("json_object", 4), ("text", 5)])
def test_what_a_server_lacks_is_found_out_once(db, judge, server, accepted, requests):
    def reply(request):
        if "temperature" in request:
            return error(400, "Unsupported value: 'temperature'")
        return (
            answer() if request.get("response_format", {"type": "text"})["type"] == accepted else error(422)
        )

    store_trace(db, "second")
    server.reply = reply
    judge("--concurrency", 1)
    assert len(server.requests) == requests
    assert [review.metadata["response_format"] for review in load_reviews(db)] == [accepted] * 2
