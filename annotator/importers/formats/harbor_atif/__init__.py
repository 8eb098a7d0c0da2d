"""Harbor's Agent Trajectory Interchange Format (ATIF), alone or in a trial folder.

Continuations and subagents are joined without their copied context. A trial with no trajectory is a run
without a trace, until its trace is imported. A multi-step trial is one run, with the outcome in its
`result.json` and `trial_step` in each step's metadata.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from annotator.importers.chat.blocks import content_parts, content_text
from annotator.importers.chat.messages import USER, first_request
from annotator.importers.chat.subagents import Node, first_model, flatten, known, order_note, unused_name
from annotator.importers.contract import MALFORMED, Fit, Format, read_each
from annotator.importers.files.source import UNREADABLE, Source, without_extension
from annotator.importers.formats.harbor_atif.trial import Trial, is_result, read_trial, stages, trial_folder
from annotator.importers.items import Item, RunItem, TraceItem
from annotator.importers.values import as_id, as_list, as_object, as_text, dig, filled
from annotator.model.traces.growth import TURNS
from annotator.model.traces.trace import Part, Run, Step, StepKind, Trace

_PLACED = ("steps", "subagent_trajectories", "session_id")
_TRIAL_FOLDERS = (".", "../verifier", "../artifacts")
_TRIAL_FILES = ("result.json", "config.json", "lock.json", "trial.log", "exception.txt")
_TOKEN_LISTS = ("prompt_token_ids", "completion_token_ids", "logprobs")


def _is_atif(value: Any) -> bool:
    return as_text(dig(value, "schema_version")).startswith("ATIF")


def _detect(source: Source) -> Fit:
    return Fit.CERTAIN if _is_atif(source.first) or is_result(source.first) else Fit.NO


def _with_images(content: Any) -> Any:
    """ATIF keeps an image in a file of its own, which is named and never opened."""
    if not isinstance(content, list):
        return content
    return [
        block | {"title": dig(block, "source", "path")} if dig(block, "type") == "image" else block
        for block in content
    ]


def _metadata(fields: dict[str, Any], model: Any) -> dict[str, Any]:
    metrics = {key: value for key, value in (fields.get("metrics") or {}).items() if key not in _TOKEN_LISTS}
    return known(
        time=fields.get("timestamp"),
        model=(fields.get("model_name") or model) if fields["source"] == "agent" else None,
        input_tokens=metrics.pop("prompt_tokens", None),
        output_tokens=metrics.pop("completion_tokens", None),
        metrics=metrics,
        reasoning_effort=fields.get("reasoning_effort"),
        is_copied_context=fields.get("is_copied_context") or None,
        extra=fields.get("extra"),
    )


def _step(fields: dict[str, Any], agent: str, asker: str, model: Any) -> Step:
    parts = (
        [Part("reasoning", as_text(fields["reasoning_content"]))] if fields.get("reasoning_content") else []
    )
    parts += content_parts(_with_images(fields.get("message")), {})
    calls = [
        Part(
            "tool_call",
            as_text(call.get("arguments")),
            as_id(call["function_name"]),
            as_id(call.get("tool_call_id")),
        )
        for call in as_list(fields.get("tool_calls"), "tool_calls")
    ]
    kind: StepKind = "tool_call" if calls else "message"
    speaker = {"agent": agent, "user": asker, "system": "system"}.get(fields["source"])
    if speaker is None:
        speaker, kind = as_text(fields["source"]) or "system", "event"
    elif fields["source"] == "system":
        kind = (
            "event" if fields.get("observation") or dig(fields, "extra", "context_management") else "system"
        )
    step = Step(speaker, parts + calls or [Part("text", "")], kind, metadata=_metadata(fields, model))
    step.locator = as_id(fields.get("step_id"))
    return step


def _result_step(result: dict[str, Any], caller: Step) -> Step:
    call_id = as_id(result.get("source_call_id"))
    # A result with no id may cover all of the step's calls.
    tools = {
        part.name for part in caller.parts if part.type == "tool_call" and call_id in (None, part.call_id)
    }
    tool = tools.pop() if len(tools) == 1 else None
    part = Part("tool_result", content_text(_with_images(result.get("content")), {}), tool, call_id)
    metadata = known(extra=result.get("extra"))
    return Step(tool or "tool", [part], "tool_result", locator=caller.locator, metadata=metadata)


class _Reader:
    """Follows a trajectory into its continuations and subagents, each file once."""

    def __init__(self, source: Source) -> None:
        self.files = {source.name: source}
        self.names = {USER, "system"}
        self._said: set[tuple[str, str]] = set()

    def agent(self, document: dict[str, Any], source: Source, asker: str) -> tuple[list[Node], Any]:
        """An agent's steps, and the metrics at their end."""
        name = unused_name(as_text(dig(document, "agent", "name")) or "assistant", self.names)
        nodes = self._document(document, source, name, asker)
        while (path := document.get("continued_trajectory_ref")) and (
            found := self._open(source, path, "continuation")
        ):
            document, source = found
            nodes += self._document(document, source, name, asker)
        return nodes, document.get("final_metrics")

    def _open(self, source: Source, path: Any, what: str) -> tuple[dict[str, Any], Source] | None:
        file = source.sibling(as_text(path))
        if file is None:
            source.warn(f"the {what} {path} is not in what is being imported, so its steps are missing")
        elif file.name not in self.files:
            if _is_atif(document := file.document()):
                self.files[file.name] = file
                return document, file
            source.warn(f"the {what} {path} is not an ATIF trajectory, so its steps are missing")
        return None

    def _document(self, document: dict[str, Any], source: Source, name: str, asker: str) -> list[Node]:
        embedded = list(as_list(document.get("subagent_trajectories"), "subagent_trajectories"))
        nodes = []
        for fields in as_list(document.get("steps"), "steps"):
            node = Node(_step(as_object(fields, "a step"), name, asker, dig(document, "agent", "model_name")))
            said = (fields["source"], as_text(fields.get("message")))
            if fields.get("is_copied_context") and said in self._said:
                continue
            self._said.add(said)
            nodes.append(node)
            for result in as_list(dig(fields, "observation", "results"), "results"):
                references = as_list(result.get("subagent_trajectory_ref"), "subagent_trajectory_ref")
                for reference in references:
                    if found := self._subagent(reference, embedded, source):
                        node.children += self.agent(*found, name)[0]
                if result.get("content") is not None or not references:
                    nodes.append(Node(_result_step(result, node.step)))
        for unplaced in embedded:
            nodes.append(Node(Step("system", [Part("text", "A subagent ran; no step says when.")], "event")))
            nodes[-1].children += self.agent(as_object(unplaced, "a subagent"), source, name)[0]
        return nodes

    def _subagent(
        self, reference: dict[str, Any], embedded: list[Any], source: Source
    ) -> tuple[dict[str, Any], Source] | None:
        wanted = reference.get("trajectory_id")
        for at, document in enumerate(embedded):
            if wanted and dig(document, "trajectory_id") == wanted:
                return embedded.pop(at), source
        return self._open(
            source, reference.get("trajectory_path") or wanted or reference.get("session_id"), "subagent"
        )


