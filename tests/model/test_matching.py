import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.model import matching
from annotator.model.errors import UsageError
from annotator.model.escapes import decoded, unescaped
from annotator.model.matching import Pattern, Phrase, folded

APART = unicodedata.normalize("NFD", "Café")
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    ("sought", "text", "marked"),
    [
        ("lock", "a DEADLOCKED thread", "LOCK"),
        ("存", "库存不足", "存"),
        ("CAFÉ", f"au {APART} noir", APART),
        (APART, "ß ß café", "café"),
        ("STRASSE", "die  Straße da", "Straße"),
        ("straße", "STRASSE", "STRASSE"),
        ("istanbul", "in İstanbul", "İstanbul"),
        ("ΟΔΟΣ", "η οδος", "οδος"),
        ("fm-1.3", "see FM-1.3.", "FM-1.3"),
        ('"100%*', 'say "100%*"', '"100%*'),
        ("a\0b", "\0 a\0b", "a\0b"),
        ("no such", "x\n\n no\n   such file", "no\n   such"),
    ],
)
def test_a_phrase_is_found_and_located(sought, text, marked):
    assert Phrase(sought).is_in(text)
    assert [text[start:end] for start, end in Phrase(sought).stretches(text)] == [marked]


@pytest.mark.parametrize(("sought", "text"), [("1.3", "1x3"), ("a%", "ab"), ("cafe", APART), ("a b", "ab")])
def test_a_phrase_is_literal(sought, text):
    assert not Phrase(sought).is_in(text)


@pytest.mark.parametrize("sought", ["库存", "😀", "out of stock", 'said "no"', "C:\\new", "é"])
@pytest.mark.parametrize("write", [json.dumps, ascii, lambda value: json.dumps(json.dumps(value))])
def test_escapes_are_seen_through(sought, write):
    text = write({"a": '库存 😀 é out of\nstock, said "no" in C:\\new'})
    assert Phrase(sought).is_in(text)
    assert Phrase(sought).folded in folded(decoded(text))


def test_an_escape_is_found_as_written_too():
    assert Phrase("\\u5e93").is_in(json.dumps("库"))
    assert Phrase("new").is_in("C:\\new")


@pytest.mark.parametrize(
    "code", ['print("a\\n")', '"""Doc."""\nx = "\\t"', "[print('\\n') for x in y]", "C:\\new", "\\text{a}"]
)
def test_code_is_shown_as_written(code):
    assert decoded(code) == code
    assert decoded(json.dumps({"code": code})) == f'{{"code": "{code}"}}'


@pytest.mark.parametrize("text", ['"C:\\new"', '{"path": "C:\\new\\dir"}'])
def test_a_path_that_nobody_escaped_is_shown_as_written(text):
    assert decoded(text) == text


@quick
@given(st.text())
def test_unescaping_undoes_json(text):
    assert unescaped(json.dumps(text)[1:-1]) == text


@quick
@given(st.text("aAsSßé e\u0301\n库", max_size=30), st.sampled_from(["a", "ss", "é", "库", "a a"]))
def test_every_stretch_holds_the_phrase(text, sought):
    stretches = list(Phrase(sought).stretches(text))
    assert len(stretches) == folded(text).count(sought)
    assert sought == "ss" or all(folded(text[start:end]) == sought for start, end in stretches)


def test_a_pattern_ignores_case_and_sees_through_escapes():
    assert Pattern(r"^exit \d+库").is_in(json.dumps("x\nEXIT 12库"))
    assert not Pattern("(?-i)exit").is_in("EXIT")


@pytest.mark.parametrize("bad", ["(", "*", "a{2,1}", "\\", "(?P<1>a)", "(" * 5000])
def test_a_bad_pattern_is_refused(bad):
    with pytest.raises(UsageError, match="not a regular expression"):
        Pattern(bad)


@pytest.mark.parametrize("huge", ["a{100000000}", "((a{999}){999}){999}"])
def test_a_pattern_too_large_to_compile_is_refused(huge):
    with pytest.raises(UsageError, match="too many times"):
        Pattern(huge)


def test_a_pattern_that_runs_away_is_stopped(monkeypatch):
    monkeypatch.setattr(matching, "_PATTERN_SECONDS", 0.05)
    with pytest.raises(UsageError, match="takes too long"):
        Pattern("^(a|aa)+$").is_in("a" * 80 + "!")
