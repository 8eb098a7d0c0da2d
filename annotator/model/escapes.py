"""Text that a program wrote with backslash escapes, as JSON and Python's `repr` do."""

import re
from functools import lru_cache

ESCAPE = re.compile(
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|x[0-9a-fA-F]{2}|[bfnrt\\/\"'])"
)
#: How many times over a text may have been escaped.
DEEPEST = 4
_LETTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""")
# A string on its own is more often code or a path, unless it holds more data or spells out characters.
_OPENS = re.compile(r"""\s*(?:["']?[\[{]|["'].*?\\u[0-9a-fA-F]{4}|[A-Z]\w*\(\w+=)""")
# What lies between the strings of JSON or a repr: punctuation, numbers, constants, `Class(` and `field=`.
_BETWEEN = re.compile(r"(?:[\s\[\]{}(),:]|-?\d[\d.eE+-]*+|[A-Z]\w*+|[\w.]++[=(]|true|false|null)*+")


@lru_cache(maxsize=4096)
def meaning(escape: str) -> str:
    """The character that a match of `ESCAPE` stands for."""
    if len(escape) == 2:
        return _LETTERS.get(escape[1], escape[1])
    units = "".join(chr(int(digits, 16)) for digits in escape[2:].split("\\u"))
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unescaped(text: str) -> str:
    """With one layer of escapes undone, wherever they stand."""
    return ESCAPE.sub(lambda found: meaning(found[0]), text)


def decoded(text: str, depth: int = DEEPEST) -> str:
    """For reading: the strings of JSON or a repr say what they mean. Prose and code stay as written."""
    if not (depth and "\\" in text and _OPENS.match(text) and _BETWEEN.fullmatch(_STRING.sub(" ", text))):
        return text
    if "\\" in ESCAPE.sub("", text):
        # Whoever wrote it did not escape, and a reader should see that.
        return text
    return _STRING.sub(lambda one: one[0][0] + decoded(unescaped(one[0][1:-1]), depth - 1) + one[0][0], text)
