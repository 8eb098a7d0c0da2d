"""A critic's pointers in the real interface, with its real worker processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from annotator import Critic
from annotator.model.reviews.history import POINT
from annotator.model.traces.trace import Part, Step
from annotator.queries.reviews import Scope
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.reviews import annotator_kinds, find_review
from annotator.store.traces.listing import find_trace
from annotator.study import Study
from annotator.tui.views.pointed import PointedView
from annotator.workflows.labelling.critic_jobs import load_packed
from annotator.workflows.labelling.pointers import Learning, Pointing
from annotator.workflows.labelling.session import Session
from tests.support import store_review, store_trace
from tests.terminal import PATIENCE, Terminal, take_control
from tests.tui.driving import drive, screen_text


def store_run(db, name, faulty):
    """A synthetic run in which only the words give the faulty step away."""
    return store_trace(
        db, name, [f"{name} {'blunder guessed' if n == faulty else 'worked on'}" for n in range(6)]
    )


def store_labelled(db, annotator, count=24):
    for number in range(count):
        mark = number % 6, ("1.3", "2.6")[number % 2]
        store_review(db, store_run(db, f"old{number}", number % 6), annotator, [mark])


@pytest.fixture(scope="module")
def critic_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("critic")
    with Database(folder / "study.db", create=True) as db:
        store_labelled(db, "teacher")
    with Study(folder / "study.db") as study:
        study.train_critic(folder / "critic.json", hindsight=True)
    return folder / "critic.json"


@pytest.fixture
def with_critic(critic_file):
    def make(session, **changes):
        critic = load_packed(critic_file)._replace(**changes)
        return Pointing(session, critic, critic.name)

    return make


def until(text):
    async def wait(pilot):
        deadline = time.monotonic() + PATIENCE
        while text not in screen_text(pilot.app):
            assert time.monotonic() < deadline, screen_text(pilot.app)
            await pilot.pause(0.02)

    return wait


async def a_while(pilot):
    await pilot.pause(0.5)


def label(db, make, *bursts, start=None, annotator="ann", size=(80, 24)):
    session = Session(db, annotator)
    first = find_trace(db, start) if start else session.resume()
    with closing(make(session)) as pointing:

        def view(shell):
            return PointedView(shell, first, "", pointing)

        return drive(db, *bursts, session=session, view=view, size=size)


def test_pointers_are_ranked_and_tab_walks_them(db, with_critic, critic_file):
    trace = store_trace(
        db, "new", ["new blunder guessed" if n in (1, 4) else "new worked on" for n in range(6)]
    )
    best, other = Critic.load(critic_file).pointers(trace)
    assert {best.step, other.step} == {1, 4}
    keys = until("»1"), "M<tab>", "<tab>", "<tab>"
    shown, first, second, again = label(db, with_critic, *keys, size=(160, 40))
    assert f"» {best.step}, {other.step}" in shown
    assert f"»1  critic: {best.reason}" in shown
    assert "likely 1.3 Step Repetition".casefold() in shown.casefold()
    assert f"1 of 2: {best.reason}" in first
    assert sorted(first.splitlines()[-2].split()) == ["2", "▲"]
    assert f"2 of 2: {other.reason}" in second
    for screen, pointer in ((first, best), (second, other), (again, best)):
        assert f"step {pointer.step} of" in screen
    review = find_review(db, trace.id, "ann")
    assert (review.labels, review.revealed) == ([], True)
    assert review.assisted_by == load_packed(critic_file).name
    assert annotator_kinds(db) == {"ann": "human"}


def test_the_score_follows_undo_and_edits_and_survives_a_restart(db, with_critic):
    for name in "abcd":
        store_run(db, name, 3)
    ready = until("»1")
    *_, hit, _, miss, _, clean = label(
        db, with_critic, ready, "G<tab>13c", ready, "Gg13c", ready, "Gc", size=(100, 40)
    )
    assert "pointed right 1 of 1" in hit
    assert "pointed right 1 of 2" in miss
    assert "pointed right 1 of 2" in clean
    restarted, edited, _, undone = label(db, with_critic, ready, "<tab>26", "u", "u", start="b")
    assert "pointed right 1 of 2" in restarted
    assert "pointed right 2 of 2" in edited
    assert "Undone: complete" in undone
    assert "pointed right 1 of 1" in undone


def test_a_review_completed_earlier_counts_as_it_stood_and_not_in_the_score(cli, db, with_critic):
    earlier, later = store_run(db, "earlier", 3), store_run(db, "later", 2)
    for trace, annotator in ((earlier, "ann"), (earlier, "bob"), (later, "bob")):
        store_review(db, trace, annotator, [(3, "1.3")])
    ready = until("»1")
    browsed, *_ = label(db, with_critic, ready, "]", ready, "G<tab>13c", start="earlier")
    assert "pointed right" not in browsed
    assert cli("agree", "--json").json["left_out"]["not_blind"] == 1


def test_undo_reaches_a_tag_made_before_the_pointers_came(db, with_critic):
    trace = store_run(db, "new", 3)
    *_, undone = label(db, with_critic, "13", until("»1"), "u")
    review = find_review(db, trace.id, "ann")
    assert "Undone: tag 1.3" in undone
    assert (review.labels, review.revealed, review.metadata["pointers"]["steps"]) == ([], True, [3])


def test_a_trace_left_before_its_pointers_came_stays_blind(db, with_critic):
    passed, _ = store_run(db, "passed", 3), store_run(db, "read", 2)
    label(db, with_critic, "13Gc", until("» 2"), size=(100, 40))
    review = find_review(db, passed.id, "ann")
    assert (review.status, review.revealed, review.assisted_by) == ("complete", False, None)


def test_pointers_wait_until_the_study_has_recorded_them(db, with_critic):
    trace = store_run(db, "new", 3)

    async def while_locked(pilot):
        with Database(db.path) as other, other.write():
            await until("not blind")(pilot)
            await a_while(pilot)
            assert "»1" not in screen_text(pilot.app)

    label(db, with_critic, while_locked, until("»1"))
    assert [record.action for record in load_history(db, find_review(db, trace.id, "ann").id)] == [POINT]


def test_no_pointers_is_something_seen_too(db, with_critic):
    trace = store_trace(db, steps=[Step("user", [Part("text", "Anyone there?")])])
    _, walked = label(db, with_critic, until("no pointers"), "<tab>")
    assert "points at no step" in walked
    assert find_review(db, trace.id, "ann").revealed


def test_a_weak_critic_is_said_to_be_once(db, with_critic):
    store_run(db, "a", 3), store_run(db, "b", 2)

    def weak(session):
        return with_critic(session, beats_baseline=False)

    *_, later = label(db, weak, until("did not beat the baselines"), "]", until("» 2"), a_while)
    assert "baselines" not in later


@pytest.mark.parametrize(("annotator", "scored"), [("ann", True), ("teacher", False)])
def test_pointing_back_at_your_own_labels_is_no_hit(db, with_critic, annotator, scored):
    store_run(db, "old3", 3)
    _, done = label(
        db, with_critic, until("trained on this trace"), "G<tab>13c", annotator=annotator, size=(100, 40)
    )
    assert "All done" in done
    assert ("pointed right 1 of 1" in done) is scored


def test_learning_starts_from_nothing_and_stays_blind(db):
    trace, _ = store_run(db, "a", 3), store_run(db, "b", 2)
    steps = until("learning: 10 more traces"), "13Gc", until("9 more traces"), "<tab>", "u", until("10 more")
    screens = label(db, Learning, *steps, size=(100, 40))
    assert "No pointers here (learning: 9 more traces)" in screens[3]
    assert not find_review(db, trace.id, "ann").revealed


def test_a_learnt_critic_starts_with_the_next_trace_and_leaves_completed_ones_alone(db):
    store_labelled(db, "ann")
    first, second = store_run(db, "a", 3), store_run(db, "b", 2)
    steps = until("points from the next"), a_while, "[", a_while, "]]", until("» 2")
    _, ready, _, completed, *_ = label(db, Learning, *steps)
    assert "»" not in ready + completed
    assert not find_review(db, find_trace(db, "old23").id, "ann").revealed
    assert find_review(db, first.id, "ann") is None
    assert find_review(db, second.id, "ann").assisted_by.startswith("critic ")


def test_a_critic_no_better_than_the_baselines_points_nowhere(db):
    for number in range(12):
        store_review(db, store_run(db, f"old{number}", None), "ann", [(5, "1.3")])
    store_run(db, "a", 3)
    trace = store_run(db, "b", 3)
    *_, later = label(db, Learning, until("not yet better than baselines"), "]", a_while)
    assert "»" not in later
    assert find_review(db, trace.id, "ann") is None


def test_a_failure_of_training_is_one_message(db):
    trace = store_run(db, "a", 3)
    store_review(db, store_run(db, "b", 3), "ann")

    def broken(session):
        return Learning(session, Scope(traces="no filter", annotators=["ann"]))

    _, tagged = label(db, broken, until("Training failed, but you can label as usual"), "13")
    assert "learning: failed" in tagged
    assert len(find_review(db, trace.id, "ann").labels) == 1


def test_a_process_that_cannot_start_leaves_the_review_blind(db, with_critic, monkeypatch, tmp_path):
    trace = store_run(db, "a", 3)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    label(db, with_critic, until("No pointers, but you can label as usual"), "13")
    assert not find_review(db, trace.id, "ann").revealed


def test_a_bad_file_and_mixed_flags_are_refused_first(cli, db, tmp_path):
    store_trace(db)
    (tmp_path / "bad.json").write_text("{}")
    assert "this is not a critic" in cli("label", "--critic", tmp_path / "bad.json", code=1).err
    assert "only one of" in cli("label", "--learn", "--assist", "bot", code=2).err


def test_assisted_reviews_stay_out_of_the_test_split_and_of_a_critics_figures(cli, db, critic_file, tmp_path):
    def exported(folder, *options):
        cli("export", "step-critic", "--out", tmp_path / folder, *options)
        files = (tmp_path / folder).glob("*.jsonl")
        return {
            json.loads(line)["trace"]: each.stem for each in files for line in each.read_text().splitlines()
        }

    store_labelled(db, "bob")
    tested = next(trace for trace, split in exported("blind").items() if split == "test")
    with Terminal("label", "--critic", critic_file, "--trace", tested, rows=40) as terminal:
        terminal.expect("»1")
        terminal.send("G\t13cq")
        assert terminal.finish() == 0
        assert b"pointed right 1 of 1" in terminal.output
    warnings = cli("train", "--out", tmp_path / "next.json", "--json").json["warnings"]
    assert "The labels of 1 trace are" in warnings[0]
    assert exported("assisted").get(tested) != "test"


def test_the_demo_points_only_when_asked(cli):
    with Terminal("demo", columns=80, rows=24, env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("tab asks a critic")
        terminal.send("\t")
        terminal.expect("these same twelve synthetic traces")
        terminal.expect("»1  critic: ")
        terminal.send("cyR")
        terminal.expect("not scored, as you had help")
        terminal.send("c")
        terminal.expect("release-notes")
        terminal.watch(0.5)
        assert "»" not in terminal.text
        terminal.send("13cyqq")
        assert terminal.finish() == 0
        assert b"train --include-models" in terminal.output
    assert cli("agree", "--round", "practice-ann", "--json").json["trainees"][0]["scored"] == 1


def alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["SIGHUP", "SIGKILL"])
def test_the_trainer_ends_with_the_interface(cli, db, ending):
    store_trace(db)
    with Terminal("label", "--learn", prepare=take_control) as terminal:
        terminal.expect("10 more traces")
        own = terminal.process.pid
        assert "numpy" not in Path(f"/proc/{own}/maps").read_text()
        tasks = Path(f"/proc/{own}/task").glob("*/children")
        [trainer] = [int(each) for task in tasks for each in task.read_text().split()]
        assert os.getpriority(os.PRIO_PROCESS, trainer) > os.getpriority(os.PRIO_PROCESS, own)
        os.kill(own, getattr(signal, ending))
        terminal.finish()
        terminal._until(lambda: not alive(trainer))


def test_plain_labelling_loads_no_numerical_library():
    code = (
        "import sys, annotator.cli.app, annotator.tui.launch; print({'numpy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
