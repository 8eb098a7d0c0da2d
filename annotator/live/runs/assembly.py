"""A live run as a trace, by way of the readers of spans."""

from functools import partial
from itertools import pairwise

from annotator.importers.chat.messages import USER, first_request
from annotator.importers.spans.smolagents import plain_prompt
from annotator.importers.spans.span import Span
from annotator.importers.spans.steps import steps_from_spans
from annotator.importers.spans.telemetry import trace_from_records
from annotator.live.calls.exchange import Exchange
from annotator.live.runs.agents import Call, tell_apart
from annotator.live.runs.run import LiveRun
from annotator.live.runs.telemetry import agent_above, put_below, sent_once
from annotator.model.traces.trace import CRITIC_ERROR, CRITIC_SCORE, Trace


def locator_of(call: int) -> str:
    """The locator of the steps that a model call first shows: its new prompt, and then its reply."""
    return f"call {call}"


def _span(run: LiveRun, exchange: Exchange) -> Span:
    reply, notes = exchange.reply, {CRITIC_SCORE: exchange.score, CRITIC_ERROR: exchange.critic_error}
    others = {"other_choices": reply.other_choices} if reply.other_choices else {}
    return Span(
        locator_of(exchange.number),
        name="The model call",
        role="model",
        start=exchange.start,
        end=exchange.end,
        inputs=plain_prompt(run.whole_prompt(exchange)),
        outputs=reply.messages,
        error=reply.error,
        model=reply.model,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        metadata={key: value for key, value in notes.items() if value is not None} | others,
    )


def _in_order(run: LiveRun) -> list[Exchange]:
    """Calls that were made at once arrive in any order, so those that were replayed keep their first."""
    ended, numbers = [each for each in run.exchanges if each.end], run.replay.numbers if run.replay else {}
    replayed = iter(
        sorted((each for each in ended if each.number in numbers), key=lambda e: numbers[e.number])
    )
    return [next(replayed) if each.number in numbers else each for each in ended]


def _with_calls(run: LiveRun, telemetry: list[Span]) -> list[Span]:
    """What the proxy saw is what was said. Telemetry adds who said it, and what happened in between."""
    calls = [Call(_span(run, each), each.request.get("tools")) for each in _in_order(run)]
    put_below(telemetry, [call.span for call in calls])
    for last, call in pairwise(calls if run.replay else ()):
        call.span.start = max(call.span.start or 0, last.span.start or 0)
    by_id = {span.id: span for span in telemetry}
    spans = tell_apart(calls, [agent_above(call.span, by_id) for call in calls])
    for span in spans if any(each.role == "handoff" for each in telemetry) else ():
        span.to = None
    return telemetry + spans


def trace_of(run: LiveRun) -> Trace:
    """With its steps, task and model, and no steps if nothing happened. The run is left as it is."""
    if item := trace_from_records(sent_once(run.telemetry), partial(_with_calls, run)):
        trace = item.trace
    else:
        steps = steps_from_spans(_with_calls(run, []))
        models = (step.metadata.get("model") for step in steps if step.agent != USER)
        trace = Trace(steps, task=first_request(steps), model=next(filter(None, models), None))
    replies = {step.locator: step for step in trace.steps if step.by_agent or step.agent == USER}
    for each in run.exchanges:
        if each.intervention and (step := replies.get(locator_of(each.number))):
            step.intervention = each.intervention
    return trace
