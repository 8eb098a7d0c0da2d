"""Where features meet: rounds, adjudication, reveals, renames, imports and carrying."""

import json

import pytest

from annotator.model.errors import UsageError
from annotator.model.reviews.review import Label, Note, RootCause
from annotator.queries.reviews import Purpose, select_reviews
from annotator.store.database import Database
from annotator.store.reviews.reviews import find_review, load_reviews
from annotator.store.traces.listing import find_trace
from annotator.tui.views.assisted import AssistedView
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.pairs import pair_session, readable_pairs
from annotator.workflows.labelling.starting import start_flaky_session, start_session, unassigned_warning
from tests.support import adjudicate, store_review, store_trace
from tests.tui.driving import drive


def consensus(db, trace):
    return next(select_reviews(db, Purpose.CONSENSUS).of([trace.id])).consensus


def label(db, who, trace, tags=(), round=None, session=None):
    session = session or start_session(db, who, round=round)
    opened = session.open(find_trace(db, trace.id))
    for step, mode in tags:
        opened.editor.toggle(mode, step)
    opened.seen.update(range(len(trace.steps)))
    opened.editor.complete(opened.seen)
    session.remember(opened)
    session.saver.close()


def blind_modes(db, who):
    reviews = [
        each for trace in select_reviews(db, Purpose.RATINGS) for each in (*trace.superseded, *trace.reviews)
    ]
    return [[each.mode for each in review.labels] for review in reviews if review.annotator == who]


@pytest.fixture
def trace(db):
    return store_trace(db)


@pytest.fixture
def two_rounds(cli, trace):
    cli("assign", "ann", "bob", "--overlap", "100%", "--round", "pilot")
    cli("assign", "ann", "bob", "--overlap", "100%", "--round", "main", "--again", "pilot")


@pytest.fixture
def import_labels(cli, tmp_path):
    def run(text, *options, code=0):
        (tmp_path / "labels.csv").write_text(text)
        return cli("labels", "import", tmp_path / "labels.csv", *options, code=code)

    return run


def test_touching_an_old_round_does_not_make_it_the_latest(db, trace, two_rounds):
    label(db, "ann", trace, [], "pilot")
    label(db, "ann", trace, [(1, "1.3")], "main")
    session = start_session(db, "ann", round="pilot")
    session.open(find_trace(db, trace.id)).editor.put("note", Note(0, "hm"))
    session.saver.close()
    assert consensus(db, trace).step("1.3", 1) is True


def test_a_new_round_starts_with_nothing_seen(cli, db):
    trace = store_trace(db, steps=200)
    cli("assign", "ann", "--round", "pilot")
    label(db, "ann", trace)
    cli("assign", "ann", "--round", "main", "--again", "pilot")
    asked, _, listed = drive(db, "c", "<escape>", "lfunfinished<enter>", session=start_session(db, "ann"))
    assert "never came on screen" in asked
    assert "1 match" in listed


def test_other_queues_open_the_review_that_counts(cli, db):
    failed = store_trace(db, "a", task_id="t", success=False, repeat=0)
    store_trace(db, "b", task_id="t", success=True, repeat=1)
    store_trace(db, "c", task_id="t", success=True, repeat=0, collection="base")
    cli("assign", "ann")
    label(db, "ann", failed, [(1, "1.3")])
    flaky = start_flaky_session(db, "ann", "main")
    flaky.saver.close()
    assert flaky.finished == {failed.id}
    label(db, "ann", failed, session=pair_session(db, "ann", readable_pairs(db, "base", "main"), "pairs"))
    assert consensus(db, failed).step("1.3", 1) is True


def test_rulings_lapse_once_everyone_has_labelled_the_trace_again(db, trace, two_rounds):
    label(db, "ann", trace, [(1, "1.3")], "pilot")
    label(db, "bob", trace, [], "pilot")
    adjudicate(db, "lead", trace, "ann")
    label(db, "ann", trace, [(1, "2.6"), (3, "3.2")], "main")
    assert consensus(db, trace).step("1.3", 1) is True
    label(db, "bob", trace, [(1, "2.6")], "main")
    assert [consensus(db, trace).step(mode, 1) for mode in ("1.3", "2.6")] == [False, True]
    adjudicate(db, "lead", trace, "ann")
    after = consensus(db, trace)
    assert [after.step("1.3", 1), after.step("2.6", 1), after.step("3.2", 3)] == [False, True, True]


