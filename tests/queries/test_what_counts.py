"""Every scenario, taken by every route, against every command that reads labels.

Each scenario is played on two traces, one in train and one in test, and is about step 1. A model marks that
step. Every mark is made twice: with a MAST mode, and with a mode of the study's own that a route renames.
"""

import json
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from annotator.learning.examples import gather_examples
from annotator.model.reviews.history import ASSIST, HistoryRecord
from annotator.model.reviews.review import Label
from annotator.queries.reviews import Purpose, select_reviews
from annotator.store.database import Database
from annotator.store.file.schema import ATTACHED
from annotator.store.reviews.history import append_records
from annotator.store.settings import change_settings
from annotator.store.traces.runs import load_runs
from annotator.workflows.labelling.adjudication import cases_for
from annotator.workflows.labelling.majorities import record_majorities
from annotator.workflows.labelling.session import Session
from tests.export.exporting import rows_in, task_in
from tests.support import adjudicate, store_review, store_trace

TIE = 0.5
MARKS = (Label("1.3", "mast@3", 1), Label("my:a", "my@1", 1))
TAXONOMY = """name = "my"
version = {}
{}
[[groups]]
code = "g"
name = "G"
modes = [{{ code = "{}", name = "Mine", definition = "d" }}]
"""


def review(db, trace, who, marks=(), **fields):
    return store_review(db, trace, who, marks, taxonomies=("mast@3", "my@1"), **fields)


def act(db, stored, action, changes):
    append_records(db, [HistoryRecord(stored.id, stored.annotator, action, changes)])


def agreed(db, trace):
    review(db, trace, "ann", MARKS)
    review(db, trace, "bob", MARKS)


def tied(db, trace):
    review(db, trace, "bob", round="pilot")
    return review(db, trace, "ann", MARKS, round="pilot")


def ruled(db, trace):
    pilot = tied(db, trace)
    adjudicate(db, "lead", trace, "ann")
    return pilot


def ruled_by_an_annotator(db, trace):
    tied(db, trace)
    adjudicate(db, "ann", trace, "ann")


def accepted_in_bulk(db, trace):
    agreed(db, trace)
    review(db, trace, "cat")
    with Session(db, "lead") as session:
        record_majorities(session, cases_for(session)[0])


def lapsed(db, trace):
    ruled(db, trace)
    review(db, trace, "ann", round="main")
    review(db, trace, "bob", round="main")


def lapsed_after_a_reveal(db, trace):
    act(db, ruled(db, trace), "reveal", {"revealed": True})
    review(db, trace, "ann", round="main")
    review(db, trace, "bob", round="main")


def assisted(db, trace):
    review(db, trace, "ann", MARKS, revealed=True, assisted_by="bot")


def assisted_then_labelled_again(db, trace):
    assisted(db, trace)
    review(db, trace, "ann", MARKS, round="main")


def assisted_and_upheld(db, trace):
    assisted(db, trace)
    review(db, trace, "bob")
    adjudicate(db, "lead", trace, "ann")


def revealed(db, trace):
    review(db, trace, "bob", MARKS)
    act(db, review(db, trace, "ann", MARKS), "reveal", {"revealed": True})


def swayed_after_completing(db, trace):
    act(db, review(db, trace, "ann"), ASSIST, {"revealed": True, "assisted_by": "bot"})
    review(db, trace, "ann", MARKS, revealed=True, assisted_by="bot")


def ruled_by_a_model(db, trace):
    review(db, trace, "ann")
    review(db, trace, "bob")
    review(db, trace, "arbiter", MARKS, kind="model", role="adjudication")


def with_a_draft(db, trace):
    review(db, trace, "ann")
    review(db, trace, "bob", MARKS, status="draft")


def with_a_trainee(db, trace):
    change_settings(
        db, {"round drill": {"number": 1, "plan": {}, "practice": True}}, actor="a", action="assign"
    )
    review(db, trace, "ann")
    review(db, trace, "trainee", MARKS, round="drill")


class Expected(NamedTuple):
    """Whether step 1 has the modes: by the consensus, by blind people, and in the test split."""

    consensus: float
    reference: float | None
    tested: int | None
    #: How many traces two people rated blind, and whether each disagreement is settled.
    overlap: int
    settled: tuple[bool, ...] = ()


