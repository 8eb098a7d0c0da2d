"""Telling from a server's count of tokens that it dropped part of a prompt without a word.

A count under 95% of the last message's words, numbers and runs of signs is a cut. One that is too low for the
whole prompt, close to a round number, or the highest so far and the same for a prompt of another size, is in
doubt. The prompt is then sent again after some random characters. If the count does not rise it was cut, and
so were the run's earlier reviews with that count. These probes are not in the token totals.
"""

import os
import re
from collections.abc import Awaitable, Callable

from annotator.judge.prompt import Message, size_of
from annotator.judge.replies import Reply, Usage

#: Tokenisers split text about like this, and then further. A run of spaces or of one sign may be one token.
_PIECE = re.compile(r"[\W_]?[^\W\d_]+|\d{1,3}| ?[^\w\s]+")
#: A server that cuts keeps its context or half of it, give or take this many tokens.
_SLACK = 8
_SMALLEST_CONTEXT = 2000
#: Characters in a token: of prose, and fewer than nearly any trace has.
USUAL_TOKEN, DENSE_TOKEN = 4, 2.5


def fewest_tokens(messages: list[Message]) -> float:
    pieces = sum(len(_PIECE.findall(message["content"])) for message in messages)
    # Some servers do not count, but estimate.
    return 0.95 * min(pieces, size_of(messages) / USUAL_TOKEN)


def may_be_limit(count: int, messages: list[Message]) -> bool:
    """Whether a context could be this small, and the prompt larger."""
    size = sum(len(message["content"].encode()) for message in messages)
    return _SMALLEST_CONTEXT - _SLACK <= count < size / DENSE_TOKEN


class CutDetector:
    def __init__(self, ask_briefly: Callable[[list[Message]], Awaitable[Reply]]) -> None:
        self._ask_briefly = ask_briefly
        #: The highest count so far, and the size of the prompt that had it.
        self._highest = 0, 0
        #: The counts to which the server has cut a prompt.
        self.limits: set[int] = set()

    async def was_cut(self, messages: list[Message], usage: Usage) -> bool:
        if not (count := usage.read):
            return False
        # A cache that the server does not mention can account for the opening, which every request has.
        if usage.at_most >= fewest_tokens(messages[-1:]):
            fewest = fewest_tokens(messages)
            if usage.at_most >= fewest and not self._is_suspect(count, messages):
                return False
            if count not in self.limits and await self._counts_more(messages, count, fewest):
                return False
        self.limits.add(count)
        return True

    def _is_suspect(self, count: int, messages: list[Message]) -> bool:
        """Whether the count is round, or has stopped rising with the size of the prompts."""
        (highest, its_size), size = self._highest, size_of(messages)
        self._highest = max(self._highest, (count, size))
        stuck = abs(count - highest) <= _SLACK and abs(size - its_size) > size / 50
        is_round = any((count + _SLACK) % unit <= 2 * _SLACK for unit in (1000, 1024))
        return (stuck or is_round) and may_be_limit(count, messages)

    async def _counts_more(self, messages: list[Message], count: int, fewest: float) -> bool:
        """Random words in front defeat a cache, and raise any count that is not at a limit."""
        first, *rest = messages
        padded = {**first, "content": f"{os.urandom(64).hex(' ')}\n{first['content']}"}
        again = (await self._ask_briefly([padded, *rest])).usage
        return again.read > count + 2 * _SLACK and again.at_most >= fewest
