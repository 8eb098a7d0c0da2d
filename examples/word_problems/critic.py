"""A critic of rules of thumb, which never works a problem out."""

import re

SIGNS = {"gives away": "-", "loses": "-", "more": "+", "boxes": "*", "shared": "/"}


def numbers(text):
    return sorted(re.findall(r"\d+", text))


def score(messages):
    asked, reply = messages[-2]["content"], messages[-1]["content"] or ""
    if asked.startswith("Calculator:"):
        # An answer should repeat what the calculator gave.
        return 0.1 if numbers(asked) and numbers(asked) == numbers(reply) else 0.9
    # A sum should use the problem's numbers, and the signs that its words suggest.
    written = re.split(r"[=\n]", reply)[0]
    signs = {sign for words, sign in SIGNS.items() if words in asked}
    return 0.1 if numbers(written) == numbers(asked) and signs <= set(written) else 0.9