def _task(steps: list[Step]) -> str | None:
    """Terminus wraps the task in its own instructions."""
    request = first_request(steps)
    task = (request or "").partition("\nTask Description:\n")[2].partition("\nCurrent terminal state:")[0]
    return task.strip() or request


def _own_name(source: Source) -> str:
    """Continuations and subagents share a session id, so a telling file name is the better name."""
    return (
        ""
        if source.file_name == "trajectory.json" or len(source.sample) > 1
        else without_extension(source.name)
    )


def _trace(document: dict[str, Any], source: Source) -> Iterator[Item]:
    folder = trial_folder(source)
    trial = read_trial(source, "..") if folder is not None else Trial()
    if folder is not None and "/" not in source.name:
        source.warn(
            "the reward is outside what is being imported; name the trial's folder to get the outcome"
        )
    elif folder is not None and not trial.name and Path(source.path).absolute().match("steps/*/agent/*"):
        source.warn("it is one step of a trial, which is one run only if imported with its result.json")
    trial.name = trial.name or folder or _own_name(source)
    yield _item(document, trial, *_Reader(source).agent(document, source, USER))


def _staged_trace(source: Source) -> TraceItem:
    """A multi-step trial is one run. An agent that resumes its session repeats the steps before."""
    documents, nodes = [], []
    earlier: list[tuple[str, str]] = []
    for name, file in stages(source).items():
        if file is None:
            source.warn(f"the trial's step {name} has no agent/trajectory.json, so its steps are missing")
            continue
        documents.append(as_object(file.document(), file.name))
        own = _Reader(file).agent(documents[-1], file, USER)[0]
        said = [(node.step.agent, node.step.content) for node in own]
        resumed = len(said) > len(earlier) and said[: len(earlier)] == earlier
        for node in own[len(earlier) if resumed else 0 :]:
            node.step.metadata["trial_step"] = name
            nodes.append(node)
        earlier = said
    # A study may have each of them as a trace of its own.
    turns = {TURNS: [{"name": name} for name in stages(source)]}
    return _item(filled(documents[0], "final_metrics") | turns, read_trial(source, "."), nodes, None)


