"""Traces recorded as trees of spans. A format makes `Span`s, and `steps_from_spans` does the rest.

Unwrapping files: envelopes, protobuf, recordings, telemetry.
What a span means: span, conventions, dialects, payloads, genai_messages.
One source's habits: adk, langchain_runs, smolagents, trail_labels.
From spans to a trace: tree, history, steps, facts, gaps.
"""

from annotator.importers.spans.span import Role, Span
from annotator.importers.spans.steps import steps_from_spans

__all__ = ["Role", "Span", "steps_from_spans"]
