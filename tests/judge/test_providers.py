"""The ways in which servers differ. The bodies are synthetic, in the providers' words."""

import time

import pytest

from annotator.judge.complaints import delay_asked, time_to_reset
from annotator.store.reviews.reviews import load_reviews
from tests.judge.replies import answer, completion, error
from tests.support import store_trace

CLEAN = '{"findings": []}'
SHAPES = {
    "object": lambda words: (400, {"error": {"message": words}}, {}),
    "list": lambda words: (400, [{"error": {"code": 400, "message": words}}], {}),
    "text": lambda words: (400, words, {}),
    "with 200": lambda words: (200, {"error": words}, {}),
}


@pytest.fixture(autouse=True)
def trace(db):
    return store_trace(db)


@pytest.fixture
def outcome(judge, server):
    def run(reply):
        server.reply = lambda _: reply
        result = judge(code=1).json
        return result["stopped"] or result["failed"][0]["reason"]

    return run


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ("The input token count (40000) exceeds the maximum number of tokens allowed (32768).", "too long"),
        ("API key not valid. Please pass a valid API key.", "ANNOTATOR_JUDGE_KEY"),
        ("Your credit balance is too low to access the Anthropic API.", "out of credit"),
        ("The prompt triggered our content management policy.", "refusal"),
    ],
)
def test_an_error_of_any_shape_is_understood_at_once(outcome, server, shape, words, meaning):
    assert meaning in outcome(SHAPES[shape](words))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "meaning"),
    [
        (
            error(400, "This model's maximum prompt length is 131072 but the request contains 537812"),
            "too long",
        ),
        (error(400, "prompt token count of 9000 exceeds the limit of 8192"), "too long"),
        (error(400, "Range of input length should be [1, 30720]"), "too long"),
        (error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"), "too long"),
        (error(500, "the request exceeds the available context size"), "too long"),
        (error(429, "Request too large for m on tokens per min (TPM): Limit 6000"), "too long"),
        (error(429, "Too many tokens, please wait before trying again."), "server error"),
        (error(504, "The upstream took too long"), "server error"),
        (error(400, "Incorrect API key provided"), "ANNOTATOR_JUDGE_KEY"),
        (error(429, "Insufficient balance"), "out of credit"),
        (error(403, "Your team has used all available credits"), "out of credit"),
        (error(429, "Rate limit reached. Please try again in 1h12m3s."), "a wait of 72 minutes"),
        (error(403, "This model requires moderation, and your input was flagged"), "refusal"),
        ((200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, {}), "refusal"),
        (completion(CLEAN, "SAFETY"), "refusal"),
        (completion([{"type": "refusal", "refusal": "No"}, {"type": "text", "text": CLEAN}]), "refusal"),
        ((200, {"choices": [{"message": {"role": "a", "content": CLEAN}, "error": {}}]}, {}), "server error"),
        ((422, {"detail": [{"msg": "bad", "input": "insufficient funds"}]}, {}), "server error"),
        (error(400, "System role not supported"), "no system role"),
        (completion(f"<think>{CLEAN}"), "unreadable answer"),
        (completion(f"<think>{CLEAN}</think>"), "unreadable answer"),
        (completion(f"Hm.</think>I will not. {CLEAN}"), "unreadable answer"),
        (completion([{"type": "thinking", "text": CLEAN}]), "unreadable answer"),
    ],
)
def test_what_an_error_means(outcome, reply, meaning):
    assert meaning in outcome(reply)


@pytest.mark.parametrize(
    "content",
    [
        "Fine.\n</think>\n\n@",
        "<thinking>The log has </think> in it.</thinking>@",
        "[THINK]Fine.[/THINK]```json\n@\n```",
        "◁think▷Fine.◁/think▷@",
        "<seed:think>Fine.</seed:think>@",
        "<think>Fine.</think><answer>@</answer>",
        "<|channel|>analysis<|message|>Fine.<|end|><|start|>assistant<|channel|>final<|message|>@<|return|>",
        "@",
    ],
)
def test_reasoning_is_passed_over(db, judge, server, content):
    finding = '{"findings": [{"step": 0, "mode": "1.1", "quote": "</think>"}]}'
    server.reply = lambda _: completion(content.replace("@", finding))
    assert judge().json["labels"] == 1


