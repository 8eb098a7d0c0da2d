"""Which step a task was taken from. Where a source states no task, importers take the first request."""

from annotator.model.traces.trace import Step, Trace

#: The key in a trace's metadata that says that its task only looks as if it were taken from a step.
TASK_STATED = "task_stated"
_ALWAYS_STATED = frozenset({"native", "who-and-when", "inspect"})
#: These formats and systems cut the task out of a longer prompt.
_CUT_OUT = frozenset({"harbor-atif", "swe-agent", "mini-swe-agent", "MetaGPT"})
_ASKED_BY_THE_SYSTEM = frozenset({"CrewAI", "MetaGPT"})


def _holds(trace: Trace, step: Step, task: str) -> bool:
    if trace.format in _CUT_OUT or trace.system in _CUT_OUT:
        return task in step.content
    return task in (step.content.strip(), *(part.text.strip() for part in step.parts))


def task_step(trace: Trace) -> int | None:
    """None if the source stated the task itself. It goes by the trace alone, so it serves stored ones."""
    task = (trace.task or "").strip()
    if not task or trace.format in _ALWAYS_STATED or trace.metadata.get(TASK_STATED) is True:
        return None
    for number, step in enumerate(trace.steps):
        # In AG2 it is an agent that opens with the task.
        opens = trace.system == "AG2" and number == 0
        asks = step.agent == "user" or (step.kind == "system" and trace.system in _ASKED_BY_THE_SYSTEM)
        if (opens or asks) and _holds(trace, step, task):
            return number
        if step.agent == "user" and step.kind == "message" and step.content:
            break
    return None
