"""Many writers at once, and one person in two terminals."""

import multiprocessing
from dataclasses import replace

import pytest

from annotator.model.reviews.review import Label
from annotator.store.database import Database
from annotator.store.integrity import faults_in
from annotator.store.reviews.reviews import load_reviews
from benchmarks.writers import WRITERS, contend
from tests.durability.studies import open_first
from tests.support import store_trace


def test_sixteen_annotators_beside_an_import_lose_nothing(tmp_path):
    # It raises if a writer met an error, or if the study lacks any label or trace.
    assert len(contend(tmp_path, traces=500, pause=0.1)) >= WRITERS


def open_and_store(path, barrier, number):
    barrier.wait()
    with Database(path, create=True) as db:
        store_trace(db, f"run-{number}")


def test_simultaneous_first_opens(study_path):

    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(16)
    children = [context.Process(target=open_and_store, args=(study_path, barrier, n)) for n in range(16)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 16
    with Database(study_path) as db:
        assert db.value("SELECT count(*) FROM traces") == 16
        assert list(faults_in(db)) == []


@pytest.fixture
def terminals(db):
    """Calls acts in turn in two terminals that opened the trace together, and returns the stored review."""
    store_trace(db)
    both = [open_first(db), open_first(db)]

    def take_turns(*turns):
        for terminal, act in turns:
            session, opened = both[terminal]
            act(opened)
            assert session.saver.wait(30)
        assert list(faults_in(db)) == []
        [review] = load_reviews(db)
        return review

    yield take_turns
    for session, _ in both:
        session.saver.close()


def tag(mode, step):
    def act(opened):
        opened.seen.add(step)
        opened.editor.toggle(mode, step)

    return act


def complete(*steps):
    return lambda opened: opened.editor.complete(steps)


def undo(opened):
    opened.editor.undo()


def test_labels_and_seen_steps_add_up(terminals):
    review = terminals((0, tag("1.3", 0)), (1, tag("2.6", 2)), (0, tag("3.1", 3)), (1, undo))
    assert sorted(label.mode for label in review.labels) == ["1.3", "3.1"]
    assert review.seen == ((0, 0), (2, 3))


def test_a_stale_completion_keeps_the_steps_covered_elsewhere(terminals):
    review = terminals((0, complete(0, 1, 2, 3)), (1, complete(1)))
    assert (review.covered, review.whole_trace) == (((0, 3),), True)


def test_undo_takes_back_only_its_own_covered_step(terminals):
    review = terminals((0, complete(0)), (1, complete(0)), (0, tag("1.3", 1)), (1, tag("1.3", 3)), (0, undo))
    assert (review.covered, [label.step for label in review.labels]) == (((0, 0), (3, 3)), [3])


@pytest.mark.parametrize("act", [tag("1.3", 0), undo])
def test_leaving_a_skip_does_not_reopen_what_was_completed_elsewhere(terminals, act):
    review = terminals((0, lambda opened: opened.editor.skip("later")), (1, complete(0, 1)), (0, act))
    assert (review.status, review.skip_reason, review.covered) == ("complete", None, ((0, 1),))


def test_a_note_outlives_the_same_tag_and_its_undo_elsewhere(terminals):
    noted = replace(Label("1.3", "mast@3", 0), note="twice")
    review = terminals((0, lambda opened: opened.editor.put("note", noted)), (1, tag("1.3", 0)), (1, undo))
    assert review.labels == [noted]


def test_metadata_is_kept_entry_by_entry(terminals):
    def note(**entries):
        return lambda opened: opened.editor.act("note", {"metadata": entries})

    assert terminals((0, note(a=1)), (1, note(b=2)), (0, note(a=3))).metadata == {"a": 3, "b": 2}
