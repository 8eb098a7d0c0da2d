import pytest

from annotator.model.reviews.review import Label
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.queries.rounds import drawn_traces
from annotator.queries.sight import done_with, still_labelling
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.settings import change_settings
from annotator.workflows.labelling.practice import feedback_on
from annotator.workflows.labelling.queues import queue_for
from annotator.workflows.labelling.starting import start_session
from tests.support import adjudicate, store_review, store_trace


@pytest.fixture
def traces(db):
    """Ann and Bob agree on three traces, of which the last is clean. Nobody has labelled a fourth."""
    traces = [store_trace(db, f"run-{number}", system="xy"[number % 2]) for number in range(4)]
    for name in ("ann", "bob"):
        store_review(db, traces[0], name, [Label("1.3", "mast@3", 1, note="again")])
        store_review(db, traces[1], name, [(2, "2.2")])
        store_review(db, traces[2], name)
    return traces


def practise(path, name="new", mode="1.3", round=None):
    with Database(path) as db, start_session(db, name, round=round) as session:
        for summary in list(session.queue.walk(None, 1)):
            editor = session.review(summary.id)
            editor.tag(mode, 1)
            editor.judge_success("yes")
            editor.complete()
            assert feedback_on(session, editor).scored


def given(cli, *arguments):
    queues = cli("assign", *arguments, "--json").json["queues"]
    return set(next(iter(queues.values())))


def score(cli, *arguments):
    return cli("agree", "--round", "practice", "--json", *arguments).json["trainees"][0]


def test_every_trainee_gets_every_trace_that_has_a_consensus(cli, traces):
    made = cli("assign", "new", "newer", "--practice", "--json").json
    assert (made["round"], made["practice"], made["overlap"]) == ("practice", True, [])
    assert made["queues"]["new"] == made["queues"]["newer"]
    assert set(made["queues"]["new"]) == {each.id for each in traces[:3]}
    assert "(unchanged): 3 traces for practice" in cli("assign", "newer", "new", "--practice").out
    assert "(--practice)" in cli("assign", "new", "newer", "--round", "practice", code=1).err.replace(
        "no --overlap; ", ""
    )
    assert cli("check", "--json").json["ok"]


def test_the_draw_prefers_what_is_settled_a_spread_of_modes_and_a_clean_trace(db, cli):
    wanted = set()
    for number in range(30):
        trace, mode = store_trace(db, f"run-{number}"), {7: "2.2", 8: "3.1", 9: "3.3"}.get(number, "1.3")
        store_review(db, trace, "ann", [] if number == 5 else [(1, mode)])
        if number in (5, 6, 7, 8, 9):
            disputed = [(3, "1.1")] * (number > 7)
            store_review(db, trace, "bob", [] if number == 5 else [(1, mode), *disputed])
        if number == 8:
            adjudicate(db, "lead", trace, "ann")
        if number in (5, 6, 7, 8):
            wanted.add(trace.id)
    assert given(cli, "new", "--practice", "--sample", 4) == wanted
    assert len(given(cli, "other", "--practice", "--round", "more")) == 10


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("ann bob", 1, "no trace has a consensus"),
        ("new --sample 4", 1, "more than the 3 traces to practise on"),
        ("new --overlap 2", 2, "--overlap does not go with --practice"),
        ("new --again 1", 2, "--again does not go with --practice"),
        ("new --round pilot", 1, "has reviews that count"),
        ("--out folder", 2, "name the people"),
    ],
)
def test_what_is_refused(db, cli, traces, arguments, code, message):
    store_review(db, traces[0], "bob", [(1, "1.3")], round="pilot")
    store_review(db, traces[3], "bot", [(1, "1.3")], kind="model")
    assert message in cli("assign", "--practice", *arguments.split(), code=code).err


