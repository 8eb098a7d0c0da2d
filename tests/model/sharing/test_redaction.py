import json
import random

from annotator.model.reviews.review import Quote
from annotator.model.sharing.redaction import Redactor
from tests.keys import key, noise, private_key
from tests.support import make_review, make_trace


def redacted(value):
    redactor = Redactor()
    redactor.learn(value)
    return redactor.redact(value)


def test_a_value_has_one_stand_in_however_it_is_written():
    texts = [
        "b@example.com",
        "a@example.com",
        r"b\u0040example.com",
        private_key(),
        json.dumps(private_key()),
    ]
    assert redacted(texts) == ["[EMAIL-1]", "[EMAIL-2]", "[EMAIL-1]", "[PRIVATE_KEY-1]", '"[PRIVATE_KEY-1]"']


def test_a_stand_in_does_not_depend_on_the_value():
    assert (
        redacted({"a@example.com": key()})
        == redacted({"z@example.org": key(seed=1)})
        == {"[EMAIL-1]": "[KEY-1]"}
    )


def test_a_token_is_replaced_where_it_stands_alone_but_a_word_is_not():
    url = "pg://me:{}@db"
    texts = [
        f"T={noise(20)}",
        f"Bearer {noise(20)}",
        url.format("postgres"),
        url.format(12345678),
        "postgres 12345678",
    ]
    hidden = [url.format("[PASSWORD-1]"), url.format("[PASSWORD-2]")]
    assert redacted(texts) == ["T=[TOKEN-1]", "Bearer [TOKEN-1]", *hidden, "postgres 12345678"]


def test_a_stand_in_that_is_there_already_is_not_given_out():
    assert redacted("a@example.com is not [EMAIL-1]") == "[EMAIL-2] is not [EMAIL-1]"


def test_json_stays_valid():
    chance = random.Random(0)
    bits = [
        key(),
        key("ghp_", 36),
        private_key(),
        "a@example.com",
        "x://a:b",
        "Bearer ",
        *'\\"\n\b/@ n%é😀',
        "u0040",
    ]
    for _ in range(500):
        texts = ["".join(chance.choices(bits, k=6)) for _ in range(2)]
        inner = json.loads(redacted(json.dumps(json.dumps({"a": texts[0], "b": [texts[1]]}))))
        assert json.loads(inner).keys() == {"a", "b"}


def test_every_quote_still_points_at_its_text():
    text = f"a@example.com used {key('hf_', 30)} ok"
    trace, redactor = make_trace(steps=[text]), Redactor()
    [step] = redactor.redact(trace).steps
    for start in range(0, len(text), 3):
        for end in range(start + 1, len(text) + 1, 4):
            review = make_review(trace, "ann", [Quote.cut("root_cause", 0, trace.steps[0], 0, start, end)])
            [quote] = redactor.review(review, trace).marks.values()
            quote.check(step)
            assert quote.text.count("[") == quote.text.count("]")
    assert trace.steps[0].content == text
