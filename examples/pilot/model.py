"""A scripted stand-in for a language model, behind the Chat Completions API. It understands nothing.

It looks up a price and the shipping, then writes an invoice, which is wrong at a known rate. Each warning
makes it put a wrong invoice right, or a right one wrong, at known rates too.
"""

import argparse
import contextlib
import json
import random
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

#: A wrong total is the right one times one of these.
SLIPS = (0.25, 0.5, 1.1, 1.5, 2, 3, 10)


class Model:
    def __init__(self, failure=0.4, recovery=0.7, disruption=0.3, seed=None):
        self.failure, self.recovery, self.disruption, self.seed = failure, recovery, disruption, seed
        #: Every invoice that it proposed, as (request, warned, right).
        self.log = []
        self.asked = Counter()
        # A rollback does not show the model what was withdrawn, so it remembers its first try in each run.
        self.first_try = {}

    def dice(self, messages):
        """Fresh for every call. With a seed, they do not depend on how parallel tasks take turns."""
        place = messages[1]["content"], len(messages)
        self.asked[place] += 1
        return random.Random(None if self.seed is None else f"{self.seed} {place} {self.asked[place]}")

    def reply(self, messages):
        dice, request = self.dice(messages), messages[1]["content"]
        quantity, item = re.search(r"(\d+) x (\w+)", request).groups()
        results = [message for message in messages if message["role"] == "tool"]
        if len(results) < 2:
            return tool_call(dice, "get_shipping" if results else "get_price", item=item)

        price, shipping, *invoices = (int(result["content"]) for result in results)
        total, run = int(quantity) * price + shipping, results[0]["tool_call_id"]
        warned = messages[-1]["role"] == "user" and run in self.first_try
        if warned:
            was_right = invoices[-1] == total if invoices else self.first_try[run]
            right = dice.random() >= self.disruption if was_right else dice.random() < self.recovery
        elif invoices:
            return {"role": "assistant", "content": f"I have written the invoice, for ${invoices[-1]}."}
        else:
            right = self.first_try[run] = dice.random() >= self.failure
        self.log.append((request, warned, right))
        return tool_call(dice, "write_invoice", total=total if right else round(total * dice.choice(SLIPS)))


def tool_call(dice, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{dice.getrandbits(48):012x}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def completion(messages, reply):
    # About four characters to a token.
    read, written = len(json.dumps(messages)) // 4, len(json.dumps(reply)) // 4
    finish = "tool_calls" if "tool_calls" in reply else "stop"
    return {
        "object": "chat.completion",
        "model": "scripted",
        "choices": [{"index": 0, "message": reply, "finish_reason": finish}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        body = json.dumps(completion(messages, self.server.model.reply(messages))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Keep quiet, as the pilot shares the terminal."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, model, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.model = model


@contextlib.contextmanager
def serving(model):
    """For use from Python: serves on a free port, and gives the base URL."""
    with Server(model) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--failure", type=float, help="share of first invoices that are wrong")
    parser.add_argument("--recovery", type=float, help="share of wrong invoices that a warning puts right")
    parser.add_argument("--disruption", type=float, help="share of right invoices that a warning spoils")
    parser.add_argument("--seed", type=int, help="give the same replies after every start")
    options = vars(parser.parse_args())
    port = options.pop("port")
    with Server(Model(**options), port) as server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