def test_where_narrows_either_kind_of_round(cli, traces):
    assert given(cli, "new", "--practice", "--where", "system=y") == {traces[1].id}
    assert given(cli, "cy", "--where", "system!=y") == {traces[0].id, traces[2].id}
    assert "2 traces where system!=y" in cli("assign", "cy", "--where", "system!=y").out
    assert "(--where system!=y)" in cli("assign", "cy", code=1).err


def test_a_score_is_of_the_first_try_against_the_key_as_it_was(db, cli, traces):
    cli("assign", "new", "--practice")
    practise(db.path)
    before = score(cli)
    assert before["total"] == {"found": 1, "elsewhere": 0, "missed": 1, "added": 2, "open": 0}
    with start_session(db, "new", round="practice") as session:
        editor = session.review("run-1")
        editor.undo()
        assert feedback_on(session, editor) is None
        editor.tag("2.2", 2)
        editor.complete()
        assert [each.result for each in feedback_on(session, editor).points] == ["added", "missed"]
    store_review(db, traces[0], "ann")
    store_review(db, traces[0], "bob")
    assert score(cli) == before
    cli("rename", "new", "renamed")
    assert score(cli) == before | {"annotator": "renamed"}
    assert "Found 1 of 2 agreed labels" in cli("agree", "--round", "practice").out
    for form in (["--csv"], ["--markdown"], ["--latex"], ["--full"]):
        assert "Step Repetition" in cli("agree", "--round", "practice", *form).out
    cli("agree", "--round", "practice", "--html", page := db.path.with_suffix(".html"))
    assert "Step Repetition" in page.read_text(encoding="utf-8")


def everything(cli, db, folder):
    def printed(command):
        found = cli(*command.split(), "--json").json
        return (
            {k: v for k, v in found.items() if k not in ("left_out", "rounds")}
            if "traces" in found
            else found
        )

    commands = ["status", "agree", "stats", "adjudicate", "labels list", "traces", "traces --mode 3.3"]
    commands += ["traces --outcome success"]
    found = {command: printed(command) for command in commands}
    for kind in ("step-critic", "sft", "mast-data"):
        cli("export", kind, "--out", folder / kind)
        files = (each for each in (folder / kind).iterdir() if each.suffix == ".jsonl" or "MAD" in each.name)
        found[kind] = {each.name: each.read_text(encoding="utf-8") for each in files}
    unfinished = cli("traces", "--status", "new", "--as", "new", "--json").json
    return found, cli("labels", "list", "--csv").out, unfinished, drawn_traces(db)


def test_practice_changes_no_figure_list_or_export(db, cli, traces, tmp_path):
    before = everything(cli, db, tmp_path / "before")
    cli("assign", "new", "newer", "--practice")
    practise(db.path, mode="3.3"), practise(db.path, "newer", mode="3.3")
    assert everything(cli, db, tmp_path / "after") == before
    assert "3 traces for practice" in cli("status", "--full").out
    assert cli("find", "--mode", "3.3", "--json").json == []
    # What `label --learn` trains on.
    assert list(select_reviews(db, Purpose.CONSENSUS, Scope(annotators=["new"]))) == []
    assert len(cli("labels", "list", "--annotator", "new", "--json").json) == 3


def test_practice_neither_reuses_nor_replaces_a_real_review(db, cli, traces):
    before = cli("agree", "--json").json["step"]
    assert given(cli, "ann", "--practice") == {each.id for each in traces[:3]}
    with start_session(db, "ann") as session:
        opened = session.open(session.resume())
        assert (session.finished, opened.editor.started, opened.supersedes) == (set(), False, "")
    practise(db.path, "ann", "3.3")
    assert cli("agree", "--json").json["step"] == before
    with start_session(db, "ann") as session:
        assert (session.queue.round, len(session.finished)) == (None, 3)
        assert [label.mode for label in session.review("run-0").review.labels] == ["1.3"]
        others = session.reveal(session.review("run-0"))
    assert [each.annotator for each in others] == ["bob"]
    with start_session(db, "bob") as session:
        assert [each.round for each in session.reveal(session.review("run-0"))] == [""]


