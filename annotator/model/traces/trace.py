"""Traces, their steps, and runs.

These are plain dataclasses, so that opening the interface does not pay for importing pydantic.
Files are validated by pydantic models at the point where they are read.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from annotator.model.escapes import decoded

StepKind = Literal["message", "thought", "tool_call", "tool_result", "handoff", "system", "event"]
PartType = Literal["text", "reasoning", "tool_call", "tool_result", "attachment"]
Mechanism = Literal["rollback", "append", "human", "other"]

#: The format of a trace that only stands in for a run whose labels were published without it.
PLACEHOLDER = "placeholder"
#: Keys of the metadata of a step that a live critic was asked about.
CRITIC_SCORE, CRITIC_ERROR = "critic_score", "critic_error"
#: The format of a trace that `record` or `pilot` made.
RECORDED = "recorded"
_NOT_AGENT_KINDS = frozenset({"tool_result", "system", "event"})
_NOT_AGENT_NAMES = frozenset({"user", "human", "system", "tool"})


def is_person(name: str) -> bool:
    return name.casefold() in ("user", "human")


@dataclass(slots=True)
class Part:
    """A typed piece of a step. For a tool call, `text` is the arguments and `name` the tool."""

    type: PartType
    text: str
    name: str | None = None
    call_id: str | None = None
    is_error: bool | None = None

    @property
    def readable(self) -> str:
        return f"{self.name or 'tool'}({self.text})" if self.type == "tool_call" else self.text

    @property
    def decoded(self) -> str:
        """For a person to read, without the escapes of any JSON in it."""
        return replace(self, text=decoded(self.text)).readable


@dataclass(slots=True)
class RecordedIntervention:
    """An intervention that the source says took place at a step."""

    mechanism: Mechanism
    score: float | None = None
    feedback: str | None = None
    rolled_back: str | None = None


@dataclass(slots=True)
class Step:
    """One step; its number is its place in the trace.

    `parent` is the number of the earlier step that started this step's subagent. `locator` is the source's
    own address for it. Where known, `metadata` has `model`, `time` (ISO 8601), `seconds`, `input_tokens`
    and `output_tokens`.
    """

    agent: str
    parts: list[Part]
    kind: StepKind = "message"
    to: tuple[str, ...] = ()
    parent: int | None = None
    locator: str | None = None
    intervention: RecordedIntervention | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def content(self) -> str:
        """Everything that the step says, as one text."""
        parts = self.parts
        return parts[0].readable if len(parts) == 1 else "\n".join([part.readable for part in parts])

    @property
    def decoded(self) -> str:
        return "\n".join([part.decoded for part in self.parts])

    @property
    def has_error(self) -> bool:
        return any(part.is_error for part in self.parts)

    @property
    def critic_score(self) -> float | None:
        """Of an action that a live critic let pass. Where it fired, the intervention has the score."""
        score = self.metadata.get(CRITIC_SCORE)
        return score if isinstance(score, int | float) and not self.intervention else None

    @property
    def by_agent(self) -> bool:
        """Whether an agent produced it, rather than a person, a tool or the harness."""
        return self.kind not in _NOT_AGENT_KINDS and self.agent.casefold() not in _NOT_AGENT_NAMES


class StepHead(NamedTuple):
    """What can be known of every step of a long trace without reading its text."""

    agent: str
    kind: StepKind
    to: tuple[str, ...]
    parent: int | None
    has_error: bool


@dataclass(slots=True)
class Trace:
    """One recorded execution.

    `source_id` is the source's own id, if it has one; `name` is that or comes from the file. `id` is set
    on import (see `identity`).
    """

    steps: list[Step]
    name: str = ""
    source_id: str | None = None
    task: str | None = None
    task_id: str | None = None
    repeat: int | None = None
    success: bool | None = None
    no_answer: bool | None = None
    system: str | None = None
    model: str | None = None
    format: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True, slots=True)
class TraceSummary:
    """What a list shows of a trace. `position` orders a study's traces and `task` may be cut short."""

    position: int
    id: str
    name: str
    task_id: str | None
    repeat: int | None
    success: bool | None
    steps: int
    system: str | None
    model: str | None
    task: str | None
    #: Whether `success` is annotators' judgement, as nothing measured it.
    judged: bool = False


@dataclass(slots=True)
class Run:
    """One attempt at a task in a collection. `trace` is an id, or None for a row of an outcome table."""

    collection: str
    task_id: str | None
    repeat: int | None = None
    success: bool | None = None
    no_answer: bool | None = None
    trace: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    id: str = ""
