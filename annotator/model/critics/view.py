"""What a critic may see of a run: what its harness would. Exports, training and scoring all ask here."""

from dataclasses import dataclass, replace
from typing import Literal

from annotator.model.critics.harness import before_verdict, without_verdict_lines
from annotator.model.traces.task_source import task_step
from annotator.model.traces.trace import Part, Step, Trace, is_person

#: Why nothing of a step is shown.
Hidden = Literal["harness", "critic_feedback", "private"]

#: In these formats the stated task may be the script of a simulated user, which the agent never gets.
_SCRIPTED_USER = frozenset({"tau-bench", "tau2-bench", "agentprocessbench"})
#: tau2-bench's agent for runs with no user. It is given the task's ticket.
_SOLO_AGENT = "llm_agent_solo"
#: Shorter feedback ("retry") could be anyone's words, so it is removed only where it is a whole step.
_SHORTEST_FEEDBACK = 20


@dataclass(frozen=True, slots=True)
class RunView:
    """`steps` keep their numbers, and a hidden one is empty. The task is known from step `task_from`."""

    steps: list[Step]
    hidden: dict[int, Hidden]
    task: str
    task_from: int

    def task_at(self, step: int) -> str:
        return self.task if step >= self.task_from else ""

    @property
    def actions(self) -> list[int]:
        """The steps that a critic scores."""
        return [
            number for number, step in enumerate(self.steps) if step.by_agent and number not in self.hidden
        ]


def _is_private(step: Step) -> bool:
    """Whether it is a person's own use of a tool, its result, or a simulated person's instructions."""
    if step.kind in ("tool_result", "system"):
        return bool(step.to) and all(map(is_person, step.to))
    return step.kind == "tool_call" and is_person(step.agent)


def _without_verdicts(steps: list[Step], *, strict: bool, in_progress: bool) -> list[str]:
    """A harness writes after an agent's last words, so only those and what follows them are cut."""
    if in_progress:
        return [
            without_verdict_lines(step, strict=strict) if step.by_agent else step.content for step in steps
        ]
    contents = [step.content for step in steps]
    for number, step in reversed(list(enumerate(steps))):
        contents[number] = before_verdict(step, strict=strict)
        if step.by_agent and contents[number].strip():
            break
    return contents


def _without_feedback(content: str, feedback: set[str]) -> str:
    for each in sorted(feedback, key=lambda each: (-len(each), each)):
        if content.strip() == each:
            return ""
        content = content.replace(each, "") if len(each) >= _SHORTEST_FEEDBACK else content
    return content


def _feedback_of(step: Step) -> set[str]:
    return {(step.intervention.feedback or "").strip()} - {""} if step.intervention else set()


def _request(trace: Trace, steps: list[Step]) -> tuple[str, int]:
    """What the agent was asked, where a user may have had a script. The stated task, if the user said it."""
    if trace.system == _SOLO_AGENT and isinstance(task := trace.metadata.get("task"), dict):
        return str(task.get("ticket") or ""), -1
    stated = (trace.task or "").strip()
    for number, step in enumerate(steps):
        if is_person(step.agent) and (said := step.content):
            return (stated if stated and stated in said else said), number
    return "", 0


def _task(trace: Trace, steps: list[Step], *, private: bool) -> tuple[str, int]:
    """A task that was taken from a step is shown only as that step is."""
    if trace.format in _SCRIPTED_USER and not private:
        return _request(trace, steps)
    task, source = trace.task or "", task_step(trace)
    if source is None:
        return (task if task.strip() else ""), -1
    return (task if task.strip() in steps[source].content else ""), source


def critic_view(
    trace: Trace, *, strict: bool = False, in_progress: bool = False, private: bool = False
) -> RunView:
    """The run without a harness's verdict, a critic's feedback, or what only a simulated user knew.

    `strict` also cuts what merely looks like a verdict. With `in_progress` no action is known to be the
    last, so each loses just such lines, and nothing up to it depends on what follows. `private` keeps the
    simulated user's side.
    """
    contents = _without_verdicts(trace.steps, strict=strict, in_progress=in_progress)
    steps: list[Step] = []
    hidden: dict[int, Hidden] = {}
    feedback: set[str] = set()
    given = {
        number: own
        for number, step in enumerate(trace.steps)
        if step.intervention and (own := _feedback_of(step))
    }
    for number, (step, of_run) in enumerate(zip(trace.steps, contents, strict=True)):
        content = of_run
        if given:
            # A harness hands feedback to the agent, perhaps just before the retry that records it.
            coming = given.get(number + 1, set())
            is_known = not (in_progress and step.by_agent) or of_run.strip() in coming
            feedback.update(given.get(number, ()), coming if is_known else ())
            content = _without_feedback(of_run, feedback)
        if not private and _is_private(step):
            content, hidden[number] = "", "private"
        elif content != (of_run if in_progress else step.content) and not content.strip():
            content, hidden[number] = "", "critic_feedback" if of_run.strip() else "harness"
        steps.append(step if content == step.content else replace(step, parts=[Part("text", content)]))
    return RunView(steps, hidden, *_task(trace, steps, private=private))