SCENARIOS = {
    agreed: Expected(1, 1, 1, 2),
    tied: Expected(TIE, TIE, None, 2, (False, False)),
    ruled: Expected(1, 1, 1, 2, (True, True)),
    ruled_by_an_annotator: Expected(1, 1, 1, 2, (True, True)),
    accepted_in_bulk: Expected(1, 1, 1, 2, (True, True)),
    lapsed: Expected(0, 0, 0, 2),
    # Ann's rating is still that of the pilot, against Bob's later one.
    lapsed_after_a_reveal: Expected(0, TIE, None, 2),
    assisted: Expected(1, None, None, 0),
    assisted_then_labelled_again: Expected(1, None, None, 0),
    assisted_and_upheld: Expected(1, 0, None, 0, (True, True)),
    revealed: Expected(1, 1, 1, 2),
    swayed_after_completing: Expected(1, 0, None, 0),
    ruled_by_a_model: Expected(0, 0, 0, 2),
    with_a_draft: Expected(0, 0, 0, 0),
    with_a_trainee: Expected(0, 0, 0, 0),
}


@dataclass
class Lab:
    """The study that the commands are run on. A route may move to another."""

    cli: object
    folder: object
    path: object
    own_mode: str = "my:a"

    def __call__(self, *arguments, code=0):
        return self.cli(*arguments, "--db", self.path, code=code)

    def file(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def add_traces(self, success=None):
        self("taxonomy", "add", self.file("my-1.toml", TAXONOMY.format(1, "", "a")))
        with Database(self.path) as db:
            return [
                store_trace(db, name, task_id=task_in(name), success=success) for name in ("train", "test")
            ]


def as_it_is(lab):
    pass


def carried(lab):
    old = [trace["id"] for trace in lab("traces", "--json").json]
    lab.add_traces(success=False)
    lab("labels", "carry")
    lab("remove", *old)


def mode_renamed(lab):
    lab(
        "taxonomy", "add", lab.file("my-2.toml", TAXONOMY.format(2, 'previous = 1\nmapping = {a = "z"}', "z"))
    )
    lab.own_mode = "my:z"


def removed_and_restored(lab):
    with Database(lab.path) as db:
        names = [name for (name,) in db.rows("SELECT DISTINCT actor FROM history WHERE action = 'import'")]
    for name in names:
        if (removed := lab("remove", "--labels-by", name, "--json").json)["reviews"] + removed["reverted"]:
            lab("restore", "--labels-by", name)
    lab("remove", "train", "test")
    lab("restore", "train", "test")


def csv_into_the_same_study(lab):
    imported = lab("labels", "import", lab.file("all.csv", lab("labels", "list", "--csv").out), "--json").json
    assert (imported["added"], imported["replaced"]) == (0, 0)


def csv_into_a_new_study(lab):
    listed, lab.path = lab("labels", "list", "--csv").out, lab.folder / "new.db"
    lab.add_traces()
    lab("labels", "import", lab.file("all.csv", listed))


def dumped(lab):
    lab("export", "dump", "--out", lab.folder / "dump")
    lab.path = lab.folder / "new.db"
    lab("import", lab.folder / "dump")


def merged(lab):
    source, lab.path = lab.path, lab.folder / "new.db"
    lab("merge", source)


ROUTES = (
    as_it_is,
    carried,
    mode_renamed,
    removed_and_restored,
    csv_into_the_same_study,
    csv_into_a_new_study,
    dumped,
    merged,
)


def check_stats(lab, mode, expected):
    assert lab("stats", "--json").json["modes"][mode]["prevalence"] == expected.consensus
    cases = lab("find", "--mode", mode, "--agreed", "--as", "lead", "--json").json
    assert [hit["step"] for hit in cases] == [1, 1] * (expected.consensus == 1)
    corrected = lab("stats", "--judge", "bot", "--assume-random", "--json").json
    assert corrected["modes"][mode]["human_rate"] == expected.reference


def check_agree(lab, mode, expected):
    report = lab("agree", "--json").json
    assert report["step"][mode]["traces"] == expected.overlap
    for level in ("step", "trace"):
        score = report["models"]["bot"][level][mode]
        hits, false_alarms = (2 * (expected.reference == truth) for truth in (1, 0))
        assert (score["true_positives"], score["false_positives"]) == (hits, false_alarms)


def check_exports(lab, expected):
    label = None if expected.consensus == TIE else expected.consensus
    lab("export", "step-critic", "--out", lab.folder / "rows")
    rows = {row["split"]: row for row in rows_in(lab.folder / "rows") if row["step"] == 1}
    assert [rows.get(split, {}).get("label") for split in ("train", "test")] == [label, expected.tested]
    assert all(row["modes"] == ["1.3", lab.own_mode] * row["label"] for row in rows.values())
    lab("export", "mast-data", "--out", lab.folder / "mast")
    records = json.loads((lab.folder / "mast" / "MAD_full_dataset.json").read_text(encoding="utf-8"))
    assert [record["mast_annotation"]["1.3"] for record in records] == [label] * 2


def check_critic(lab, expected):
    scores = lab.file("scores.csv", "trace,step,score,split\ntrain,1,0.9,test\ntest,1,0.9,test\n")
    if expected.reference in (None, TIE):
        assert "no scored step has a consensus" in lab("critic", scores, "--target", "step", code=1).err
    else:
        figures = lab("critic", scores, "--target", "step", "--json").json["splits"]["test"]
        assert (figures["rows"], figures["failures"]) == (2, 2 * expected.reference)


def check_training(lab, expected):
    """Two traces are too few to train on, so this looks at the examples."""
    with Database(lab.path) as db:
        runs = gather_examples(db, select_reviews(db, Purpose.CONSENSUS), "step", hindsight=False).runs
    label = None if expected.consensus == TIE else expected.consensus
    assert [run.labels.get(1) for run in runs] == [label] * 2
    assert [run.labels.get(1) if run.independent else None for run in runs] == [expected.tested] * 2


def check_listings(lab, mode):
    """They show every label, whether or not it counts: here, at least the model's."""
    assert sorted(trace["name"] for trace in lab("traces", "--mode", mode, "--json").json) == [
        "test",
        "train",
    ]
    assert len(lab("labels", "list", "--mode", mode, "--annotator", "bot", "--json").json) == 2


def check_tables(lab, mode, expected):
    rows = lab("labels", "list", "--wide", "--json", "--mode", mode).json
    cell = {1: [mode], 0: [], TIE: None}[expected.consensus]
    assert [row["consensus"] for row in rows if row["step"] == 1] == [cell] * 2
    assert ("- Mine" in lab("show", "test", "--markdown").out) == (expected.consensus == 1)


def check_team(lab, expected):
    assert lab("status", "--json").json["overlap"] == expected.overlap
    listed = lab("adjudicate", "--json", "--mode", lab.own_mode).json
    assert tuple(each["settled_by"] is not None for each in listed) == expected.settled
    # An example needs a ruling that stands, and a verdict on every mode in force.
    lab("taxonomy", "disable", "silent")
    looked_at = any(each["settled_by"] and not each["in_bulk"] for each in listed)
    lab("judge", "--model", "m", "--examples", 1, "--dry-run", code=int(not looked_at))


def check_compare(lab, mode, expected):
    """Against a clean run of each task. It needs outcomes, so these traces' runs are given one."""
    with Database(lab.path) as db:
        for run in load_runs(db, "main"):
            change_settings(db, {ATTACHED + run.id: {"success": False}}, actor="lead", action="attach")
            before = store_trace(
                db, f"{run.task_id} before", collection="before", task_id=run.task_id, success=True
            )
            review(db, before, "bob")
    changed = {
        each["mode"]: each["introduced"] for each in lab("compare", "before", "main", "--json").json["modes"]
    }
    assert changed.get(mode, 0) == 2 * (expected.consensus == 1)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_command_gives_one_answer(scenario, route, cli, tmp_path, study_path):
    lab, expected = Lab(cli, tmp_path, study_path), SCENARIOS[scenario]
    if route is csv_into_a_new_study and scenario is swayed_after_completing:
        # A label file does not hold a review's earlier states.
        expected = expected._replace(reference=None)
    if (scenario, route) == (accepted_in_bulk, mode_renamed):
        # What was accepted names the mode by its old code.
        expected = expected._replace(settled=(False, False))
    traces = lab.add_traces()
    with Database(study_path) as db:
        for trace in traces:
            review(db, trace, "bot", MARKS, kind="model")
            scenario(db, trace)
        agreed(db, store_trace(db, "mistake"))
    lab("remove", "mistake")
    route(lab)
    assert lab("check", "--json").json["ok"]
    check_stats(lab, lab.own_mode, expected)
    check_agree(lab, lab.own_mode, expected)
    check_exports(lab, expected)
    check_critic(lab, expected)
    check_training(lab, expected)
    check_listings(lab, lab.own_mode)
    check_tables(lab, lab.own_mode, expected)
    check_team(lab, expected)
    check_compare(lab, lab.own_mode, expected)


def test_a_round_is_scored_without_the_ruling_that_it_made_lapse(cli, tmp_path, study_path):
    lab = Lab(cli, tmp_path, study_path)
    trace, _ = lab.add_traces()
    with Database(study_path) as db:
        lapsed(db, trace)
        review(db, trace, "bot", kind="model")
    assert (
        lab("agree", "--round", "main", "--json").json["models"]["bot"]["step"]["1.3"]["false_negatives"] == 0
    )
    # The pilot's own figures are still there to be asked for.
    assert lab("agree", "--round", "pilot", "--json").json["step"]["1.3"]["marked"] == 1