def test_an_answer_in_chunks(judge, server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Fine."}]}
    server.reply = lambda _: completion([thinking, {"type": "text", "text": CLEAN}])
    assert judge().json["completed"] == 1


@pytest.mark.parametrize(
    "rejection",
    [
        error(400, "System role not supported"),
        error(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_the_system_text_moves_into_the_first_question(db, judge, server, rejection):
    store_trace(db, "second")
    server.reply = lambda request: rejection if request["messages"][0]["role"] == "system" else answer()
    judge("--concurrency", 1)
    (system, user), (merged,), _ = (request["messages"] for request in server.requests)
    assert merged == {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}
    assert [review.metadata["system_role"] for review in load_reviews(db)] == [False, False]


@pytest.mark.parametrize(
    ("words", "then"),
    [
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 8192),
        ("max_tokens is too large: 8192. This model supports at most 4096 completion tokens", None),
        ("This model's maximum context length is 4096 tokens. However, you requested 9100 tokens", None),
    ],
)
def test_a_rejected_cap_is_found_out_once(db, judge, server, words, then):
    store_trace(db, "second")
    server.reply = lambda request: error(400, words) if "max_tokens" in request else answer()
    assert judge("--concurrency", 1).json["completed"] == 2
    assert server.requests[0]["max_tokens"] == 8192
    assert [request.get("max_completion_tokens") for request in server.requests[1:]] == [then, then]


@pytest.mark.parametrize(("cap", "advice"), [(7, "raise --max-tokens"), (99, "raise its context size")])
def test_a_truncated_answer_says_whose_limit_it_met(judge, server, cap, advice):
    server.reply = lambda _: completion(CLEAN, "length")
    assert advice in judge("--max-tokens", cap, code=1).json["failed"][0]["error"]


@pytest.mark.parametrize(
    ("headers", "said", "seconds"),
    [
        ({}, '{"retryDelay": "20s"}', 20),
        ({}, r"{\"retryDelay\": \"26s\"}", 26),
        ({}, "Please try again in 1m7.5s. Need more tokens?", 67.5),
        ({}, "Please try again in 250ms.", 0.25),
        ({}, "Please retry after 6 seconds.", 6),
        ({}, '{"retry_after": 12}', 12),
        ({"retry-after": "90"}, "", 90),
        ({"retry-after-ms": "1500"}, "", 1.5),
        ({"retry-after": "Thu, 01 Jan 2026 00:00:30 GMT"}, "", 30),
        ({"retry-after": "soon"}, "Limit 6000 tokens", 0),
        ({"x-ratelimit-reset-requests": "2m59.56s", "x-ratelimit-reset-tokens": "7.66s"}, "", 7.66),
        ({"x-ratelimit-reset": "1767225640000"}, "", 40),
        ({"anthropic-ratelimit-tokens-reset": "2026-01-01T00:00:09Z"}, "", 9),
    ],
)
def test_the_delay_that_a_server_asks_for(monkeypatch, headers, said, seconds):
    monkeypatch.setattr(time, "time", lambda: 1_767_225_600)
    assert (delay_asked(headers, said) or time_to_reset(headers)) == pytest.approx(seconds)


@pytest.mark.parametrize("status", [429, 200])
def test_a_rate_limit_is_waited_out_aloud(judge, server, status):
    words = "You exceeded your current quota, please check your plan and billing details. Please retry in 2s."
    limited = status, [{"error": {"code": 429, "message": words}}], {}
    server.reply = lambda _: limited if len(server.requests) == 1 else answer()
    assert judge().err.count("waiting out a rate limit") == 1