def _item(document: dict[str, Any], trial: Trial, nodes: list[Node], metrics: Any) -> TraceItem:
    steps = flatten(nodes)
    metadata = {key: value for key, value in document.items() if key not in _PLACED}
    return TraceItem(
        Trace(
            steps,
            name=trial.name or "",
            source_id=as_id(document.get("trajectory_id") or document.get("session_id")),
            task=_task(steps),
            task_id=trial.task_id,
            success=trial.success,
            system=as_id(dig(document, "agent", "name")),
            model=as_id(dig(document, "agent", "model_name")) or first_model(steps),
            metadata=metadata | trial.metadata | known(final_metrics=metrics, order=order_note(steps)),
        )
    )


def _read(source: Source) -> Iterator[Item]:
    if not is_result(source.first):
        yield from read_each(source.records(), lambda record: _trace(as_object(record.value), source))
    elif trajectory := source.sibling("agent/trajectory.json"):
        yield from read_each(trajectory.records(), lambda record: _trace(as_object(record.value), trajectory))
    elif any(stages(source).values()):
        yield _staged_trace(source)
    else:
        # Leaving out the trials that crashed early would flatter the success rate.
        trial = read_trial(source, ".")
        source.warn("the trial has no agent/trajectory.json, so it is a run without a trace")
        yield RunItem(Run("", trial.task_id, success=trial.success, metadata=trial.metadata), (trial.name,))


def _companions(source: Source) -> list[Source]:
    if not _is_atif(source.first):
        beside = [file for file in source.siblings() if file.file_name in _TRIAL_FILES]
        return beside + source.siblings("steps", deep=True) if any(stages(source).values()) else []
    reader = _Reader(source)
    with suppress(*MALFORMED):
        reader.agent(next(source.records()).value, source, USER)
    found = list(reader.files.values())
    if trial_folder(source) is not None:
        # The rest of a trial is logs of the same run, often in the agent's own format.
        rest = [file for folder in _TRIAL_FOLDERS for file in source.siblings(folder, deep=True)]
        rest += [file for file in source.siblings("..") if file.file_name in _TRIAL_FILES]
        for file in rest:
            with suppress(*UNREADABLE, *MALFORMED):
                if file.suffix != ".json" or not _is_atif(file.first):
                    found.append(file)
    return found


FORMAT = Format("harbor-atif", "Harbor trials and ATIF trajectories", _detect, _read, _companions)
