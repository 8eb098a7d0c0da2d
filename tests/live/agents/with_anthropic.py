"""with_anthropic.py [stream]"""

import sys

from anthropic import Anthropic
from ferries import INSTRUCTIONS, QUESTION, SCHEMA, finish, timetable

client, messages = Anthropic(), [{"role": "user", "content": QUESTION}]
request = {
    "model": "m",
    "max_tokens": 100,
    "system": [{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
    "messages": messages,
    "tools": [{"name": "timetable", "input_schema": SCHEMA}],
}
while True:
    if "stream" in sys.argv:
        with client.messages.stream(**request) as stream:
            reply = stream.get_final_message()
    else:
        reply = client.messages.create(**request)
    if reply.stop_reason != "tool_use":
        break
    results = [
        {"type": "tool_result", "tool_use_id": block.id, "content": timetable(**block.input)}
        for block in reply.content
        if block.type == "tool_use"
    ]
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
finish(reply.content[-1].text)
