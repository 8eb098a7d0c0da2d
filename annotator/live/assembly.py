"""A live run as a trace, by way of the readers of spans."""

from annotator.importers.chat.messages import first_request
from annotator.importers.spans.span import Span
from annotator.importers.spans.steps import steps_from_spans
from annotator.importers.spans.telemetry import trace_from_records
from annotator.live.exchange import Exchange
from annotator.live.run import LiveRun
from annotator.model.traces.trace import Trace

#: Keys of a step's metadata.
CRITIC_SCORE, CRITIC_ERROR = "critic_score", "critic_error"


def locator_of(call: int) -> str:
    """The locator of the steps that a model call first shows: its new prompt, and then its reply."""
    return f"call {call}"


def _span(run: LiveRun, exchange: Exchange) -> Span:
    reply, notes = exchange.reply, {CRITIC_SCORE: exchange.score, CRITIC_ERROR: exchange.critic_error}
    return Span(
        locator_of(exchange.number),
        name="The model call",
        role="model",
        start=exchange.start,
        end=exchange.end,
        inputs=run.whole_prompt(exchange),
        outputs=reply.messages,
        error=reply.error,
        model=reply.model,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        metadata={key: value for key, value in notes.items() if value is not None},
    )


def trace_of(run: LiveRun) -> Trace:
    """With its steps, task and model, and no steps if nothing happened. The run is left as it is."""
    if not run.exchanges:
        item = trace_from_records(run.telemetry) if run.telemetry else None
        return item.trace if item else Trace([])
    steps = steps_from_spans(_span(run, each) for each in run.exchanges if each.end)
    replies = {step.locator: step for step in steps if step.by_agent}
    for each in run.exchanges:
        if each.intervention and (step := replies.get(locator_of(each.number))):
            step.intervention = each.intervention
    model = next((step.metadata["model"] for step in steps if "model" in step.metadata), None)
    return Trace(steps, task=first_request(steps), model=model)
