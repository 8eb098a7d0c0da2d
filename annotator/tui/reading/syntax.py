"""Making JSON and code readable. Input past a bound is shown as it is."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from rich.style import Style

from annotator.tui.toolkit.theme import BOLD, Theme

if TYPE_CHECKING:
    from pygments.lexer import Lexer

StyleRun = tuple[int, int, Style]

MAX_TEXT = 100_000
_MAX_CODE = 12_000
_MAX_DEPTH = 40
_JSON_START = re.compile(r"\s{0,40}[\[{]")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|\[\s*\]|\{\s*\}|[\[\]{},:]|[^\s\[\]{},:"]+')
_MARKDOWN = re.compile(
    r"^ {0,8}```(?P<language>[\w+#-]{0,20}+)[^\n`]*+\n(?P<code>(?s:.*?))(?:^ {0,8}```|\Z)"
    r"|(?P<strong>^#{1,6} .+|\*\*[^*\n]{1,200}\*\*)|`[^`\n]{1,200}`",
    re.MULTILINE,
)


def may_be_json(text: str) -> bool:
    return len(text) <= MAX_TEXT and _JSON_START.match(text) is not None


def pretty_json(text: str, theme: Theme) -> tuple[str, list[StyleRun]] | None:
    """Indent a JSON object or array, or give None for any other text.

    It works on tokens, not parsed values, so that long numbers and repeated keys stay as written.
    """
    if not may_be_json(text):
        return None
    try:
        json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None
    tokens = _JSON_TOKEN.findall(text)
    shown: list[str] = []
    spans: list[StyleRun] = []
    depth = size = 0
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        if depth > _MAX_DEPTH:
            return None
        piece, style = _json_piece(token, following, "\n" + "  " * depth, theme)
        shown.append(piece)
        spans.append((size, size + len(piece), style))
        size += len(piece)
    return "".join(shown), spans


def _json_piece(token: str, following: str, newline: str, theme: Theme) -> tuple[str, Style]:
    if token in ("{", "[", ","):
        return token + newline, theme.dim
    if token in ("}", "]"):
        return newline + token, theme.dim
    if token == ":":
        return ": ", theme.dim
    if token[0] in "[{":
        return token[0] + token[-1], theme.dim
    if token[0] != '"':
        return token, theme.number
    if "\\" in token:
        value = json.loads(token)
        if "\n" in value and following != ":":
            inner = newline + "  "
            return '"""' + inner + value.replace("\n", inner) + newline + '"""', theme.text
        token = json.dumps(value, ensure_ascii=False)
    return token, theme.accent if following == ":" else theme.good


def markdown_spans(text: str, theme: Theme) -> list[StyleRun]:
    """Styles for fenced code, inline code, headings and bold. The markers stay in the text."""
    spans: list[StyleRun] = []
    budget = _MAX_CODE
    for found in _MARKDOWN.finditer(text, 0, MAX_TEXT):
        if found["code"] is None:
            spans.append((*found.span(), BOLD if found["strong"] else theme.accent))
            continue
        start, end = found.span("code")
        code = found["code"][:budget]
        budget -= len(code)
        spans.append((found.start(), start, theme.dim))
        spans.extend(_code_spans(code, found["language"].lower(), start, theme))
        spans.append((end, found.end(), theme.dim))
    return spans


opening_spans = lru_cache(maxsize=4)(markdown_spans)


def _code_spans(code: str, language: str, offset: int, theme: Theme) -> Iterator[StyleRun]:
    lexer = _lexer(language) if code and language else None
    if lexer is None:
        return
    styles = {
        "Comment": theme.dim,
        "Keyword": theme.accent + BOLD,
        "Word": theme.accent + BOLD,
        "Builtin": theme.accent,
        "Tag": theme.accent,
        "Function": BOLD,
        "Class": BOLD,
        "String": theme.good,
        "Number": theme.number,
        "Inserted": theme.good,
        "Deleted": theme.bad,
    }
    for start, kind, value in lexer.get_tokens_unprocessed(code):
        if style := next((styles[name] for name in kind if name in styles), None):
            yield offset + start, offset + start + len(value), style


@lru_cache(maxsize=64)
def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
