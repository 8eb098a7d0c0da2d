"""Who&When's layout: one file for each failed run, naming its decisive step.

`mistake_step` counts from 0. `mistake_agent` is the agent blamed by most of those who chose that step, else
its speaker, and `mistake_reason` their notes on the root cause, else on that step's labels.
"""

import re
from collections import Counter
from operator import attrgetter
from pathlib import Path
from typing import Any

from annotator.export.folder import create, replacing
from annotator.export.interchange.common import Labelled, Request, Written
from annotator.model.reviews.review import Review
from annotator.model.text import counted, to_json
from annotator.model.traces.trace import Step, Trace
from annotator.reports.render.wording import judged_note
from annotator.store.database import Database

_REASONS = {
    "no_root_cause": "with no root cause",
    "ties": "with no majority for one root cause",
    "succeeded": "whose run succeeded",
    "outcome_unknown": "whose outcome is unknown",
}
_NAME_LENGTH = 60


def _file_name(trace: Trace) -> str:
    """The id keeps names apart, on file systems that ignore case too."""
    words = "-".join(re.findall(r"[A-Za-z0-9]+", trace.name))[:_NAME_LENGTH]
    return f"{words or 'trace'}-{trace.id}.json"


def _message(step: Step) -> dict[str, str]:
    return {"content": step.content, "role": "assistant" if step.by_agent else "user", "name": step.agent}


def _record(trace: Trace, step: int, backers: list[Review]) -> dict[str, Any]:
    speaker = trace.steps[step].agent
    causes = [review.root_cause for review in backers if review.root_cause]
    [(blamed, votes)] = Counter(cause.agent or speaker for cause in causes).most_common(1)
    reasons = [cause.note for cause in causes if cause.note] or [
        label.note for review in backers for label in review.labels if label.note and step in label.steps
    ]
    return {
        "is_correct": False,
        "question": trace.task,
        "question_ID": trace.task_id or trace.id,
        "ground_truth": trace.metadata.get("ground_truth"),
        "history": [_message(each) for each in trace.steps],
        "mistake_agent": blamed if 2 * votes > len(causes) else speaker,
        "mistake_step": str(step),
        "mistake_reason": "\n".join(sorted(set(reasons))) or None,
    }


def write_who_and_when(db: Database, out: Path, request: Request) -> Written:
    labelled, judged = Labelled(db, request, _REASONS), 0
    with replacing(out) as folder:
        for reviewed, outcome in labelled:
            consensus = reviewed.consensus
            step, voters = consensus.root_cause(), consensus.voters(attrgetter("root_cause"))
            if step is None:
                disagree = len({each.root_cause for each in voters}) > 1
                labelled.left_out["ties" if disagree else "no_root_cause"] += 1
                continue
            if outcome.success is not False:
                labelled.left_out["succeeded" if outcome.success else "outcome_unknown"] += 1
                continue
            trace, _ = labelled.check.load(reviewed)
            backers = [each.review for each in voters if each.root_cause == step]
            record = labelled.check.passed(_record(trace, step, backers), trace)
            labelled.check.see(trace.name, trace.id, trace.steps)  # It names the file.
            with create(folder / _file_name(trace)) as file:
                file.write(to_json(record, indent=True) + "\n")
            labelled.count([*(each.review for each in voters), *outcome.judged_by])
            judged += bool(outcome.judged_by)
        labelled.warnings += [note.removesuffix(".") for note in judged_note(judged)]
        opening = [
            "# Root causes of failed runs",
            f"{counted(labelled.written, 'failed run')}, a file each, in the layout of the"
            " Algorithm-Generated part of Who&When (Zhang et al. 2025, arXiv:2505.00212).",
            "`mistake_step` is a string that holds an index into `history`, from 0. The speaker is in `name`."
            " `question`, `ground_truth` and `mistake_reason` are null where the study has none."
            " A file's name ends with its trace's id.",
        ]
        return labelled.finish(folder, "who-and-when", out, opening, judged_outcomes=judged)
