"""A scripted model server on loopback, for all three APIs, streamed or not."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_IDS = count()


def _split(said, number):
    """A reply's text, and its calls with their ids."""
    parts = said if isinstance(said, list) else [said]
    calls = [(f"{number}_{at}", *each) for at, each in enumerate(parts) if not isinstance(each, str)]
    return next((each for each in parts if isinstance(each, str)), None), calls


def _chat(said, number):
    text, calls = _split(said, number)
    message = {"role": "assistant", "content": text}
    deltas = [{"role": "assistant"}] + (
        [] if text is None else [{"content": text[:3]}, {"content": text[3:]}]
    )
    for index, (own, name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{own}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
        pieces = [call | {"function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": each}} for each in ("{", function["arguments"][1:])]
        deltas += [{"tool_calls": [each | {"index": index}]} for each in pieces]
    ending = "tool_calls" if calls else "stop"
    head = {"id": f"chatcmpl-{number}", "created": 0, "model": "scripted"}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    whole = head | {"choices": [{"index": 0, "message": message, "finish_reason": ending}], "usage": usage}
    choices = [{"delta": each, "finish_reason": None} for each in deltas] + [
        {"delta": {}, "finish_reason": ending}
    ]
    chunks = [
        head | {"object": "chat.completion.chunk", "choices": [each | {"index": 0}]} for each in choices
    ]
    chunks[-1]["usage"] = usage
    return whole | {"object": "chat.completion"}, [
        *(f"data: {json.dumps(each)}\n\n" for each in chunks),
        "data: [DONE]\n\n",
    ]


def _named(events):
    return [f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events]


def _responses(said, number):
    text, calls = _split(said, number)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    items = [] if text is None else [{"type": "message", "role": "assistant", "content": content}]
    items += [
        {"type": "function_call", "call_id": f"call_{own}", "name": name, "arguments": json.dumps(arguments)}
        for own, name, arguments in calls
    ]
    whole = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": "scripted"}
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        item |= {"id": f"item_{number}_{index}", "status": "completed"}
        if item["type"] == "message":
            empty, kind, delta = {"content": []}, "output_text", {"delta": text, "content_index": 0}
        else:
            empty, kind, delta = {"arguments": ""}, "function_call_arguments", {"delta": item["arguments"]}
        own = [
            {"type": "response.output_item.added", "item": item | empty},
            {"type": f"response.{kind}.delta", "item_id": item["id"], **delta},
            {"type": "response.output_item.done", "item": item},
        ]
        events += [each | {"output_index": index} for each in own]
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    done = whole | {"status": "completed", "output": items, "usage": usage}
    return done, _named([*events, {"type": "response.completed", "response": done}])


def _messages(said, number):
    text, calls = _split(said, number)
    blocks = [] if text is None else [{"type": "text", "text": text}]
    blocks += [
        {"type": "tool_use", "id": f"toolu_{own}", "name": name, "input": given} for own, name, given in calls
    ]
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    begun = head | {"content": [], "usage": {"input_tokens": 10, "output_tokens": 0}}
    events = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
        else:
            empty, delta = (
                {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    events += [
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]
    return head | ending | {"content": blocks, "usage": {"input_tokens": 10, "output_tokens": 2}}, _named(
        events
    )


def reply_to(api, said):
    """A reply as it comes whole, and its events as they are streamed."""
    return {"responses": _responses, "messages": _messages}.get(api, _chat)(said, next(_IDS))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(body)
        self.server.requests.append(request)
        said = self.server.script(request)
        if isinstance(said, int):
            status, kind, pieces = said, "application/json", [json.dumps({"error": {"message": "Not now."}})]
        else:
            whole, events = reply_to(self.path.partition("?")[0].rpartition("/")[2], said)
            status, kind, pieces = 200, "application/json", [json.dumps(whole)]
            if request.get("stream"):
                kind, pieces = "text/event-stream", events
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())


class Model(ThreadingHTTPServer):
    """`script` turns a request into a text, a tool's name with its arguments, several, or a status."""

    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.url = script, [], f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
