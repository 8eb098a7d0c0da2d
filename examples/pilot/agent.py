"""An ordinary tool-using agent, which writes an invoice. It knows nothing of critics."""

import json
import os
from urllib.request import ProxyHandler, Request, build_opener

task = json.loads(os.environ["ANNOTATOR_TASK"])
invoices = []


def write_invoice(total):
    invoices.append(total)
    return total


#: Each has its function, its description and its parameters.
TOOLS = {
    "get_price": (lambda item: task["price"], "The price of one item.", {"item": {"type": "string"}}),
    "get_shipping": (lambda item: task["shipping"], "Shipping for an order.", {"item": {"type": "string"}}),
    "write_invoice": (write_invoice, "Write or replace the invoice.", {"total": {"type": "integer"}}),
}


def ask(messages):
    tools = [
        {"name": name, "description": description, "parameters": {"type": "object", "properties": parameters}}
        for name, (_, description, parameters) in TOOLS.items()
    ]
    body = {
        "model": "scripted",
        "messages": messages,
        "tools": [{"type": "function", "function": tool} for tool in tools],
    }
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    # The server is on this machine, so no proxy applies.
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)["choices"][0]["message"]


messages = [
    {"role": "system", "content": "You write invoices for a shop. The total includes shipping."},
    {"role": "user", "content": f"Order {task['task_id']}: {task['quantity']} x {task['item']}."},
]
for _ in range(10):
    reply = ask(messages)
    messages.append(reply)
    if not reply.get("tool_calls"):
        break
    for call in reply["tool_calls"]:
        tool = TOOLS[call["function"]["name"]][0]
        result = tool(**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})

expected = int(task["quantity"]) * int(task["price"]) + int(task["shipping"])
print(json.dumps({"success": invoices[-1:] == [expected]}))
