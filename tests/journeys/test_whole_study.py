"""A study from raw files to a gold set, with three scripted annotators who each have a file of their own."""

import json

import krippendorff
import numpy as np
import pytest

from annotator.store.database import Database
from annotator.store.traces.listing import find_trace
from annotator.workflows.labelling.queues import queue_for
from tests.terminal import Terminal

NAMES = ("ann1", "ann2", "ann3")
RUNS, STEPS = 12, 3


def scripted_step(annotator, run):
    """Where an annotator sees a repetition. The third often puts it one step late."""
    return (run % 2) + (annotator == "ann3" and run % 3 != 0)


def test_assign_label_merge_agree_adjudicate_export(cli, tmp_path):
    runs = [
        {
            "name": f"run-{run}",
            "task": f"Job {run}",
            "steps": [{"agent": "bot", "content": f"{run}/{n}"} for n in range(STEPS)],
        }
        for run in range(RUNS)
    ]
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    cli("import", tmp_path / "runs.jsonl")
    cli("assign", *NAMES, "--overlap", "75%", "--seed", 7, "--out", tmp_path / "files")

    ratings = np.full((len(NAMES), RUNS, STEPS), np.nan)
    files = [tmp_path / "files" / f"{name}.db" for name in NAMES]
    for row, (name, file) in enumerate(zip(NAMES, files, strict=True)):
        with Database(file) as db:
            own = [int(find_trace(db, each.id).name[4:]) for each in queue_for(db, name).walk(None, 1)]
        assert len(cli("traces", "--json", "--db", file).json) == len(own) < RUNS
        for run in own:
            ratings[row, run] = np.arange(STEPS) == scripted_step(name, run)
        with Terminal("label", "--db", file, "--as", name) as terminal:
            terminal.send("".join("j" * scripted_step(name, run) + "13c" for run in own) + "q")
            assert terminal.finish() == 0, terminal.text

    cli("merge", *files)
    report = cli("agree", "--json").json
    expected = krippendorff.alpha(ratings.reshape(len(NAMES), -1), level_of_measurement="nominal")
    assert report["step"]["1.3"]["alpha"] == pytest.approx(expected)
    assert expected < 1

    cases = cli("adjudicate", "--json").json
    with Terminal("adjudicate", "--as", "lead") as terminal:
        terminal.send("a" * len(cases) + "q")
        assert terminal.finish() == 0, terminal.text
    assert cli("agree", "--json").json == report

    cli("export", "step-critic", "--out", tmp_path / "gold")
    names = {row["id"]: int(row["name"][4:]) for row in cli("traces", "--json").json}
    rows = [
        json.loads(line)
        for path in (tmp_path / "gold").glob("*.jsonl")
        for line in path.read_text().splitlines()
    ]
    # Side "a" is the first by name among those who rated the trace.
    first = {run: next(row for row in ratings[:, run] if not np.isnan(row[0])) for run in range(RUNS)}
    assert len(rows) == RUNS * STEPS
    assert all(row["label"] == first[names[row["trace"]]][row["step"]] for row in rows)
