"""Which run a request belongs to: the one in its address, or else the one whose conversation it continues."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from annotator.importers.chat.messages import MessageReader
from annotator.importers.contract import MALFORMED
from annotator.importers.spans.span import Message
from annotator.importers.values import as_text
from annotator.live.exchange import Exchange
from annotator.live.policy import Policy
from annotator.live.run import LiveRun
from annotator.live.wire import Api, as_chat, turns_in

#: A reply or a call's id of this length is no coincidence, so it finds its run even if old turns were edited.
_DISTINCTIVE = 24


def _last_words(messages: list[Message]) -> str | None:
    """The id of the model's latest call, or else what it last said."""
    with suppress(*MALFORMED):
        for message in reversed(messages):
            if (step := MessageReader().step(message)).by_agent and step.kind != "thought":
                return step.parts[-1].call_id or step.parts[-1].readable.strip()
    return None


def _dialogue(exchange: Exchange) -> list[Message]:
    """Without the instructions, which change when another agent takes over."""
    turns = turns_in(exchange.api, exchange.request)
    return [
        each
        for each in turns
        if not isinstance(each, dict) or each.get("role") not in ("system", "developer")
    ]


class Runs:
    """With `policy`'s critic, runs begin as requests come if it is `open`. Otherwise each must be added."""

    def __init__(self, policy: Policy | None = None, *, open: bool = False) -> None:
        self._policy, self._open = policy, open
        self._by_token: dict[str, LiveRun] = {}
        #: The run of requests that name none.
        self.default: LiveRun | None = None
        self._unindexed: list[tuple[LiveRun, Exchange]] = []
        #: The exchanges that nothing has continued yet, by what a continuation would quote.
        self._ends: dict[str | bytes, list[tuple[LiveRun, Exchange]]] = defaultdict(list)

    def __iter__(self) -> Iterator[LiveRun]:
        return iter(list(self._by_token.values()))

    def add(self, run: LiveRun) -> LiveRun:
        self._by_token[run.token] = run
        return run

    def forget(self, run: LiveRun) -> None:
        del self._by_token[run.token]
        for key, ends in list(self._ends.items()):
            ends[:] = [each for each in ends if each[0] is not run]
            if not ends:
                del self._ends[key]

    def named(self, token: str | None, trace: str | None = None) -> LiveRun | None:
        """`trace` is the id of a telemetry trace, which stands in where the address names no run."""
        if token is None and self.default:
            return self.default
        if (key := token or trace) and self._open and key not in self._by_token:
            self.add(LiveRun(self._policy, token=key, name=token or ""))
        return self._by_token.get(key or "")

    def begin(
        self, token: str | None, trace: str | None, api: Api, body: bytes
    ) -> tuple[LiveRun, Exchange] | None:
        """None if there is no such run."""
        if run := self.named(token, trace):
            return run, run.begin(api, body)
        if not self._open:
            return None
        exchange = Exchange(0, api, body, 0)
        run = self._continued_by(exchange) or self._new_run(exchange)
        begun = run.begin(api, body)
        begun.request = exchange.request
        self._unindexed.append((run, begun))
        return run, begun

    def _new_run(self, first: Exchange) -> LiveRun:
        run = self.add(LiveRun(self._policy))
        with suppress(*MALFORMED):
            if self._policy:
                run.earlier_actions = sum(
                    each["role"] == "assistant" for each in as_chat(first.api, first.prompt)
                )
        return run

    def _index(self) -> None:
        waiting = []
        for run, each in self._unindexed:
            # An agent may go on as soon as it has read the last event, before the stream is closed.
            if (reply := each.reply).messages and not reply.error:
                for key in filter(
                    None, (reply.id if each.api == "responses" else None, _last_words(reply.messages))
                ):
                    self._ends[key].append((run, each))
            elif each.end:
                self._ends[each.body].append((run, each))
            else:
                waiting.append((run, each))
        self._unindexed = waiting

    def _continued_by(self, new: Exchange) -> LiveRun | None:
        self._index()
        if thread := new.request.get("conversation"):
            return self.named(None, f"conversation {as_text(thread)}")
        previous, said = as_text(new.request.get("previous_response_id")), _dialogue(new)
        # A client sends a request again if it failed.
        keys: list[str | bytes] = [new.body, previous, _last_words(said) or ""]
        for key in filter(None, keys):
            ends = self._ends.get(key, [])
            fitting = [
                each for each in ends if key == previous or said[: len(old := _dialogue(each[1]))] == old
            ]
            if fitting or (len(ends) == 1 and len(key) >= _DISTINCTIVE):
                chosen = max(fitting or ends, key=lambda each: len(_dialogue(each[1])))
                ends.remove(chosen)
                return chosen[0]
        return None
