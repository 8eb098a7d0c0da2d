"""CooperBench: the files of one run folder make one trace.

Each message between agents follows the call that sent it. Solo and coop runs share a task id,
`repo/task/f3_f5`, and differ in the metadata `setting`.
"""

import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.messages import first_request
from annotator.importers.chat.subagents import feed, files_by, known
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.formats.cooperbench.steps import agent_steps, message_step, weave
from annotator.importers.items import Item, RunItem, TraceItem
from annotator.importers.values import as_flag, as_id, as_list, as_object, as_text, has_keys
from annotator.model.errors import DataError
from annotator.model.traces.trace import Run, Step, Trace

_SHAPES = {
    "trajectory": ("agent_id", "messages"),
    "eval": ("features", "both_passed"),
    "result": ("features", "setting", "run_id"),
}
_OWN_NAMES = re.compile(r"(?:agent[0-9]+|solo)_traj\.json|result\.json|eval\.json")
_BY_PRODUCTS = re.compile(r"(?:agent[0-9]*|solo)[._].*|conversation\.json|merged?\.patch")
_PROTOCOL = "\n---\n\n## Submission protocol"
_ORDER = (
    "Messages are in the order sent and each agent's steps in its own order; "
    "between two messages, the order of different agents' steps is unknown."
)


def _part(source: Source) -> str | None:
    if not has_keys(source.first, "repo", "task_id"):
        return None
    return next((part for part, keys in _SHAPES.items() if has_keys(source.first, *keys)), None)


def _membership(source: Source) -> str | None:
    """A damaged file is still known by its name, so that the run is not read without it."""
    belongs = _OWN_NAMES.fullmatch(source.file_name) or (source.suffix == ".json" and _part(source))
    return "run" if belongs else None


def _detect(source: Source) -> Fit:
    if _part(source):
        return Fit.CERTAIN
    beside = source.file_name == "conversation.json" or source.file_name.endswith("_sent.jsonl")
    return Fit.CERTAIN if beside and any(map(_part, files_by(_membership, source)("run"))) else Fit.NO


def _companions(source: Source) -> list[Source]:
    others = [file for file in source.siblings() if _BY_PRODUCTS.fullmatch(file.file_name)]
    return files_by(_membership, source)("run") + others


def _load(source: Source) -> dict[str, dict[str, Any]]:
    """The result, the evaluation and each agent's trajectory, which is under the agent's id."""
    files = {file.name: file for file in files_by(_membership, source)("run")}
    if _part(source):
        files[source.name] = source
    parts: dict[str, dict[str, Any]] = {}
    for file in files.values():
        document = file.document()
        if not (part := _part(file)):
            raise DataError(f"{file.path} is damaged or is not CooperBench's, so the run was left out")
        key = as_text(document["agent_id"]) if part == "trajectory" else part
        tasks = {(as_id(one["repo"]), as_id(one["task_id"])) for one in (document, *parts.values())}
        if key in parts or len(tasks) > 1:
            raise DataError(f"{file.path} is from another run; keep each run in a folder of its own")
        parts[key] = dict(as_object(document))
    return parts


def _messages(source: Source) -> list[Step]:
    steps: list[Step] = []
    if conversation := source.sibling("conversation.json"):
        feed(conversation, lambda message: steps.append(message_step(message, len(steps))))
    return steps


def _task_id(run: dict[str, Any], agents: dict[str, dict[str, Any]]) -> str | None:
    features = as_list(run.get("features"), "features") or [one.get("feature_id") for one in agents.values()]
    if None in features or (len(features) < 2 and "features" not in run):
        return None
    pair = "_".join(f"f{feature}" for feature in sorted(map(int, features)))
    return f"{run['repo']}/{as_id(run['task_id'])}/{pair}"


def _task(steps: dict[str, list[Step]]) -> str | None:
    asked = {
        agent: (first_request(own) or "").partition(_PROTOCOL)[0].strip() for agent, own in steps.items()
    }
    return (
        "\n\n".join(f"{agent}: {text}" if len(asked) > 1 else text for agent, text in asked.items() if text)
        or None
    )


def _read(source: Source) -> Iterator[Item]:
    parts = _load(source)
    if not parts:
        raise DataError("no CooperBench run was found in its folder")
    result, evaluation = parts.pop("result", {}), parts.pop("eval", {})
    agents = dict(sorted(parts.items()))
    run = result or evaluation or next(iter(agents.values()))
    if missing := sorted(set(result.get("agents") or ()) - set(agents)):
        source.warn(f"the trajectory of {' and '.join(missing)} was not found")
    if not evaluation:
        source.warn("there is no eval.json, so the outcome is unknown")
    elif evaluation.get("error"):
        source.warn(f"the evaluation reported an error: {as_text(evaluation['error'])}")
    own = {agent: agent_steps(agent, fields.pop("messages")) for agent, fields in agents.items()}
    steps = weave(own, _messages(source))
    task_id, success = _task_id(run, agents), as_flag(evaluation.get("both_passed"), "both_passed")
    setting = run.get("setting") or ("solo" if "solo" in agents else "coop")
    run_id = as_id(result.get("run_id"))
    verdicts = {key: value for key, value in evaluation.items() if key not in result}
    metadata = known(**(result or {"agents": agents})) | known(setting=setting, evaluation=verdicts)
    if not steps:
        yield RunItem(Run("", task_id, success=success, metadata=metadata), (task_id, setting, run_id))
        return
    yield TraceItem(
        Trace(
            steps,
            name=f"{setting}/{task_id}" if task_id else "",
            source_id=run_id,
            task=_task(own),
            task_id=task_id,
            success=success,
            system=as_id(result.get("agent_framework")),
            model=next(filter(None, (as_id(one.get("model")) for one in (result, *agents.values()))), None),
            metadata=metadata | known(order=_ORDER if len(agents) > 1 else None),
        )
    )


FORMAT = Format("cooperbench", "CooperBench run folders", _detect, _read, _companions)
