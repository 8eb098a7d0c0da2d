"""Storing live runs. It is done on a thread of its own, so that no agent waits for the study."""

import asyncio
import json
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from annotator.importers.contract import MALFORMED, cause_of
from annotator.live.calls.exchange import Exchange
from annotator.live.calls.replay import tape_of
from annotator.live.calls.secrets import Secrets
from annotator.live.runs.assembly import trace_of
from annotator.live.runs.run import LiveRun
from annotator.model.errors import StudyError
from annotator.model.identity import bare_run_id, run_of, trace_id
from annotator.model.text import storable, to_json
from annotator.model.traces.checks import trace_fault
from annotator.model.traces.native import to_native
from annotator.model.traces.trace import RECORDED, Part, Run, Step, Trace
from annotator.store.database import Database
from annotator.store.traces.runs import add_run
from annotator.store.traces.tapes import save_tape
from annotator.store.traces.traces import add_trace
from annotator.workflows.corrections.carry import catch_up, supersede

_Result = TypeVar("_Result")
#: Once one run has waited for the study in vain, the others wait this long.
_SECONDS_AFTER_FAILURE = 5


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


class Keeper:
    """Close it with `close`. The study must exist."""

    def __init__(self, path: Path, secrets: Secrets, actor: str) -> None:
        self._path, self._secrets, self._actor = path, secrets, actor
        self._thread = ThreadPoolExecutor(1)
        self._db = Database(path)
        self._rescues: dict[str, Path] = {}

    async def do(self, work: Callable[[Database], _Result]) -> _Result:
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work, self._db)))

    def close(self) -> None:
        self._thread.submit(self._db.close)
        self._thread.shutdown()

    async def keep(self, run: LiveRun, filing: Filing, *, even_if_empty: bool = True) -> Run | None:
        """If the study cannot be written, the trace goes to a file, which the error names."""
        self._secrets.learn(filing.metadata.items())
        # Calls may go on arriving meanwhile.
        now = replace(run, exchanges=list(run.exchanges), telemetry=list(run.telemetry))
        return await self.do(lambda db: self._store(db, now, filing, even_if_empty))

    def _store(self, db: Database, live: LiveRun, filing: Filing, even_if_empty: bool) -> Run | None:
        trace = _readable(live)
        if not (trace.steps or even_if_empty):
            return None
        trace.name, trace.source_id, trace.format = storable(filing.name), filing.source_id, RECORDED
        trace.task_id, trace.repeat, trace.success = filing.task_id, filing.repeat, filing.success
        trace.metadata |= filing.metadata
        trace = self._secrets.redact(trace)
        trace.id = trace_id(trace)
        run = replace(run_of(trace, filing.collection), metadata=self._secrets.redact(filing.facts))
        if not trace.steps:
            run = replace(run, trace=None, id=bare_run_id(filing.collection, live.identity))
        tape = tape_of(filter(self._has_no_key, live.exchanges)) if filing.with_tape and trace.steps else []
        try:
            with db.write():
                if trace.steps:
                    add_trace(db, trace)
                add_run(db, run)
                save_tape(db, trace.id, tape, actor=self._actor)
                if filing.replaces not in (None, trace.id) and trace.steps:
                    supersede(db, filing.replaces or "", trace.id, actor=self._actor)
                    catch_up(db, actor=self._actor)
        except StudyError as error:
            db.wait_at_most(_SECONDS_AFTER_FAILURE)
            raise StudyError(f"{error}. {self._rescue(live.identity, trace)}") from error
        self._drop_rescue(live.identity)
        return run

    def _has_no_key(self, exchange: Exchange) -> bool:
        """Replaying a redacted reply could change the outcome. A stream may have the key in pieces."""
        said = [exchange.answer and exchange.answer.text, exchange.reply.messages]
        return bool(self._secrets.redact(said) == said)

    def _rescue(self, identity: str, trace: Trace) -> str:
        """Says where it is."""
        for folder in (self._path.parent, None):
            with suppress(OSError):
                handle, name = tempfile.mkstemp(".json", f"{self._path.name}.run-", folder)
                with os.fdopen(handle, "w", encoding="utf-8") as file:
                    json.dump(to_native(trace), file)
                self._drop_rescue(identity)
                self._rescues[identity] = Path(name)
                return f"The run is in {name}, for `annotator import`"
        return "No file could be written for the run either"

    def _drop_rescue(self, identity: str) -> None:
        with suppress(KeyError, OSError):
            self._rescues.pop(identity).unlink()
