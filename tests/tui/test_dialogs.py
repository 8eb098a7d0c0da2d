import os

import pytest

from annotator.model.errors import StudyError
from annotator.model.traces.trace import Part, Step
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.traces import load_trace
from annotator.tui.launch import open_dashboard
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.workflows.labelling.adjudication import cases_for
from tests.support import store_review, store_trace
from tests.tui.driving import drive


def adjudicating(shell):
    return AdjudicateView(shell, cases_for(shell.session)[0])


@pytest.fixture
def disputed(db):
    trace = store_trace(db, steps=3)
    store_review(db, trace, "ann1", [(1, "1.3")])
    store_review(db, trace, "ann2", [], covered=((0, 0),))
    store_review(db, trace, "ann3", [])


def test_a_dialog_covers_whole_rows_and_leaves_nothing_behind(db):
    store_trace(db, steps=30)
    before, asked, after = drive(db, "", "1", "<escape>")
    rows = asked.split("\n")
    top = max(y for y, row in enumerate(rows) if row.startswith("╭─ 1 "))
    assert rows[:top] == before.split("\n")[:top]
    assert all(row[0] == row[-1] == "│" and row.count("│") == 2 for row in rows[top + 1 : -2])
    assert rows[-2].endswith("esc cancel ─╯")
    assert after == before


def test_a_click_on_a_dialog_does_not_reach_the_step_beneath(db):
    store_trace(db, steps=30)

    async def click_border(pilot):
        await pilot.click(offset=(10, pilot.app.overlay.region.y))

    asked, clicked = drive(db, "1", click_border)
    assert clicked == asked


@pytest.mark.parametrize(
    ("key", "words", "rest"),
    [("!", "Severity belongs to a tag", "c"), ("b", "Blame belongs to a tag", "critic<enter>")],
)
def test_a_detail_without_a_tag_is_refused_and_its_keys_swallowed(db, key, words, rest):
    store_trace(db)
    before, refused, after = drive(db, "", key, rest)
    assert words in refused
    assert after == before
    assert load_reviews(db) == []


def test_whole_trace_tags_leave_room_for_the_task(db):
    store_trace(db, task="Find the cheapest flight to Oslo in May and book it. " * 3)
    one, many = (each.split("\n")[1] for each in drive(db, "w32", "w11w12w13w14", size=(80, 24)))
    assert "Find the cheapest flight to Oslo in May" in one
    assert "T more │ trace  3.2" in one
    assert "Find the cheapest flight to Oslo" in many
    assert many.rstrip().endswith("1.2  +3")


def test_someone_without_a_position_has_no_column_and_shifts_no_letter(db, disputed):
    [screen] = drive(db, "", annotator="lead", view=adjudicating)
    [headings] = [row for row in screen.split("\n") if "Your decision" in row]
    assert headings.replace("│", "").split() == ["a", "ann1", "c", "ann3", "Your", "decision"]
    assert "No position: ann2" in screen


def test_a_read_only_study_can_be_browsed_but_not_adjudicated(db, disputed, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode, **options: mode != os.W_OK)
    with pytest.raises(StudyError, match="read-only"):
        drive(db, "", annotator="lead", view=adjudicating)
    [screen] = drive(db, "", annotator="lead", view=open_dashboard)
    assert "ann1" in screen


def test_a_trace_drawn_ahead_looks_the_same_and_has_not_been_seen(db):
    store_trace(db, "first")
    second = store_trace(db, "second", [Step("bot", [Part("text", f"word{n}")]) for n in range(40)])
    store_review(db, second, "ann", [(0, "1.3"), (1, "1.1"), (1, "2.6")], status="draft", covered=())
    seen = []

    def run(prepare):
        async def ahead(pilot):
            view = pilot.app.view
            view.go_to_trace(next(view.session.queue.walk(None, 1)))
            view._looked_past = view.opened
            view.panes._prepared = {}
            if prepare:
                view.panes.prepare(load_trace(db, second.id))

        async def note(pilot):
            seen.append(set(pilot.app.view.reader.seen))

        return drive(db, ahead, "]", note)[1]

    assert run(prepare=False) == run(prepare=True)
    assert seen[0] == seen[1]


def test_a_found_mode_goes_on_the_step_that_its_dialog_names(db):
    store_trace(db, steps=30)

    async def click_step(pilot):
        await pilot.click(offset=(10, 6))

    _, moved, _ = drive(db, "jt", click_step, "1.3<enter>", size=(100, 40))
    assert "Tag step 1 " in moved
    assert "step 2 of 0-29" in moved
    assert [label.step for label in load_reviews(db)[0].labels] == [1]
