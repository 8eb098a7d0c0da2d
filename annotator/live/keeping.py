"""Storing live runs. It is done on a thread of its own, so that no agent waits for the study."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from annotator.importers.contract import MALFORMED, cause_of
from annotator.live.assembly import trace_of
from annotator.live.replay import tape_of
from annotator.live.run import LiveRun
from annotator.live.secrets import Secrets
from annotator.model.errors import StudyError
from annotator.model.identity import bare_run_id, run_of, trace_id
from annotator.model.text import storable, to_json
from annotator.model.traces.checks import trace_fault
from annotator.model.traces.native import to_native
from annotator.model.traces.trace import Part, Run, Step, Trace
from annotator.store.database import Database
from annotator.store.traces.runs import add_run
from annotator.store.traces.tapes import save_tape
from annotator.store.traces.traces import add_trace
from annotator.workflows.corrections.carry import supersede

_Result = TypeVar("_Result")
FORMAT = "recorded"


@dataclass(frozen=True, slots=True)
class Filing:
    """Where a run goes, and what is known of it besides its calls. `facts` go with the run, not its trace.

    With a `source_id`, it shares its trace with no other run. `replaces` is an earlier state of the same run.
    """

    collection: str
    name: str
    source_id: str | None = None
    task_id: str | None = None
    repeat: int | None = None
    success: bool | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    replaces: str | None = None
    with_tape: bool = False


def _readable(run: LiveRun) -> Trace:
    """A run that the readers cannot take is kept as the text that was sent."""
    try:
        trace = trace_of(run)
        if not trace.steps or not (fault := trace_fault(trace)):
            return trace
    except MALFORMED as error:
        fault = cause_of(error)
    texts = [f"This run could not be read ({fault}). Its requests and answers follow."]
    for each in run.exchanges:
        texts += [each.body.decode(errors="replace"), each.answer.text if each.answer else ""]
    texts += [to_json(span.attributes) for span in run.telemetry]
    return Trace([Step("system", [Part("text", text)], "event") for text in texts])


def _redacted(trace: Trace, secrets: Secrets) -> Trace:
    for step in trace.steps:
        step.parts = [replace(part, text=secrets.redact(part.text)) for part in step.parts]
        step.metadata = secrets.redact(step.metadata)
        if (mark := step.intervention) is not None:
            texts = secrets.redact({"feedback": mark.feedback, "rolled_back": mark.rolled_back})
            step.intervention = replace(mark, **texts)
    return replace(
        trace, **secrets.redact({"task": trace.task, "metadata": trace.metadata, "name": trace.name})
    )


class Keeper:
    """Close it with `close`. The study must exist."""

    def __init__(self, path: Path, secrets: Secrets, actor: str) -> None:
        self._path, self._secrets, self._actor = path, secrets, actor
        self._thread = ThreadPoolExecutor(1)
        self._db: Database | None = None

    async def do(self, work: Callable[[Database], _Result]) -> _Result:
        def with_study() -> _Result:
            self._db = self._db or Database(self._path)
            return work(self._db)

        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(with_study)))

    def close(self) -> None:
        self._thread.submit(lambda: self._db.close() if self._db else None)
        self._thread.shutdown()

    async def keep(self, run: LiveRun, filing: Filing, *, even_if_empty: bool = True) -> Run | None:
        """If the study cannot be written, the trace goes to a file beside it, which the error names."""
        # Calls may go on arriving meanwhile.
        now = replace(run, exchanges=list(run.exchanges), telemetry=list(run.telemetry))
        return await self.do(lambda db: self._store(db, now, filing, even_if_empty))

    def _store(self, db: Database, live: LiveRun, filing: Filing, even_if_empty: bool) -> Run | None:
        trace = _readable(live)
        if not (trace.steps or even_if_empty):
            return None
        trace.name, trace.source_id, trace.format = storable(filing.name), filing.source_id, FORMAT
        trace.task_id, trace.repeat, trace.success = filing.task_id, filing.repeat, filing.success
        trace.metadata |= filing.metadata
        trace = _redacted(trace, self._secrets)
        trace.id = trace_id(trace)
        run = replace(run_of(trace, filing.collection), metadata=self._secrets.redact(filing.facts))
        if not trace.steps:
            run = replace(run, trace=None, id=bare_run_id(filing.collection, live.identity))
        tape = tape_of(live.exchanges) if filing.with_tape and trace.steps else []
        try:
            with db.write():
                if trace.steps:
                    add_trace(db, trace)
                add_run(db, run)
                save_tape(
                    db,
                    trace.id,
                    [each._replace(body=self._secrets.redact(each.body)) for each in tape],
                    actor=self._actor,
                )
                if filing.replaces not in (None, trace.id) and trace.steps:
                    supersede(db, filing.replaces or "", trace.id, actor=self._actor)
        except StudyError as error:
            rescue = self._path.with_name(f"{self._path.name}.run-{live.identity[:8]}.json")
            rescue.write_text(json.dumps(to_native(trace)), encoding="utf-8")
            raise StudyError(f"{error}. The run is in {rescue}, for `annotator import`") from error
        return run
