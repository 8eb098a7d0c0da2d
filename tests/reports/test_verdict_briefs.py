"""The reports on experiments and critics answer within one screen."""

import io
import random
import re

import pytest
from rich.console import Console

from annotator import Study
from annotator.model.traces.trace import RecordedIntervention, Run
from annotator.model.trials import TRIAL
from annotator.queries.reruns import Proposal, Reruns, Tally
from annotator.reports.proposals.measure import ProposalResult, Proposals
from annotator.reports.registry import Measured, report
from annotator.reports.render.terminal import print_document
from annotator.store.database import Database
from annotator.store.traces.runs import add_runs
from tests.learning.studies import fill
from tests.support import acting, store_trace

FACTS = {
    **dict.fromkeys(("exit_code", "tokens", "uncounted_calls"), 0),
    "status": "finished",
    "errors": "",
    "row": "",
    "calls": 3,
    "replayed": 2,
    "diverged": False,
    "interventions": 1,
    "critic_errors": [],
}
MANY = [f"arm-{number}" for number in range(12)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("briefs"), random.Random(0)
    with Database(folder / "runs.db", create=True) as db, db.write():
        for task in range(30):
            fields = {"task_id": f"t{task}", "metadata": {"area": f"area {task % 10}"}}
            store_trace(db, f"a{task}", acting("a", "b", "c"), "base", success=task % 2 == 0, **fields)
            steps = acting("a", "b" if task % 4 else "x", "y")
            steps[2].intervention = RecordedIntervention("rollback")
            store_trace(db, f"b{task}", steps, "new", success=task % 3 > 0, **fields)
        sizes = dict.fromkeys([*MANY, "pilot-baseline", "pilot-critic"], 1) | {"repeated": 40}
        for name, repeats in sizes.items():
            places = [(f"t{task}", repeat) for task in range(30) for repeat in range(repeats)]
            runs = [
                Run(name, *at, chance.random() < 0.6, metadata={TRIAL: FACTS}, id=f"{name}{at}")
                for at in places
            ]
            add_runs(db, runs)
    with Database(folder / "labels.db", create=True) as db:
        fill(db)
    rows = (f"r{n},{step},t{n},test,{n % 2},{chance.random():.3f}" for n in range(30) for step in range(4))
    (folder / "scores.csv").write_text("\n".join(["trace,step,task_id,split,label,score", *rows]))
    return folder


def proposals(count, runs):
    reruns = Reruns(Tally(runs, runs, {"crashed": 1}), Tally(0, runs))
    tested = [
        ProposalResult("", f"run-{n}", Proposal(3, "rollback", "No."), False, None, reruns, 1.0, (0.07, 1.0))
        for n in range(count)
    ]
    return Measured("proposals", Proposals("pilot", tested))


def pilot(folder):
    with Database(folder / "runs.db") as db:
        return report("pilot", db, "pilot")


def train(folder):
    with Study(folder / "labels.db") as study:
        return study.train_critic(folder / "critic.json")


def critic(folder, **rates):
    return report("critic", folder / "scores.csv", None, None, None, **rates)


def shown(measured):
    console = Console(file=io.StringIO(), width=80)
    print_document(measured.document().in_brief(), console)
    return console.file.getvalue()


REPORTS = {
    "compare": lambda study, _: study.measure_comparison("base", ["new"]),
    "by": lambda study, _: study.measure_comparison("base", ["new"], by=["area"]),
    "by two": lambda study, _: study.measure_comparison("base", ["new"], by=["area", "task_id"]),
    "noise": lambda study, _: study.measure_comparison("base", ["new"], noise="repeated"),
    "several": lambda study, _: study.measure_comparison("base", ["new", *MANY]),
    "several by": lambda study, _: study.measure_comparison("base", ["new", "arm-0"], by=["area"]),
    "what-if": lambda *_: report("what-if", 0.4, 0.2, 0.1),
    "reliability": lambda study, _: study.measure_reliability("repeated"),
    "critic": lambda _, folder: critic(folder),
    "critic with rates": lambda _, folder: critic(folder, recovery_rate=0.3, disruption_rate=0.1),
    "train": lambda _, folder: train(folder),
    "pilot": lambda _, folder: pilot(folder),
    "proposals": lambda *_: proposals(50, 5),
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_brief_fits_one_screen(folder, name):
    with Study(folder / "runs.db") as study:
        text = shown(REPORTS[name](study, folder))
    # One more line says that --full has the rest.
    assert len(text.splitlines()) < 24
    assert len(re.findall("^─+$", text, re.MULTILINE)) == 1


@pytest.mark.parametrize(("runs", "helps"), [(2, 0), (3, 1)])
def test_two_reruns_decide_nothing(runs, helps):
    text = shown(proposals(1, runs))
    assert f"the note helps in {helps}," in text
    assert ("~+100.0 points" in text) == (not helps)
    assert "Left out: 1 rerun that crashed." in text
