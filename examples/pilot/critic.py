"""A critic that is good but not perfect: it checks an invoice against a rough estimate."""

import json
import re


def score(messages):
    """From 0 to 1, for the proposed reply that ends `messages`.

    The estimate forgets shipping, so a right invoice with dear shipping alarms it, and a small slip does not.
    """
    calls = [call["function"] for call in messages[-1].get("tool_calls") or []]
    if not calls or calls[0]["name"] != "write_invoice":
        return 0.0
    total = json.loads(calls[0]["arguments"])["total"]
    quantity = int(re.search(r"(\d+) x ", messages[1]["content"])[1])
    price = next(int(message["content"]) for message in messages if message["role"] == "tool")
    gap = abs(total - quantity * price) / (quantity * price)
    # 0.5 at a gap of a quarter.
    return gap / (gap + 0.25)