def test_a_ruling_calls_nothing_clean_that_nobody_looked_for(db, trace):
    store_review(db, trace, "a", [(None, "1.3"), (1, "2.6")], taxonomies=("mast@3",))
    store_review(db, trace, "b", [(None, "1.3")], taxonomies=("mast@3",))
    store_review(db, trace, "c", [(None, "1.3")], covered=((3, 3),), whole_trace=False)
    adjudicate(db, "lead", trace, "b")
    ruled = consensus(db, trace)
    assert [ruled.step(mode, 1) for mode in ("2.6", "1.3", "silent:error-misread")] == [False, None, None]
    assert ruled.faulty(1) is None


def test_rulings_survive_a_label_file_and_a_renamed_mode(cli, db, trace, tmp_path, import_labels):
    def add_taxonomy(version, code, more=""):
        modes = f'[[groups]]\ncode="g"\nname="G"\n[[groups.modes]]\ncode="{code}"\nname="A"\ndefinition="d"\n'
        (tmp_path / "my.toml").write_text(f'name="my"\nversion="{version}"\ntitle="T"\n{more}\n{modes}')
        cli("taxonomy", "add", tmp_path / "my.toml")

    add_taxonomy(1, "a")
    for who in "abc":
        store_review(db, trace, who, [Label("my:a", "my@1")] * (who != "c"), taxonomies=("my@1",))
    adjudicate(db, "lead", trace, "c")
    import_labels(cli("labels", "list", "--csv").out)
    assert consensus(db, trace).trace("my:a") is False
    add_taxonomy(2, "z", 'previous="1"\n[mapping]\na="z"')
    assert consensus(db, trace).trace("my:z") is False


def test_a_reveal_holds_for_every_round_and_for_imports(db, trace, two_rounds, import_labels):
    label(db, "ann", trace, [], "pilot")
    label(db, "bob", trace, [(1, "1.3")], "pilot")
    drive(db, "Ry", session=start_session(db, "ann", round="main"))
    label(db, "ann", trace, [(1, "1.3")], "pilot")
    import_labels("annotator,trace,step,mode\nann,run-1,1,1.3\n")
    assert blind_modes(db, "ann") == [[]]


def test_a_reveal_holds_for_a_handout(cli, db, trace, tmp_path):
    store_review(db, trace, "a", [(1, "1.3")])
    store_review(db, trace, "b")
    adjudicate(db, "lead", trace, "a")
    cli("assign", "lead", "--out", tmp_path / "files")
    with Database(tmp_path / "files" / "lead.db") as own:
        label(own, "lead", trace, [(1, "1.3")])
    cli("merge", tmp_path / "files" / "lead.db")
    assert blind_modes(db, "lead") == []


def test_a_reveal_holds_through_a_rename(cli, db, trace):
    store_review(db, trace, "bob", [(1, "1.3")])
    drive(db, "Ry", annotator="anm")
    label(db, "ann", trace, [(1, "1.3")])
    cli("rename", "anm", "ann")
    assert blind_modes(db, "ann") == []


def test_every_round_holds_disagreements_back(cli, db, trace):
    store_review(db, trace, "a", [(1, "1.3")])
    store_review(db, trace, "b")
    store_trace(db, "other", collection="other")
    cli("assign", "ann", "--collection", "other")
    cli("assign", "ann", "--round", "2")
    assert "Held back: 1" in cli("adjudicate").err


def test_undo_does_not_bring_back_a_removed_import(cli, db, trace, import_labels):
    import_labels("annotator,trace,step,mode\nann,run-1,2,2.6\n", "--kind", "model")
    cli("remove", "--labels-by", "ann")
    drive(db, "u")
    assert load_reviews(db) == []


