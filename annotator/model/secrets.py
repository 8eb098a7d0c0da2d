"""Finding a known key in a text."""

import re
from urllib.parse import quote

#: A shorter key is a stand-in such as "x", which must not be cut out of the middle of words.
SHORTEST_SECRET = 8


def key_pattern(key: str) -> str:
    if len(key) < SHORTEST_SECRET:
        return rf"\b{re.escape(key)}\b"
    return "|".join(map(re.escape, (key, quote(key, safe=""), key.replace("/", "\\/"))))
