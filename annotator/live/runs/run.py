"""One run in progress: its calls, and what the critic has done in it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import islice
from secrets import token_hex

from annotator.importers.contract import MALFORMED, cause_of
from annotator.importers.spans.envelopes import RawSpan
from annotator.importers.spans.payloads import prompt_messages
from annotator.importers.spans.span import Message
from annotator.live.calls.exchange import Answer, Exchange, Repeats
from annotator.live.calls.replay import Replay
from annotator.live.calls.wire import Api, Reply, as_chat, is_kept_by_server, turns_in, with_remarks
from annotator.live.runs.agents import plays_user
from annotator.live.runs.policy import CriticError, Policy
from annotator.model.traces.trace import RecordedIntervention

#: Sends a request's body to the model server, or for None the agent's own, and gives the whole answer.
Ask = Callable[[bytes | None], Awaitable[Answer]]


def _is_reference(turn: object) -> bool:
    return isinstance(turn, dict) and turn.get("type") == "item_reference"


@dataclass(eq=False)
class LiveRun:
    """`token` is its part of an address. `earlier_actions` came before the server first saw it."""

    policy: Policy | None = None
    replay: Replay | None = None
    token: str = field(default_factory=lambda: token_hex(8))
    #: Its own for ever, whereas a user may give a token again.
    identity: str = field(default_factory=lambda: token_hex(12))
    name: str = ""
    earlier_actions: int = 0
    exchanges: list[Exchange] = field(default_factory=list)
    telemetry: list[RawSpan] = field(default_factory=list)
    #: Since when it has had something that is not stored, and when it last changed, by `time.monotonic`.
    unsaved_since: float | None = None
    changed: float = field(default_factory=time.monotonic)
    _repeats: Repeats = field(default_factory=Repeats)
    _fired: int = 0
    #: For each appended warning, how many turns come before it; None until a request has carried it.
    _warnings: list[int | None] = field(default_factory=list)

    @property
    def interventions(self) -> int:
        return sum(each.intervention is not None for each in self.exchanges)

    @property
    def critic_errors(self) -> list[str]:
        return [each.critic_error for each in self.exchanges if each.critic_error]

    def touch(self) -> None:
        self.changed = time.monotonic()
        self.unsaved_since = self.unsaved_since or self.changed

    def begin(self, api: Api, body: bytes) -> Exchange:
        exchange = Exchange(len(self.exchanges), api, body, time.time(), repeats=self._repeats)
        self.exchanges.append(exchange)
        return exchange

    def finish(self, exchange: Exchange) -> None:
        exchange.end = time.time()
        self.touch()

    def end(self) -> None:
        """The agent is done. It may have left on a stream's last event, before that call was closed."""
        for each in self.exchanges:
            if each.end is None:
                self.finish(each)

    def whole_prompt(self, exchange: Exchange) -> list[Message]:
        """With the earlier turns and items, where the model server keeps those."""
        if exchange.api != "responses":
            return exchange.prompt
        before = [each for each in self.exchanges[: exchange.number] if each.is_action]
        turns, latest = list(turns_in(exchange.api, exchange.request)), exchange
        for earlier in reversed(before) if is_kept_by_server(exchange.request) else ():
            previous, thread = (latest.request.get(key) for key in ("previous_response_id", "conversation"))
            same_thread = thread and thread == earlier.request.get("conversation")
            if same_thread or (previous and previous == earlier.reply.id):
                turns[:0] = [*turns_in(earlier.api, earlier.request), *earlier.reply.messages]
                latest = earlier
        if any(map(_is_reference, turns)):
            items = {item.get("id"): item for each in before for item in each.reply.messages}
            # One that is in no reply was reasoning with nothing to read, or came before this run.
            turns = [items.get(turn.get("id")) if _is_reference(turn) else turn for turn in turns]
        return prompt_messages(exchange.request | {"input": turns}) if turns else exchange.prompt

    def _is_users(self, exchange: Exchange) -> bool:
        """A critic leaves a simulated user alone. One that turns out to talk to nobody is the agent."""
        if not (self.policy and self.policy.scorer and plays_user(exchange.prompt)):
            return False
        return len(self.exchanges) == 1 or not all(plays_user(each.prompt) for each in self.exchanges)

    def may_fire(self) -> bool:
        """Whether the next reply must be held for the critic."""
        if self.policy is None or self._fired >= self.policy.budget:
            return False
        actions = (each for each in self.exchanges if each.is_action and not self._is_users(each))
        return self.earlier_actions + len(list(islice(actions, self.policy.min_step))) >= self.policy.min_step

    def remarks_for(self, exchange: Exchange) -> list[tuple[int, str]]:
        """Each appended warning stays where it was first put, so that a cached prompt stays valid."""
        if not (self.policy and self.policy.feedback and self._warnings) or self._is_users(exchange):
            return []
        end, is_kept = len(turns_in(exchange.api, exchange.request)), is_kept_by_server(exchange.request)
        due = [end if place is None else place for place in self._warnings if place is None or not is_kept]
        self._warnings = [end if place is None else place for place in self._warnings]
        return [(place, self.policy.feedback) for place in sorted(due)]

    async def vetted(
        self, exchange: Exchange, proposed: Answer, remarks: list[tuple[int, str]], ask: Ask
    ) -> Answer:
        """The answer to give the agent. Whatever goes wrong here, it gets the proposed one."""
        assert self.policy
        if (reply := exchange.read(proposed)).error or self._is_users(exchange):
            return proposed
        try:
            if not reply.messages:
                raise CriticError("the critic was not asked, as the reply was to be made in the background")
            score = exchange.score = await self.policy.score(
                as_chat(exchange.api, [*self.whole_prompt(exchange), *reply.messages])
            )
            # Another call of this run may have used up the budget meanwhile.
            if (score is not None and score <= self.policy.threshold) or self._fired >= self.policy.budget:
                return proposed
            self._fired += 1
            if self.policy.mechanism == "append":
                self._warnings.append(None)
                self._intervened(exchange, None)
                return proposed
            return await self._rolled_back(exchange, proposed, reply, remarks, ask)
        except (CriticError, *MALFORMED) as error:
            is_ours = isinstance(error, CriticError)
            exchange.critic_error = str(error) if is_ours else f"the critic was not asked: {cause_of(error)}"
            return proposed

    def _intervened(self, exchange: Exchange, withdrawn: str | None) -> None:
        assert self.policy
        feedback = self.policy.feedback or None
        exchange.intervention = RecordedIntervention(
            self.policy.mechanism, exchange.score, feedback, withdrawn
        )
        if self.replay:
            self.replay.end()

    async def _rolled_back(
        self, exchange: Exchange, proposed: Answer, reply: Reply, remarks: list[tuple[int, str]], ask: Ask
    ) -> Answer:
        """The new reply is not scored in its turn, so a step has one intervention at most."""
        assert self.policy
        try:
            if exchange.request.get("conversation"):
                raise CriticError(
                    "the critic fired, but the model server had kept the reply in its conversation"
                )
            if feedback := self.policy.feedback:
                remarks = [*remarks, (len(turns_in(exchange.api, exchange.request)), feedback)]
            retry = await ask(with_remarks(exchange.api, exchange.request, remarks) if remarks else None)
            if error := exchange.read(retry).error:
                exchange.discarded.append(retry)
                raise CriticError(f"the critic fired, but asking again failed, so the reply stood: {error}")
        except BaseException:
            self._fired -= 1
            raise
        exchange.discarded.append(proposed)
        self._intervened(exchange, reply.text)
        return retry
