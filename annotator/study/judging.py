"""Having a model label traces."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.model.errors import UsageError, arg
from annotator.model.shape import Inline, json_of
from annotator.model.text import counted
from annotator.study.base import AnyPath, Names, StudyBase, require_range

if TYPE_CHECKING:
    from annotator.judge.plan import JudgePlan
    from annotator.judge.running import Tally, Waiting

LARGEST_SEED, MOST_REQUESTS = 2**31 - 1, 256
_LONGEST_TIMEOUT = 86_400


@dataclass(frozen=True, slots=True)
class JudgeRun:
    plan: Inline["JudgePlan"]
    #: A dry run has only the estimate of its size.
    done: Inline["Tally | dict[str, int]"]

    as_json = json_of


class Judging(StudyBase):
    def judge(
        self,
        model: str,
        *,
        url: str | None = None,
        annotator: str | None = None,
        collection: str | None = None,
        where: Names = (),
        limit: int | None = None,
        examples: int = 0,
        seed: int = 0,
        prompt: AnyPath | None = None,
        concurrency: int = 4,
        max_chars: int = 100_000,
        max_tokens: int = 8192,
        timeout: float = 300,
        dry_run: bool = False,
        on_start: Callable[[str], None] = lambda message: None,
        on_progress: Callable[["Tally", int], None] = lambda tally, total: None,
        on_wait: Callable[["Waiting"], None] = lambda waiting: None,
    ) -> JudgeRun:
        """`annotator judge`. Failures, and why it stopped early, are in the result and not raised."""
        from annotator.judge.plan import estimate, make_plan
        from annotator.judge.running import run_plan
        from annotator.judge.server import Server

        if not url and not dry_run:
            raise UsageError(f"name a server with {arg('url')} or ANNOTATOR_JUDGE_URL; there is no default")
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise UsageError(f"{arg('timeout')} must be more than 0 and at most {_LONGEST_TIMEOUT:,} seconds")
        require_range("limit", limit, 1)
        require_range("max_tokens", max_tokens, 1)
        require_range("examples", examples, 0)
        require_range("seed", seed, 0, LARGEST_SEED)
        require_range("concurrency", concurrency, 1, MOST_REQUESTS)
        server = Server(url) if url else None
        template = None if prompt is None else Path(prompt)
        chosen = self._chosen(collection, where)
        plan = make_plan(self._db, model, annotator, chosen, limit, examples, seed, template, max_chars)
        if dry_run or server is None:
            return JudgeRun(plan, estimate(self._db, plan))
        if server.exposes_key:
            self._warn("the key travels unencrypted; use an https URL if the server has one")
        on_start(server.redact(f"{counted(plan.traces, 'trace')} to send to {server.address}"))
        tally = run_plan(self._db, plan, server, concurrency, timeout, max_tokens, on_progress, on_wait)
        return JudgeRun(plan, tally)
