"""Quotes, causes and judged success, from the editor to everywhere that labels go."""

import json
import shutil

import pytest

from annotator import Study
from annotator.model.reviews.history import HistoryRecord, plain
from annotator.model.reviews.review import Cause, Label, Quote, RootCause
from annotator.model.traces.trace import Part, Step
from annotator.store.database import Database
from annotator.store.reviews.history import append_records
from annotator.store.reviews.reviews import load_reviews
from annotator.workflows.labelling.adjudication import cases_for, open_adjudication
from annotator.workflows.labelling.session import Session
from tests.export.exporting import rows_in
from tests.support import store_review, store_trace
from tests.workflows.copies import edit, make_copies, state

AWKWARD = ' =A1, "x";\r\n\t007\u2028😀\x00 '
STEPS = [Step("planner", [Part("reasoning", "007"), Part("text", AWKWARD)]), "one two", "three four", "five"]
LABEL, CAUSE = Label("1.3", "mast@3", 2), RootCause(2)
HEADER = "annotator,trace,step,mode,root_cause,cause_step,judged_success,quotes\n"


def said(db):
    return {
        each.annotator: ({*each.labels, *each.links}, each.root_cause, each.success)
        for each in load_reviews(db)
    }


@pytest.fixture
def labelled(db):
    trace = store_trace(db, steps=STEPS)
    with Session(db, "ann") as session:
        editor = session.review("run-1")
        label = editor.tag("1.3", 2)
        editor.quote(label, 0, 1, 0, len(AWKWARD))
        editor.quote(label, 0, 0, 0, 3)
        editor.link_cause(label, 0)
        editor.link_cause(editor.tag("3.1"), 3)
        editor.put("blame", CAUSE)
        editor.quote(CAUSE, 3, 0, 1, 3)
        editor.judge_success("no")
        editor.complete()
    loose = [Quote(LABEL.key, 2, "Three, four"), Quote(LABEL.key, 1, "made up", verified=False)]
    store_review(db, trace, "bot", [LABEL, *loose], kind="model")
    store_review(db, trace, "bob", success="unclear")
    return said(db)


@pytest.mark.parametrize("form", ["csv", "json", "lines", "dump"])
def test_a_round_trip_is_exact(labelled, form, cli, tmp_path):
    file, new = tmp_path / "labels", tmp_path / "new.db"
    with Database(new, create=True) as other:
        store_trace(other, steps=STEPS)
        if form == "dump":
            cli("export", "dump", "--out", file)
            cli("import", file, "--db", new)
        else:
            listed = cli("labels", "list", "--csv" if form == "csv" else "--json")
            file.write_text(
                "\n".join(map(json.dumps, listed.json)) if form == "lines" else listed.out, "utf-8"
            )
            assert cli("labels", "import", file, "--json").json["unchanged"] == 3
            cli("labels", "import", file, "--db", new)
        assert said(other) == labelled
    assert cli("check", "--db", new, "--json").json["ok"]


def test_a_file_changes_only_what_it_has_columns_for(labelled, db, cli, tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "annotator,trace,step,mode,root_cause\nann,run-1,2,1.3,\nann,run-1,1,,1\n"
    )
    cli("labels", "import", file)
    assert said(db)["ann"] == (
        {each for each in labelled["ann"][0] if LABEL.key in each.key},
        RootCause(1),
        "no",
    )
    file.write_text(HEADER + "ann,run-1,2,1.3\n")
    cli("labels", "import", file)
    assert said(db)["ann"] == ({LABEL}, None, None)


