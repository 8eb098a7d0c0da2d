"""What was added for speed gives the same result as the plain way."""

from itertools import product

from annotator.importers.chat.messages import MessageReader
from annotator.model.errors import DataError
from annotator.model.identity import trace_id
from annotator.model.traces.trace import Part, Step, Trace
from annotator.store.traces.traces import add_trace, load_trace

ABSENT = object()
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
CHOICES = {
    "role": ["user", "assistant", "system", "tool", "Tool", "critic", ABSENT],
    "content": ["hello", "", None, 0, [{"type": "text", "text": "block"}], ABSENT],
    "name": ["look", "", 7, ABSENT],
    "tool_call_id": ["c1", None, ABSENT],
    "tool_calls": [[CALL], [CALL, CALL], [], None, "wrong", ABSENT],
    "extra": [1, ABSENT],
}


def outcome(read, message):
    reader = MessageReader("solver")
    reader.step({"role": "assistant", "tool_calls": [CALL]})
    try:
        return read(reader, message), reader.step({"role": "tool", "tool_call_id": "c1", "content": "next"})
    except DataError as error:
        return str(error)


def test_usual_messages_read_as_any_other_would():
    for values in product(*CHOICES.values()):
        message = {key: value for key, value in zip(CHOICES, values, strict=True) if value is not ABSENT}
        assert outcome(MessageReader.step, message) == outcome(MessageReader._any_step, message), message


def test_awkward_steps_come_back_as_they_were_stored(db):
    def steps(odd):
        return [
            Step("a", [Part("text", "-1")], locator="-1"),
            Step("a", [Part("text", "x", is_error=False)], parent=0, locator=""),
            Step("a", []),
            Step("a", [Part("tool_call", odd, f'"\\\n\0é{odd}', ""), Part("tool_result", "", is_error=True)]),
        ]

    trace = Trace(steps("\ud800"), name="\ud800", task="\ud800")
    trace.id = trace_id(trace)
    add_trace(db, trace)
    assert load_trace(db, trace.id) == Trace(steps("\ufffd"), name="\ufffd", task="\ufffd", id=trace.id)