def test_after_practice_nothing_is_finished_and_nothing_that_was_seen_is_blind(db, cli, traces):
    cli("assign", "new", "--practice")
    assert still_labelling(db, "new") == {each.id for each in traces[:3]}
    practise(db.path)
    assert done_with(db, "new") == {each.id for each in traces[:3]}
    with start_session(db, "new") as session:
        review = session.review("run-0").review
        assert (session.finished, review.round, review.labels, review.revealed) == (set(), "", [], True)
    assigned = cli("assign", "new", "--json")
    assert assigned.json["queues"] == {"new": [traces[3].id]}
    assert "left out 3 traces" in assigned.err
    assert "assigned or was practice" in cli("assign", "new", "--round", "2", code=1).err
    assert given(cli, "cy", "--round", "2") == {each.id for each in traces[:3]}
    assert "no trace has a consensus" in cli("assign", "new", "--practice", "--round", "p2", code=1).err


def test_a_trace_that_is_still_being_labelled_is_not_offered(db, cli, traces):
    store_review(db, traces[0], "new", status="draft")
    assert given(cli, "new", "--practice") == {traces[1].id, traces[2].id}
    store_review(db, traces[1], "new", status="draft")
    assert queue_for(db, "new").waiting("new") == {traces[2].id}


def test_practice_comes_before_an_earlier_round(db, cli, traces):
    cli("assign", "new", "--where", "system=y")
    assert given(cli, "new", "--practice") == {traces[0].id, traces[2].id}
    assert queue_for(db, "new").round == "practice"
    practise(db.path)
    assert queue_for(db, "new").round == "1"


def test_a_handout_has_the_answers_and_merges_back_harmlessly(db, cli, traces, tmp_path):
    store_review(db, traces[0], "cy", [(1, "1.3"), Label("3.1", "mast@3", 3, note="outvoted")])
    store_review(db, traces[0], "new", [(1, "1.3")])
    before = cli("stats", "--json").json["modes"]
    cli("assign", "new", "--practice", "--out", tmp_path / "out")
    cli("assign", "other", "--out", tmp_path / "out")
    handout = tmp_path / "out" / "new.db"
    assert b"again" in handout.read_bytes()
    assert not any(word in handout.read_bytes() for word in (b"outvoted", b'"bob"'))
    assert b"answers of" not in (tmp_path / "out" / "other.db").read_bytes()
    assert all("again" not in cli(command, "--db", handout).out for command in ("history", "status"))
    practise(handout)
    with Database(handout) as held:
        assert queue_for(held, "new").round == "practice"
    merged = cli("merge", handout, "--json").json
    assert (merged["warnings"], merged["conflicts"]) == ([], [])
    assert score(cli) == score(cli, "--db", handout)
    assert score(cli)["scored"] == 3
    assert cli("stats", "--json").json["modes"] == before
    cli("export", "dump", "--out", tmp_path / "dump")
    cli("import", tmp_path / "dump", "--db", tmp_path / "copy.db")
    assert score(cli, "--db", tmp_path / "copy.db") == score(cli)


def test_carried_practice_still_counts_nowhere(db, cli, traces):
    cli("assign", "new", "--practice")
    practise(db.path)
    later = store_trace(db, "run-0", system="x", success=False)
    cli("labels", "carry", traces[0].id, later.id)
    assert {each.annotator for each in load_reviews(db, traces=[later.id])} == {"ann", "bob"}
    assert (score(cli)["assigned"], score(cli)["scored"]) == (2, 2)
    assert later.id not in given(cli, "new")


def test_an_unsound_key_is_found(db, cli):
    change_settings(db, {"answers of round practice": {"x": {"basis": 1}}}, actor="a", action="assign")
    assert "answers of round practice" in cli("check", code=1).out


def test_labels_in_a_taxonomy_that_is_not_in_force_teach_nothing(db, cli, traces):
    cli("taxonomy", "disable", "mast")
    assert "taxonomy enable` of: mast" in cli("assign", "new", "--practice", code=1).err
