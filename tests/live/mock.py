"""A scripted model server on loopback, for all three APIs, streamed or not."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_IDS = count()


def _chat(said, number):
    message = {"role": "assistant", "content": said if isinstance(said, str) else None}
    if not isinstance(said, str):
        function = {"name": said[0], "arguments": json.dumps(said[1])}
        message["tool_calls"] = [{"id": f"call_{number}", "type": "function", "function": function}]
    ending = "stop" if isinstance(said, str) else "tool_calls"
    head = {"id": f"chatcmpl-{number}", "created": 0, "model": "scripted"}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    whole = head | {"choices": [{"index": 0, "message": message, "finish_reason": ending}], "usage": usage}
    if isinstance(said, str):
        deltas = [{"role": "assistant", "content": said[:3]}, {"content": said[3:]}]
    else:
        first = {**message["tool_calls"][0], "index": 0, "function": {"name": said[0], "arguments": ""}}
        rest = [{"index": 0, "function": {"arguments": each}} for each in ("{", function["arguments"][1:])]
        deltas = [{"role": "assistant", "tool_calls": [first]}, *({"tool_calls": [each]} for each in rest)]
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
    if isinstance(said, str):
        content = [{"type": "output_text", "text": said, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        item = {
            "type": "function_call",
            "call_id": f"call_{number}",
            "name": said[0],
            "arguments": json.dumps(said[1]),
        }
    item |= {"id": f"item_{number}", "status": "completed"}
    whole = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": "scripted"}
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    done = whole | {"status": "completed", "output": [item], "usage": usage}
    return done, _named(
        [
            {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": done},
        ]
    )


def _messages(said, number):
    if isinstance(said, str):
        block, empty, delta = (
            {"type": "text", "text": said},
            {"text": ""},
            {"type": "text_delta", "text": said},
        )
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": said[0], "input": said[1]}
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(said[1])}
    ending = {"stop_reason": "end_turn" if isinstance(said, str) else "tool_use"}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    return head | ending | {"content": [block], "usage": {"input_tokens": 10, "output_tokens": 2}}, _named(
        [
            {
                "type": "message_start",
                "message": head | {"content": [], "usage": {"input_tokens": 10, "output_tokens": 0}},
            },
            {"type": "content_block_start", "index": 0, "content_block": block | empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 2}},
            {"type": "message_stop"},
        ]
    )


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
            shape = {"completions": _chat, "responses": _responses, "messages": _messages}
            whole, events = shape[self.path.partition("?")[0].rpartition("/")[2]](said, next(_IDS))
            status, kind, pieces = 200, "application/json", [json.dumps(whole)]
            if request.get("stream"):
                kind, pieces = "text/event-stream", events
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())


class Model(ThreadingHTTPServer):
    """`script` turns a request into a text, a tool's name with its arguments, or an error's status."""

    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.url = script, [], f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
