"""No key lands on the wrong trace, or is lost without a word, when a move has to wait or cannot be made."""

import random
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from annotator.model.errors import StudyBusyError
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import find_trace
from annotator.tui.launch import open_dashboard
from annotator.tui.toolkit import router
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.tui.views.assisted import AssistedView
from annotator.tui.views.label import LabelView
from annotator.tui.views.pair import PairView
from annotator.workflows.labelling.adjudication import cases_for
from annotator.workflows.labelling.pairs import readable_pairs
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session
from tests.support import store_review, store_trace
from tests.terminal import Terminal, take_control
from tests.tui.driving import drive

LOCKS = {"writer": "BEGIN EXCLUSIVE", "reader": "BEGIN; SELECT count(*) FROM traces"}


@pytest.fixture
def traces(db):
    return [store_trace(db, f"t{n}", task_id=f"task{n}", success=False) for n in range(4)]


def tags(db):
    return sorted(
        (find_trace(db, review.trace).name, label.mode)
        for review in load_reviews(db, annotator="ann")
        for label in review.labels
    )


def locked(db, kind="writer"):
    other = sqlite3.connect(db.path, isolation_level=None)
    for statement in LOCKS[kind].split(";"):
        other.execute(statement).fetchall()
    return closing(other)


@pytest.mark.parametrize("kind", LOCKS)
def test_keys_wait_for_a_lock_and_then_land_in_order(db, traces, kind):
    with Terminal("label") as terminal:
        terminal.expect("Task of t0")
        with locked(db, kind):
            terminal.send("11")
            terminal.expect("saving")
            terminal.send("]21DDmquick\rc31")
            terminal.expect("The study is busy")
        terminal.expect("Task of t2")
        terminal.send("q")
        assert terminal.finish() == 0, terminal.text
    assert tags(db) == [("t0", "1.1"), ("t1", "2.1"), ("t2", "3.1")]


@pytest.mark.parametrize("ending", ["ctrl+q", "terminate", "hang up"])
def test_keys_still_waiting_at_the_end_are_told_of(db, traces, ending, caplog):
    with Terminal("label", prepare=take_control) as terminal:
        terminal.expect("Task of t0")
        with locked(db):
            terminal.send("11c21]31")
            terminal.expect("waiting: 21]31")
            if ending == "ctrl+q":
                terminal.send("\x11")
            elif ending == "terminate":
                terminal.process.send_signal(signal.SIGTERM)
            else:
                terminal.hang_up()
            assert terminal.finish() == 1
    assert ending == "hang up" or b"could be applied: 21]31" in terminal.output
    with Database(db.path) as reopened:
        assert tags(reopened) == [("t0", "1.1")]
        assert [review.status for review in load_reviews(reopened)] == ["complete"]
    assert "could be applied: 21]31" in caplog.text


def test_waiting_can_be_given_up_and_a_lone_move_does_not_hold_up_quitting(db, traces):
    with Terminal("label") as terminal:
        terminal.expect("Task of t0")
        with locked(db):
            terminal.send("]21\x03")
            terminal.expect("Not applied: ]21")
            terminal.send("D")
            terminal.expect("The study is busy")
            terminal.send("q")
            assert terminal.finish() == 0
    assert tags(db) == []


def first(shell):
    return shell.session.resume()


VIEWS = {
    "label": (lambda shell: LabelView(shell, first(shell)), "11]21[12cu13cRy14sbad<enter>15D<tab>rD22"),
    "list": (lambda shell: LabelView(shell, first(shell)), "l/t2<enter><enter>11lxfnew<enter>Gk<enter>21c31"),
    "assisted": (lambda shell: AssistedView(shell, first(shell), "bot"), "<tab>yc<tab>d11]21"),
    "pair": (
        lambda shell: PairView(shell, readable_pairs(shell.session.db, "main", "other"), first(shell)),
        "11]21<tab>31c12[13",
    ),
    "contrast": (lambda shell: LabelView(shell, first(shell)), "11C21<tab>31C12]Cd13c14"),
    "adjudicate": (lambda shell: AdjudicateView(shell, cases_for(shell.session)[0]), "abux]11[.21"),
    "dashboard": (open_dashboard, "<tab><enter>abl<enter>x"),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_lock_at_any_read_changes_nothing_but_the_time(db, traces, tmp_path, monkeypatch, name):
    for number, trace in enumerate(traces):
        store_trace(db, f"o{number}", collection="other", task_id=trace.task_id, success=True)
        store_review(db, trace, "one", [(1, "1.3")])
        store_review(db, trace, "two", [])
        store_review(db, trace, "bot", [(2, "3.3")], kind="model")
    monkeypatch.setattr(router, "_RETRY_SECONDS", 0.001)
    view, keys = VIEWS[name]

    def run(chance):
        """Each key is refused up to six times, at reads chosen by `chance`."""
        rng, refusals, holding = random.Random(1), [], []

        def rows(sql, parameters=()):
            # Once a snapshot has read, it holds the lock.
            holding[:] = holding if copy.connection.in_transaction else []
            if sql != "BEGIN" and not holding and len(refusals) < 6 and rng.random() < chance:
                refusals.append(sql)
                raise StudyBusyError("locked")
            holding.extend([sql] * (sql != "BEGIN"))
            return Database.rows(copy, sql, parameters)

        async def interfere(pilot):
            copy.rows, acted = rows, pilot.app.acted
            pilot.app.acted = lambda: (counts.append(len(refusals)), refusals.clear(), acted())

        counts = []
        with Database(shutil.copy(db.path, tmp_path / f"{chance}.db")) as copy:
            screen = drive(copy, interfere, keys, session=Session(copy, "ann"), view=view)[-1]
            del copy.rows
            assert bool(sum(counts)) == bool(chance)
            history = copy.rows("SELECT subject, action FROM history WHERE actor = 'ann' ORDER BY clock")
            return screen.replace(f"{chance}.db", "").split(), history, tags(copy)

    undisturbed = run(0)
    assert len(undisturbed[1]) > 3
    assert run(0.3) == undisturbed


@pytest.mark.parametrize(
    ("keys", "dropped"),
    [("11[21]31", "21]31"), ("11s<enter>21", "21"), ("11l/none<enter><enter>l21", "21")],
)
def test_edits_typed_past_a_refused_move_are_dropped_and_named(db, traces, keys, dropped):
    refused, _ = drive(db, keys, "12")
    assert f"Not applied: {dropped} ·" in refused
    assert tags(db) == [("t0", "1.1"), ("t0", "1.2")]


def test_edits_typed_past_a_move_that_fails_are_dropped(cli, db, traces):
    cli("assign", "ann")

    async def remove_the_others(pilot):
        cli("remove", *(trace.id for trace in traces if trace.id != pilot.app.view.trace.id))

    screen = drive(db, remove_the_others, "11]21", session=start_session(db, "ann"))[-1]
    assert "Not applied: 21" in screen
    assert [mode for _, mode in tags(db)] == ["1.1"]


def test_a_long_trace_is_read_to_its_end_under_a_lock(db):
    store_trace(db, steps=700)
    with Terminal("label") as terminal:
        terminal.expect("step 0 of 0-699")
        with locked(db):
            terminal.send("G13")
            terminal.expect("says thing 699")
        terminal.send("q")
        assert terminal.finish() == 0
    assert tags(db) == [("run-1", "1.3")]
