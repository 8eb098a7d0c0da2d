"""Stored studies depend on these ids, so each is worked out here from the text that is hashed."""

import hashlib

import pytest

from annotator.model.identity import stable_id, trace_id
from annotator.model.traces.trace import Part, RecordedIntervention, Step, Trace

CALL = Part("tool_call", '{"q": 1}', "look", "c1")
RESULT = Part("tool_result", "né\n", "look", "c1", True)
CASES = [
    (
        Trace([Step("user", [Part("text", "Hi")], locator="0", metadata={"left": "out"})], name="left out"),
        '[null,null,null,null,null,["user",[],"message",null,null,[["text",null,null,null,2]]]]Hi',
    ),
    (
        Trace(
            [
                Step("a", [Part("reasoning", "😀"), CALL], "tool_call", ("b", "c")),
                Step("look", [RESULT], "tool_result", (), 0, None, RecordedIntervention("append", 1e-07)),
            ],
            source_id="run-1",
            task='Say "é"\n\x01',
            task_id="7",
            repeat=0,
            success=False,
        ),
        '["run-1","Say \\"é\\"\\n\\u0001","7",0,false,'
        '["a",["b","c"],"tool_call",null,null,[["reasoning",null,null,null,1],["tool_call","look","c1",null,8]]],'
        '["look",[],"tool_result",0,["append",1e-07,null,null],[["tool_result","look","c1",true,3]]]]'
        '😀{"q": 1}né\n',
    ),
    (
        Trace([Step("a\ud800", [Part("text", "\ud83d"), Part("text", "\ude00")])]),
        '[null,null,null,null,null,["a\ufffd",[],"message",null,null,'
        '[["text",null,null,null,1],["text",null,null,null,1]]]]\ufffd\ufffd',
    ),
]


def digest(text):
    return hashlib.sha256(f"annotator-id-1\n{text}".encode()).hexdigest()[:24]


@pytest.mark.parametrize(("trace", "hashed"), CASES, ids=["plain", "every field", "lone surrogates"])
def test_a_trace_id_is_the_hash_of_its_outline_and_texts(trace, hashed):
    assert trace_id(trace) == digest(hashed)


def test_other_ids_are_the_hash_of_their_fields():
    assert stable_id("run", "é", None, 1) == digest('["run","é",null,1]')
