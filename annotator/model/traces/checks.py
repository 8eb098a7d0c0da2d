"""What a trace or a run must be like to be stored."""

from typing import Any, get_args

from annotator.model.traces.trace import PartType, Run, Step, StepKind, Trace

_MAX_DEPTH = 100
_KINDS = get_args(StepKind)
_PART_TYPES = get_args(PartType)
_CONTAINERS = (dict, list)
LARGEST_INTEGER = 2**63 - 1
_RUN_TYPES = {"task_id": str, "repeat": int, "success": bool, "no_answer": bool}
_TRACE_TYPES = _RUN_TYPES | dict.fromkeys(("name", "source_id", "task", "system", "model", "format"), str)
_TYPE_WORDS = {str: "text", int: "a whole number of at most 18 digits", bool: "true or false"}
_TOO_DEEP = f"its metadata is nested past the limit of {_MAX_DEPTH} levels"


def too_deep(values: list[Any]) -> bool:
    for _ in range(_MAX_DEPTH):
        values = [
            child
            for value in values
            for child in (value.values() if isinstance(value, dict) else value)
            if isinstance(child, _CONTAINERS)
        ]
        if not values:
            return False
    return True


def _mistyped(record: Trace | Run, types: dict[str, type]) -> str | None:
    """A source's value may reach any field unchecked, and the study would store or refuse it blindly."""
    for name, expected in types.items():
        value = getattr(record, name)
        if value is not None and (
            type(value) is not expected or (isinstance(value, int) and abs(value) > LARGEST_INTEGER)
        ):
            return f"its {name} should be {_TYPE_WORDS[expected]}"
    return None if isinstance(record.metadata, dict) else "its metadata should be an object"


def _step_fault(step: Step) -> str | None:
    if not isinstance(step.agent, str) or not step.agent:
        return "has no agent's name"
    if step.kind not in _KINDS or not isinstance(step.metadata, dict):
        return "has an unknown kind, or metadata that is not an object"
    if step.to and not all(isinstance(name, str) for name in step.to):
        return "has a recipient that is not a name"
    if (step.locator is not None and not isinstance(step.locator, str)) or (
        step.parent is not None and not isinstance(step.parent, int)
    ):
        return "has an id or a parent of the wrong type"
    for part in step.parts:
        if not isinstance(part.text, str) or part.type not in _PART_TYPES:
            return "has content that is not text"
        if (part.name is not None and not isinstance(part.name, str)) or (
            part.call_id is not None and not isinstance(part.call_id, str)
        ):
            return "has a tool name or call id that is not text"
        if part.is_error is not None and not isinstance(part.is_error, bool):
            return "has an error flag that is neither true nor false"
    return None


def run_fault(run: Run) -> str | None:
    return _mistyped(run, _RUN_TYPES) or (_TOO_DEEP if too_deep([run.metadata]) else None)


def trace_fault(trace: Trace) -> str | None:
    if not trace.steps:
        return "no steps were found"
    if fault := _mistyped(trace, _TRACE_TYPES):
        return fault
    for number, step in enumerate(trace.steps):
        if fault := _step_fault(step):
            return f"step {number} {fault}"
        if step.parent is not None and not 0 <= step.parent < number:
            return f"step {number} has the parent {step.parent}, which is not an earlier step"
    if too_deep([trace.metadata, *(step.metadata for step in trace.steps if step.metadata)]):
        return _TOO_DEEP
    return None
