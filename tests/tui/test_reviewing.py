from annotator.model.errors import StudyError
from annotator.model.reviews.review import RootCause
from annotator.store.reviews.reviews import find_review, load_reviews
from tests.support import store_review, store_trace
from tests.tui.driving import drive


def test_complete_covers_every_step_and_opens_the_next_trace(db):
    first, second = store_trace(db, "first"), store_trace(db, "second")
    [screen] = drive(db, "c")
    review = find_review(db, first.id, "ann")
    assert (review.status, review.covered, review.whole_trace) == ("complete", ((0, 3),), True)
    assert "Task of second" in screen
    assert "1/2 done" in screen
    assert find_review(db, second.id, "ann") is None


def test_unseen_steps_count_only_if_the_annotator_says_so(db):
    first, second = store_trace(db, "first", 200), store_trace(db, "second", 200)
    asked, _ = drive(db, "c", "ncy")
    assert "never came on screen" in asked
    partial, whole = (find_review(db, trace.id, "ann") for trace in (first, second))
    [(start, end)] = partial.covered
    assert start == 0 < end < 30
    assert not partial.whole_trace
    assert whole.covered == ((0, 199),)


def test_keys_typed_past_an_unexpected_question_wait_for_its_answer(db):
    first, second = store_trace(db, "first", 200), store_trace(db, "second")
    drive(db, "cj13", "y")
    assert find_review(db, first.id, "ann").labels == []
    assert [(label.step, label.mode) for label in find_review(db, second.id, "ann").labels] == [(1, "1.3")]


def test_undo_reaches_back_to_a_trace_just_completed(db):
    first = store_trace(db, "first")
    store_trace(db, "second")
    [screen] = drive(db, "13cu")
    review = find_review(db, first.id, "ann")
    assert (review.status, len(review.labels)) == ("draft", 1)
    assert "0/2 done" in screen


def test_skip_needs_a_reason(db):
    first = store_trace(db, "first")
    drive(db, "s<enter>")
    assert load_reviews(db) == []
    drive(db, "snot in English<enter>")
    review = find_review(db, first.id, "ann")
    assert (review.status, review.skip_reason) == ("skipped", "not in English")


def test_resumes_at_the_same_step_with_undo_intact(db):
    store_trace(db, "first")
    second = store_trace(db, "second")
    drive(db, "]13j26j")
    drive(db, "u31")
    labels = find_review(db, second.id, "ann").labels
    assert {(label.step, label.mode) for label in labels} == {(0, "1.3"), (2, "3.1")}


def test_other_peoples_labels_are_nowhere_to_be_seen(db):
    trace = store_trace(db)
    store_review(db, trace, "other", [(1, "2.4")], root_cause=RootCause(1))
    trace_screen, listed, filtered = drive(db, "", "l", "f2.4<enter>")
    for screen in (trace_screen, listed):
        assert "2.4" not in screen
        assert "★" not in screen
    assert "0 matches" in filtered


def test_a_filtered_list_becomes_the_queue(db):
    traces = [store_trace(db, f"run-{number:02}", success=number % 20 > 0) for number in range(60)]
    drive(db, "lffailure<enter>j<enter>cc")
    assert {review.trace for review in load_reviews(db)} == {traces[20].id, traces[40].id}


def test_the_list_scrolls_through_more_than_a_page(db):
    traces = [store_trace(db, f"run-{number:02}") for number in range(90)]
    drive(db, "l" + "j" * 70 + "k" * 40 + "<enter>11lGk<enter>11")
    assert {review.trace for review in load_reviews(db)} == {traces[30].id, traces[88].id}


def test_markup_and_controls_in_names_stay_text(db):
    store_trace(db, "[/bold]\x1b[2J", task="[@click=app.quit]list[str] :smile:")
    for screen in drive(db, "", "T", "<escape>l"):
        assert "[/bold]␛[2J" in screen
        assert "[@click=app.quit]list[str] :smile:" in screen


def test_a_failed_write_is_never_shown_as_saved(db, monkeypatch):
    def refuse(*arguments):
        raise StudyError("the disk is full")

    async def free_space(pilot):
        monkeypatch.undo()
        while pilot.app.session.saver.pending:
            await pilot.pause(0.05)

    trace = store_trace(db)
    monkeypatch.setattr("annotator.workflows.labelling.saver.append_records", refuse)
    failed, recovered = drive(db, "13", free_space)
    assert "NOT SAVED" in failed
    assert "the disk is full" in failed
    assert "✓ saved" not in failed
    assert "✓ saved" in recovered
    assert len(find_review(db, trace.id, "ann").labels) == 1


def test_the_mouse_picks_a_step_and_a_mode(db):
    async def click_step(pilot):
        await pilot.click(offset=(10, 5))

    async def click_mode(pilot):
        await pilot.click(offset=(10, pilot.app.overlay.region.y + 3))

    trace = store_trace(db)
    drive(db, click_step, "1", click_mode, size=(140, 30))
    assert [(label.step, label.mode) for label in find_review(db, trace.id, "ann").labels] == [(2, "1.3")]


def test_an_unknown_order_of_steps_is_said(db):
    store_trace(db, metadata={"order": "The two agents' steps have no times."})
    header, details = drive(db, "", "T")
    assert "order uncertain" in header
    assert "The two agents' steps have no times." in details


def test_undo_after_the_last_trace_takes_back_that_one(db):
    first, last = store_trace(db, "first"), store_trace(db, "last")
    drive(db, "cc", "u")
    assert {each.trace: each.status for each in load_reviews(db)} == {first.id: "complete", last.id: "draft"}