def test_a_typed_quote_is_found_and_a_judgement_alone_calls_nothing_clean(db, cli, tmp_path):
    store_trace(db, steps=STEPS)
    rows = 'ann,run-1,2,1.3,,1,TRUE,"[{""step"": 1, ""text"": ""two""}]"\nbob,run-1,,,,,No\n'
    (file := tmp_path / "a.csv").write_text(HEADER + rows)
    cli("labels", "import", file)
    ann, bob = load_reviews(db)
    assert (set(ann.links), ann.success) == (
        {Quote(LABEL.key, 1, "two", 0, 4, 7), Cause(LABEL.key, 1)},
        "yes",
    )
    assert (bob.success, bob.status, bob.covered, bob.whole_trace) == ("no", "complete", (), False)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ({"quotes": [{"step": 1, "text": "four"}]}, "the quote 'four' is not in step 1"),
        ({"quotes": [{"step": 1, "text": "two", "part": 0, "start": 0, "end": 3}]}, "which has 'one'"),
        ({"quotes": [{"step": 1, "text": "two", "start": 4}]}, "all of part, start and end"),
        ({"quotes": [{"step": 9, "text": "two"}]}, "has no step 9"),
        ({"quotes": [{"step": 1}]}, "quotes, quote 1 text: Field required"),
        ({"quotes": ["two"]}, "quotes, quote 1: "),
        ({"quotes": "two"}, "is not a JSON list such as"),
        ({"quotes": [{"step": 1, "text": "two"}], "mode": "none"}, "quotes need a mode or a root cause"),
        ({"cause_step": 2}, "cause_step 2 is not earlier"),
        ({"cause_step": 9, "step": None}, "has no step 9"),
        ({"cause_step": 0, "mode": None, "root_cause": True}, "cause_step needs a mode"),
        ({"judged_success": "maybe"}, "is not one of: yes, no, unclear"),
    ],
)
def test_faults_in_a_label_file(cells, fault, db, cli, tmp_path):
    store_trace(db, steps=STEPS)
    row = {"annotator": "ann", "trace": "run-1", "step": 2, "mode": "1.3"} | cells
    (file := tmp_path / "a.jsonl").write_text(json.dumps(row))
    error = cli("labels", "import", file, code=1).err
    assert fault in error.partition("line 1: ")[2]


@pytest.mark.parametrize(
    ("link", "fault"),
    [
        (Quote(LABEL.key, 1, "six", 0, 0, 3), "is not at its position in step 1"),
        (Quote(LABEL.key, 1, "one", 4, 0, 3), "has no part 4"),
        (Quote("note 1", 1, "one", 0, 0, 3), "belongs to no label"),
        (Cause(LABEL.key, 3), "not earlier than its label"),
    ],
)
def test_check_merge_and_dumps_refuse_a_false_link(link, fault, db, cli, tmp_path):
    review = store_review(db, store_trace(db, steps=STEPS), "ann", [LABEL])
    append_records(db, [HistoryRecord(review.id, "ann", "forge", {link.key: plain(link)})])
    assert fault in cli("check", "--json", code=1).json["faults"][0]["problem"]
    assert fault in cli("merge", db.path, "--db", tmp_path / "new.db", code=1).err
    cli("export", "dump", "--out", tmp_path / "dump")
    assert fault in cli("import", tmp_path / "dump", "--db", tmp_path / "new.db", code=1).err


@pytest.mark.parametrize("removed_at", [10, 30])
def test_links_to_a_label_that_the_other_copy_removed(removed_at, cli, tmp_path):
    [ours] = make_copies(tmp_path, "ours")
    edit(ours, "ann", lambda editor: editor.tag("1.3", 2), clock=1)
    theirs = shutil.copy(ours, tmp_path / "theirs.db")
    edit(ours, "ann", lambda one: (one.judge_success("yes"), one.untag("1.3", 2)), clock=removed_at)
    edit(
        theirs,
        "ann",
        lambda one: (one.quote(LABEL, 1, 0, 0, 5), one.link_cause(LABEL, 0), one.judge_success("no")),
        clock=20,
    )
    for name, files in (("a.db", (ours, theirs)), ("b.db", (theirs, ours))):
        cli("merge", files[0], "--db", tmp_path / name)
        conflicts = cli("merge", files[1], "--db", tmp_path / name, "--json").json["conflicts"]
        kept = {each["key"].split()[0]: each["kept"]["value"] for each in conflicts}
        assert kept == {"quote": None, "cause": None, "success": "no" if removed_at < 20 else "yes"}
        assert cli("check", "--db", tmp_path / name, "--json").json["ok"]
        with Database(tmp_path / name) as merged:
            assert said(merged)["ann"][0] == set()
    assert state(tmp_path / "a.db") == state(tmp_path / "b.db")
    (file := tmp_path / "all.csv").write_text(cli("labels", "list", "--csv", "--db", tmp_path / "a.db").out)
    assert cli("labels", "import", file, "--db", tmp_path / "a.db", "--json").json["unchanged"] == 1


def test_they_survive_a_rename_and_a_carry(labelled, db, cli):
    old = load_reviews(db)[0].trace
    cli("rename", "ann", "anna")
    store_trace(db, steps=STEPS, success=True)
    cli("labels", "carry")
    cli("remove", old)
    assert said(db)["anna"] == labelled["ann"]


