"""The short cut for usual messages gives the same steps as the reader of any message."""

from itertools import product

from annotator.importers.chat.messages import MessageReader
from annotator.model.errors import DataError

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
