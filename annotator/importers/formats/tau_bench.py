"""tau-bench results: a list of runs, each an OpenAI chat with a reward.

Each domain numbers its tasks from 0, so the task id carries the domain named in the policy's title:
`airline-7`, in the trace `airline-7-trial-0`. A run that crashed before any message is a run without a trace.
"""

import re
from collections.abc import Iterator

from annotator.importers.chat.messages import first_request, read_messages
from annotator.importers.contract import Fit, Format, per_record
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item
from annotator.importers.logs.entries import trace_or_run
from annotator.importers.values import as_id, as_object, as_whole_number, dig, has_keys, is_missing
from annotator.model.errors import DataError
from annotator.model.traces.trace import Step, Trace

_POLICY_TITLE = re.compile(r"\s*#\s*(\w+) agent policy", re.IGNORECASE)
# The benchmark's own margin for calling a reward 1.
_TOLERANCE = 1e-6


def _detect(source: Source) -> Fit:
    has_runs = any(has_keys(run, "task_id", "traj") for run in source.sample)
    return Fit.SPECIFIC if has_runs else Fit.NO


def _domain(steps: list[Step]) -> str | None:
    match = _POLICY_TITLE.match(steps[0].content) if steps else None
    return match.group(1).lower() if match else None


def is_full_reward(reward: object) -> bool | None:
    if is_missing(reward):
        return None
    try:
        return abs(float(str(reward)) - 1) <= _TOLERANCE
    except ValueError:
        raise DataError(f"reward should be a number, not {reward!r}") from None


def _read_run(record: JsonRecord, file_domain: str | None) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    steps = read_messages(fields.pop("traj"))
    number = as_id(fields["task_id"])
    trial = as_whole_number(fields.pop("trial", None), "trial")
    success = is_full_reward(fields.get("reward"))
    # Every domain numbers its tasks from 0, and runs are paired by task id.
    if domain := _domain(steps) if steps else file_domain:
        fields["domain"] = domain
    task_id = f"{domain}-{number}" if domain and number else number
    yield from trace_or_run(
        Trace(
            steps,
            source_id=task_id if trial is None else f"{task_id}-trial-{trial}",
            task=as_id(dig(fields, "info", "task", "instruction")) or first_request(steps),
            task_id=task_id,
            repeat=trial,
            success=success,
            metadata=fields,
        )
    )


def _file_domain(source: Source) -> str | None:
    """The domain of the first run that has messages. A results file holds one domain."""
    openings = (dig(record.value, "traj") for record in Source(source.tree, source.name).records())
    first = next((traj[0] for traj in openings if isinstance(traj, list) and traj), None)
    return _domain(read_messages([first])) if has_keys(first, "role", "content") else None


def _read(source: Source) -> Iterator[Item]:
    domain = _file_domain(source)
    return per_record(lambda record: _read_run(record, domain))(source)


FORMAT = Format("tau-bench", "tau-bench results", _detect, _read)
