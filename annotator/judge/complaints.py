"""What a server's error means. Providers agree on neither status nor shape, so its words count too.

Lost connections, time-outs, rate limits and HTTP 408, 409 and 5xx are retried three times, after the delay
that the server asks for. What it rejects is replaced: a strict schema by JSON mode and then plain text, a
system message by the opening of the first user message, and `max_tokens` by its newer name and then no cap. A
rejected temperature or seed is left out.
"""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

LONGEST_WAIT = 120


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


BAD_KEY = _any_of(
    r"(invalid|incorrect|wrong|missing|expired|\bno|valid)[ _](x-)?(api[ _-]?key|auth|credential)",
    r"api[ _-]?key[ _](is |has )?(not |invalid|expired|missing|required)|unauthenticated|unauthori[sz]ed",
    "authentication[ _](error|fail)",
)
# "Quota" and "billing" are not enough: Gemini and Groq use them of a limit that lifts in seconds.
NO_CREDIT = _any_of(
    r"(insufficient|not enough|out of|\bno|\bany|all available|more)[ _](account )?(credit|balance|fund)",
    r"(credits?|balance)[ _](is )?(too low|insufficient|not enough|exhausted|depleted)|credits are depleted",
    "insufficient_quota|spend(ing)?[ _]limit|hard[ _]limit|payment required|arrearage",
)
RATE_LIMIT = _any_of("rate[ _-]?limit|too many requests|resource_exhausted")
TOO_LONG = _any_of(
    r"context[ _](length|size|window|limit)|(?<!took )(?<!taking )too[ _](long|large)|too many (\w+ )?tokens",
    r"max_(model|seq)_len|(prompt|input|sequence) length|token limit|reduce the length",
    r"(token|prompt|input).{0,60}(exceed|(more|longer) than).{0,30}(max|limit)",
    r"tokens.{0,30}must be <|must have less than \d+ tokens",
)
NO_MODEL = _any_of(
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|pinned to",
    r"model\b.{0,120}(not found|not exist)",
)
FILTERED = _any_of(
    r"content[ _](filter|policy|management|exists risk)|invalid_prompt|prohibited|inappropriate|moderation",
    r"\bsafety\b|guardrail|data_?inspection|^(refusal|recitation|blocklist|spii|sensitive)$",
)
ABOUT_FORMAT = _any_of("response_format|json_schema|json_object|grammar")
ABOUT_ROLES = _any_of(
    r'\broles?\b(?!":)', "(system|developer)[ _](message|prompt|instruction)|must alternate"
)
ABOUT_CAP = _any_of(
    r"max(imum)?[ _]?(new|output|completion)?[ _]?tokens\b(?! allowed)|(output|completion) tokens"
)
UNSUPPORTED = _any_of("unsupported|not (supported|permitted|allowed)|unknown|unrecogni[sz]ed")

#: Under these keys an error repeats the request or the answer, whose words are not the server's.
_ECHOES = {"input", "flagged_input", "failed_generation", "content"}
_CODE = re.compile(r'"(?:code|status|status_code)": "?([45]\d\d)\b')
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({'|'.join(_SECONDS)})[a-z]* ?"
_DELAY = re.compile(
    rf"(?:retry|try again|wait|resets?)[\w ]{{0,12}}?[\\\": ]+((?:{_AMOUNT})+|(?<=: )[\d.]+)", re.IGNORECASE
)


def read_complaint(status: int, body: str) -> tuple[int, str]:
    """The status and the words of an error. One that came with HTTP 200 may have its status inside."""

    def own(table: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if key not in _ECHOES}

    with suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body, object_hook=own), ensure_ascii=False)
    inner = _CODE.search(body)
    return int(inner[1]) if inner and status < 300 else status, body


def _seconds(text: str) -> float:
    """From "20", "1m30s", a date or a Unix time. 0 for anything else."""
    if re.fullmatch(r"\d+(\.\d+)?", text):
        number = float(text)
        return number if number < 1e9 else (number if number < 1e12 else number / 1000) - time.time()
    for read in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            return read(text).timestamp() - time.time()
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_AMOUNT, text.lower()))


def delay_asked(headers: Mapping[str, str], said: str) -> float:
    """How many seconds the server wants to be left alone."""
    texts = [match[1] for match in _DELAY.finditer(said)]
    texts += [value + "ms" * name.endswith("-ms") for name, value in headers.items() if "retry-after" in name]
    return max([0, *map(_seconds, texts)])


def time_to_reset(headers: Mapping[str, str]) -> float:
    """The headers tell of every limit, even a daily one that was not reached, so a far one is passed over."""
    resets = (_seconds(value) for name, value in headers.items() if re.search("rate-?limit.*reset", name))
    return max([0, *(seconds for seconds in resets if seconds <= LONGEST_WAIT)])
