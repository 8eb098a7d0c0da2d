"""Which run a request belongs to: the one in its address, or else the one whose conversation it continues."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from annotator.importers.contract import MALFORMED
from annotator.importers.spans.envelopes import RawSpan
from annotator.importers.spans.span import Message
from annotator.importers.values import as_text
from annotator.live.calls.exchange import Exchange
from annotator.live.calls.wire import Api, as_chat, is_instruction, last_words, turns_in
from annotator.live.runs.policy import Policy
from annotator.live.runs.run import LiveRun
from annotator.live.runs.telemetry import tells_of

#: A reply or a call's id of this length is no coincidence, so it finds its run even if old turns were edited.
_DISTINCTIVE = 24


def _dialogue(exchange: Exchange) -> list[Message]:
    """Without the instructions, which change when another agent takes over."""
    return [each for each in turns_in(exchange.api, exchange.request) if not is_instruction(each)]


class Runs:
    """With `policy`'s critic, runs begin as requests come if it is `open`. Otherwise each must be added."""

    def __init__(self, policy: Policy | None = None, *, open: bool = False) -> None:
        self._policy, self._open = policy, open
        self._by_token: dict[str, LiveRun] = {}
        #: By the id of a telemetry trace, where the address names no run.
        self._by_trace: dict[str, LiveRun] = {}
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
        self._by_token.pop(run.token, None)
        self._by_trace = {trace: each for trace, each in self._by_trace.items() if each is not run}
        for key, ends in list(self._ends.items()):
            ends[:] = [each for each in ends if each[0] is not run]
            if not ends:
                del self._ends[key]

    def named(self, token: str | None) -> LiveRun | None:
        if token is None:
            return self.default
        if self._open and token not in self._by_token:
            self.add(LiveRun(self._policy, token=token, name=token))
        return self._by_token.get(token)

    def of_span(self, token: str | None, span: RawSpan) -> LiveRun | None:
        """Where the address names no run, a span's whole trace joins the run whose call it tells of."""
        if (run := self.named(token)) or not self._open:
            return run
        if (own := self._by_trace.get(span.trace)) and own.exchanges:
            return own
        callers = [each for each in self if tells_of(span, each.exchanges)]
        run = callers[0] if len(callers) == 1 else own or self.add(LiveRun(self._policy))
        if own and own is not run:
            run.telemetry += own.telemetry
            self.forget(own)
        self._by_trace[span.trace] = run
        return run

    def _of_thread(self, thread: str) -> LiveRun:
        return self._by_token.get(thread) or self.add(LiveRun(self._policy, token=thread))

    def begin(
        self, token: str | None, trace: str | None, api: Api, body: bytes
    ) -> tuple[LiveRun, Exchange] | None:
        """`trace` is the id of the request's telemetry trace. None if there is no such run."""
        if run := self.named(token):
            return run, run.begin(api, body)
        if not self._open:
            return None
        exchange = Exchange(0, api, body, 0)
        run = self._by_trace.get(trace or "") or self._continued_by(exchange) or self._new_run(exchange)
        if trace:
            self._by_trace[trace] = run
        begun = run.begin(api, body)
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
                    None, (reply.id if each.api == "responses" else None, last_words(reply.messages))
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
            return self._of_thread(f"conversation {as_text(thread)}")
        previous, said = as_text(new.request.get("previous_response_id")), _dialogue(new)
        # A client sends a request again if it failed.
        keys: list[str | bytes] = [new.body, previous, last_words(said) or ""]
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
