"""with_openai.py chat|responses|chained [stream]"""

import json
import sys

from ferries import INSTRUCTIONS, QUESTION, SCHEMA, finish, timetable
from openai import OpenAI

client, streams = OpenAI(), "stream" in sys.argv
tool = {"name": "timetable", "parameters": SCHEMA}


def chat():
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": QUESTION}]
    request = {"model": "m", "messages": messages, "tools": [{"type": "function", "function": tool}]}
    while True:
        if streams:
            with client.chat.completions.stream(**request) as stream:
                reply = stream.get_final_completion().choices[0].message
        else:
            reply = client.chat.completions.create(**request).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            result = timetable(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses():
    request = {"model": "m", "instructions": INSTRUCTIONS, "tools": [{"type": "function", **tool}]}
    request["input"] = [{"role": "user", "content": QUESTION}]
    while True:
        if streams:
            *_, last = client.responses.create(**request, stream=True)
            reply = last.response
        else:
            reply = client.responses.create(**request)
        results = [
            {
                "type": "function_call_output",
                "call_id": each.call_id,
                "output": timetable(**json.loads(each.arguments)),
            }
            for each in reply.output
            if each.type == "function_call"
        ]
        if not results:
            return reply.output_text
        if "chained" in sys.argv:
            request |= {"previous_response_id": reply.id, "input": results}
        else:
            request["input"] += [*reply.output, *results]


finish(chat() if "chat" in sys.argv else responses())