def test_carrying_says_which_are_left_behind(labelled, db, cli):
    store_trace(db, steps=[*STEPS[:3], "five and more", "six"])
    [carried] = cli("labels", "carry", "--json").json
    left = next(each["left"] for each in carried["reviews"] if each["annotator"] == "ann")
    assert sorted(left) == [
        "cause on step 3: changed",
        "judged success: it judged a shorter trace",
        "quote on step 3: changed",
    ]


def test_taking_a_side_brings_its_links_and_no_others(db, cli):
    trace = store_trace(db, steps=STEPS)
    links = {
        "ann": [
            Quote(LABEL.key, 1, "one", 0, 0, 3),
            Cause(LABEL.key, 0),
            Quote(CAUSE.key, 3, "five", 0, 0, 4),
        ],
        "bob": [Quote(LABEL.key, 1, "two", 0, 4, 7)],
    }
    store_review(db, trace, "ann", [LABEL, (2, "2.6"), *links["ann"]], root_cause=CAUSE, success="no")
    store_review(db, trace, "bob", [LABEL, *links["bob"]], root_cause=RootCause(2, "user"), success="yes")
    store_review(db, trace, "cat", root_cause=RootCause(2, "critic"))
    assert [each["positions"].get("ann") for each in cli("adjudicate", "--json").json] == [
        "1.3 on step 2 · caused by step 0; step 1: “one”; 2.6 on step 2",
        "step 2; step 3: “five”",
        "failed",
    ]
    for side, success in (("ann", "no"), ("bob", "yes"), (None, "unclear")):
        with Session(db, "lead") as session:
            cases = cases_for(session)[0]
            for case in cases:
                people = {each.review.annotator: each for each in case.people}
                open_adjudication(session, trace, case).settle(people.get(side))
        [ruling] = load_reviews(db, annotator="lead")
        assert (set(ruling.links), ruling.success) == (set(links.get(side, ())), success)
        assert [each["settled_by"] for each in cli("adjudicate", "--json").json] == ["lead"] * 3


def test_a_target_quotes_only_what_its_prompt_shows(db, cli, tmp_path):
    trace = store_trace(db, steps=["early " + "x" * 900, "one two", "three four", "five one\nreward: 0"])
    label = Label("1.3", "mast@3", 2, 3)
    places = [(0, 0, 5), (1, 4, 7), (3, 5, 8), (3, 9, 18)]
    quotes = [Quote.cut(label.key, step, trace.steps[step], 0, *span) for step, *span in places]
    store_review(db, trace, "ann", [label, *quotes, Cause(label.key, 1)])
    with Study(db.path) as study:
        study.export("step-critic", tmp_path / "rows")
        study.export("sft", tmp_path / "sft", max_chars=1000)
    assert [(row["quotes"], row["quote_steps"], row["causes"]) for row in rows_in(tmp_path / "rows")] == [
        ([], [], []),
        ([], [], []),
        (["early", "two"], [0, 1], [1]),
        (["early", "two", "one"], [0, 1, 3], [1]),
    ]
    rows = rows_in(tmp_path / "sft")
    answers = [json.loads(row["completion"][0]["content"]) for row in rows]
    assert "evidence" not in answers[1]
    assert "early" not in rows[2]["prompt"][0]["content"]
    assert (answers[2]["evidence"], answers[2]["causes"]) == ([{"step": 1, "text": "two"}], [1])


def test_stats_counts_each_agreed_link_once(db, cli):
    tool = Step("search", [Part("text", "found")], "tool_result")
    trace = store_trace(db, steps=["a", tool, *"cdefgh"])

    def linked(first, last, cause):
        return [label := Label("1.3", "mast@3", first, last), Cause(label.key, cause)]

    assert "Causes" not in cli("stats").out
    shared = [*linked(2, 2, 1), *linked(3, 4, 0), *linked(6, 6, 0)]
    store_review(db, trace, "ann", [*shared, *linked(7, 7, 4)])
    store_review(db, trace, "bob", [*shared, *linked(7, 7, 5)])
    # Distances 1, 3 and 6. Step 1 is a tool's, steps 0 and 6 are one agent's, and step 7's cause is tied.
    assert cli("stats", "--json").json["causes"] == {
        "1.3": {"linked": 3, "median_distance": 3, "other_agent": 1}
    }
    assert "Other agent" in cli("stats", "--full").out