def test_a_model_and_a_person_cannot_share_a_name(cli, db, trace, import_labels):
    cli("assign", "ann")
    label(db, "ann", trace)
    refusal = import_labels("annotator,trace,step,mode\nann,run-1,2,2.6\n", "--kind", "model", code=1)
    assert "another name" in refusal.err
    store_review(db, trace, "bot", kind="model")
    with pytest.raises(UsageError, match="a model"):
        start_session(db, "bot")


def test_a_hand_picked_trace_is_not_recorded_as_random(cli, db):
    traces = [store_trace(db, f"run-{number}") for number in range(4)]
    cli("assign", "ann", "--sample", 1)
    session = start_session(db, "ann")
    picked = next(find_trace(db, each.id) for each in traces if each.id not in session.queue)
    drive(db, "13", session=session, view=lambda shell: LabelView(shell, picked))
    assert [review.selection for review in load_reviews(db)] == ["browsed"]


def test_accepted_suggestions_stay_out_of_the_test_split(cli, db, tmp_path):
    def exported(split):
        path = tmp_path / "data" / f"{split}.jsonl"
        return (
            {json.loads(line)["trace"] for line in path.read_text().splitlines()} if path.exists() else set()
        )

    traces = [store_trace(db, f"run-{number}", success=True) for number in range(30)]
    cli("export", "outcome-critic", "--out", tmp_path / "data")
    held_out, trained_on = (
        next(each for each in traces if each.id in exported(s)) for s in ("test", "train")
    )
    for each in (held_out, trained_on):
        store_review(db, each, "bot", [(0, "1.3")], kind="model")
        summary = find_trace(db, each.id)
        drive(db, "yc", view=lambda shell, summary=summary: AssistedView(shell, summary, "bot"))
    cli("export", "step-critic", "--out", tmp_path / "data")
    assert (exported("train"), exported("test")) == ({trained_on.id}, set())


def test_carrying_keeps_the_order_of_rounds_and_is_no_import(cli, db, trace, two_rounds):
    label(db, "ann", trace, [], "pilot")
    label(db, "ann", trace, [(1, "1.3")], "main")
    scored = store_trace(db, success=False)
    cli("labels", "carry")
    assert consensus(db, scored).step("1.3", 1) is True
    cli("remove", "--labels-by", "ann", code=1)
    assert find_review(db, scored.id, "ann", round="main").labels


def test_rulings_are_carried_with_the_labels_that_they_overruled(cli, db):
    trace = store_trace(db, steps=["a", "b", "c"])
    for who in "abc":
        store_review(db, trace, who, [(1, "1.3")] * (who != "c"), source="published")
    adjudicate(db, "lead", trace, "c")
    grown = store_trace(db, steps=["a", "b", "c", "d"])
    cli("labels", "carry")
    assert consensus(db, grown).step("1.3", 1) is False


def test_a_mistyped_name_is_told_that_it_has_no_assignment(cli, db, trace):
    cli("assign", "ann1")
    warnings = []
    for name in ("ann1", "anm1"):
        session = start_session(db, name)
        session.saver.close()
        warnings.append(unassigned_warning(session))
    assert warnings == ["", "anm1 has no assignment, so this is outside any round. Assigned: ann1"]


def test_listed_json_imports_again_without_changing_the_root_cause(cli, db, trace, tmp_path):
    marks = [Label("1.3", "mast@3", 1, agent="planner"), Note(2, "hm")]
    store_review(db, trace, "ann", marks, root_cause=RootCause(1, "coder", "why"))
    (tmp_path / "labels.json").write_text(cli("labels", "list", "--json").out)
    assert cli("labels", "import", tmp_path / "labels.json", "--json").json["unchanged"] == 1


def test_a_page_never_replaces_another_kind_of_file(cli, trace, tmp_path):
    (tmp_path / "runs.jsonl").write_text("{}")
    cli("agree", "--html", tmp_path / "runs.jsonl", code=2)
    assert (tmp_path / "runs.jsonl").read_text() == "{}"
