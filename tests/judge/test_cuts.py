import re

import pytest

from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.store.reviews.history import put_review
from annotator.store.reviews.reviews import load_reviews
from tests.judge.replies import answer, completion, steps_shown
from tests.support import store_trace

CLEAN = '{"findings": []}'


def prose(steps):
    return ["The agent looked at the booking, and then asked whether it should go on. " * 5] * steps


def tokens_in(request):
    return sum(len(message["content"]) for message in request["messages"]) // 4


def counting(count):
    """A server that reports `count` of the prompt's true tokens."""
    return lambda request: completion(CLEAN, tokens=count(tokens_in(request)))


def using(usage):
    def reply(request):
        status, body, headers = completion(CLEAN)
        return status, {**body, "usage": usage(tokens_in(request))}, headers

    return reply


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(lambda true: 2050 if true > 4096 else true, id="half of the context"),
        pytest.param(lambda true: min(true, 8192), id="a few tokens over a power of two"),
        pytest.param(lambda true: min(true, 8000), id="a round limit"),
        pytest.param(lambda true: min(true, 6321), id="a quarter lost at an odd limit"),
    ],
)
def test_a_cut_prompt_fails_and_the_advice_fits(db, server, judge, count):
    store_trace(db, steps=prose(72))
    server.reply = counting(count)
    result = judge(code=1).json
    assert 8192 < tokens_in(server.requests[0]) < 8600
    [review] = load_reviews(db)
    assert (review.status, review.skip_reason, review.covered) == ("skipped", "too long", ())
    assert (result["completed"], result["maybe_cut"]) == (0, 1)
    error = result["failed"][0]["error"]
    assert "context size" in error
    assert judge("--max-chars", re.search(r"--max-chars (\d+)", error)[1]).json["completed"] == 1


def test_no_size_is_advised_where_none_would_fit(db, server, judge):
    store_trace(db)
    server.reply = counting(lambda _: 100)
    assert "--max-chars" not in judge(code=1).json["failed"][0]["error"]


def test_a_limit_shown_by_a_second_prompt_withdraws_the_first_review(db, server, judge):
    for name, steps in (("short", 20), ("first", 72), ("second", 76)):
        store_trace(db, name, steps=prose(steps))
    finding = '{"findings": [{"step": 0, "mode": "1.1", "quote": "The agent"}]}'
    server.reply = lambda request: completion(finding, tokens=min(tokens_in(request), 8100))
    result = judge("--concurrency", 1, code=1).json
    assert sorted(each["name"] for each in result["failed"]) == ["first", "second"]
    assert (result["completed"], result["labels"], result["maybe_cut"]) == (1, 1, 2)
    failed = load_reviews(db, status="skipped")
    assert [(each.covered, each.labels, each.whole_trace) for each in failed] == [((), [], False)] * 2


def test_one_cut_window_fails_the_trace(db, server, judge):
    store_trace(db, steps=prose(60))
    server.reply = lambda request: completion(
        CLEAN, tokens=1026 if 30 in [step["step"] for step in steps_shown(request)] else tokens_in(request)
    )
    assert judge("--max-chars", 14_000, code=1).json["failed"][0]["reason"] == "too long"


@pytest.mark.parametrize(
    "usage",
    [
        lambda true: None,
        lambda true: {"prompt_tokens": 0},
        lambda true: {"prompt_tokens": true, "prompt_tokens_details": None},
        lambda true: {"prompt_tokens": true, "prompt_tokens_details": {"cached_tokens": true - 1}},
        lambda true: {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": true - 9}},
        lambda true: {"prompt_tokens": 9, "cache_read_input_tokens": true - 9},
        lambda true: {"prompt_tokens": 9, "cache_creation_input_tokens": true - 9},
    ],
)
def test_a_cache_or_no_count_is_no_cut(db, server, judge, usage):
    store_trace(db, steps=prose(20))
    server.reply = using(usage)
    assert (judge().json["completed"], len(server.requests)) == (1, 1)


def test_a_cache_that_goes_unmentioned_is_no_cut(db, server, judge):
    def reply(request):
        cached = request["messages"][0]["content"].startswith("You review")
        return completion(CLEAN, tokens=tokens_in({"messages": request["messages"][cached:]}))

    store_trace(db, steps=prose(3))
    server.reply = reply
    assert judge().json["completed"] == 1


def test_a_count_that_is_round_by_chance_is_no_cut(db, server, judge):
    store_trace(db, steps=prose(72))
    server.reply = counting(lambda true: true - tokens_in(server.requests[0]) + 8192)
    assert (judge().json["completed"], len(server.requests)) == (1, 2)


@pytest.mark.parametrize("filler", [" ", "="])
def test_text_that_takes_few_tokens_is_no_cut(db, server, judge, filler):
    store_trace(db, steps=["a" + filler * 30_000 + "b"])
    server.reply = counting(lambda _: 1100)
    assert judge().json["completed"] == 1


def test_a_cut_review_stored_as_complete_does_not_count_and_is_judged_again(db, server, judge):
    def counted():
        return len(list(select_reviews(db, Purpose.CONSENSUS, Scope(include_models=True))))

    store_trace(db)
    server.reply = lambda _: answer((0, "1.1", "x"))
    judge()
    [review] = load_reviews(db)
    review.metadata["maybe_cut"] = True
    put_review(db, review, actor="m", action="judge")
    assert counted() == 0
    server.reply = lambda _: answer()
    assert judge().json["completed"] == 1
    assert (counted(), load_reviews(db)[0].labels) == (1, [])
