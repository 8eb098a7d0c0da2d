import re
import threading
from functools import partial

import pytest

from annotator.model.errors import DataError
from annotator.model.reviews.review import RootCause
from annotator.reports import dashboard
from annotator.tui.launch import open_dashboard
from tests.support import store_review, store_trace
from tests.tui.driving import drive, screen_text


@pytest.fixture(autouse=True)
def study(db):
    """Two people agree on 3.1 in three traces of four, and on 1.3 in one of the two where it is marked."""
    for number in range(4):
        trace, both = store_trace(db, f"t{number}"), [(2, "3.1")] * (number < 3)
        store_review(db, trace, "one", both + [(1, "1.3")] * (number < 2))
        store_review(db, trace, "two", both + [(1, "1.3")] * (number < 1))
    store_review(db, trace, "three", [], status="skipped", covered=())


def browse(db, *bursts, **narrowing):
    return drive(db, *bursts, annotator="lead", size=(80, 24), view=partial(open_dashboard, **narrowing))


def row_of(screen, name):
    return next(line for line in screen.splitlines() if name in line and re.search(r"■|\d open|\[", line))


def test_progress_has_a_bar_for_each_person(db):
    [screen] = browse(db, "")
    assert "[Progress]" in screen
    whole, quarter = row_of(screen, "4 of 4"), row_of(screen, "1 of 4")
    assert quarter.count("■") == pytest.approx(whole.count("■") / 4, abs=1)


def test_modes_come_commonest_first_and_open_their_cases(db):
    first, second, cases = browse(db, "[", "j", "k<enter>")
    assert first.index("3 of 4") < first.index("1.5 of 4")
    assert row_of(first, "3.1").count("■") == pytest.approx(2 * row_of(first, "1.3").count("■"), abs=1)
    # Wilson's interval for 3 of 4.
    assert "30% to 95%" in first
    assert "1 tied vote" in second
    assert "3 hits in 3 traces" in cases


def test_agreement_comes_weakest_first_and_opens_its_disagreements(db):
    chart, agreed, case, back = browse(db, "]", "j<enter>", "k<enter>", "al")
    assert chart.index("Step Repetition") < chart.index("Premature Termination")
    assert "~1.00" in row_of(chart, "Premature Termination")
    assert "1 open" in row_of(chart, "Step Repetition")
    assert "Nobody disagrees" in agreed
    assert "1 of 1 · 1.3" in case
    assert "0 open" in row_of(back, "Step Repetition")


def test_it_gives_the_reports_answers_and_marks_what_they_call_rough(db, cli):
    screens = browse(db, "", "]", "]")
    for screen, command in zip(screens, ("status", "agree", "stats"), strict=True):
        answer = " ".join(cli(command).out.split("\n\n")[1].split()).split(". ")[0]
        assert answer in " ".join(screen.replace("│", " ").split())
    assert "has 1 caution" in " ".join(screens[2].replace("│", " ").split())
    assert "~75%" in row_of(screens[2], "■")


def test_root_causes_alone_are_charted_and_open(db):
    for number in range(3):
        trace = store_trace(db, f"cause{number}", collection="causes")
        store_review(db, trace, "one", root_cause=RootCause(1), covered=(), whole_trace=False)
    store_review(db, store_trace(db, "elsewhere"), "one", root_cause=RootCause(1))
    chart, cases = browse(db, "]", "<enter>", collection="causes")
    assert "3 of 3" in row_of(chart, "▸ Root cause: coder")
    assert "3 hits in 3 traces" in cases


def test_a_filter_narrows_the_figures_and_what_they_open(db, cli):
    trace = store_trace(db, "other", system="other")
    store_review(db, trace, "one", [(1, "1.3"), (2, "3.1")])
    store_review(db, trace, "two", [(2, "3.1")])
    chart, case, modes, cases = browse(db, "", "<enter>", "<escape>]", "<enter>", where=["system=other"])
    assert "where system=other" in chart
    assert "Progress" not in chart
    assert "1 open" in row_of(chart, "Step Repetition")
    assert "1 of 1 · 1.3" in case
    assert "1 of 1" in row_of(modes, "Premature Termination")
    assert "1 hit in 1 trace" in cases
    assert "no trace has that key" in cli("dashboard", "--where", "sistem=other", code=1).err
    assert "no collection is called" in cli("dashboard", "--collection", "mian", code=1).err


def test_a_newcomer_is_told_that_they_have_no_tags_yet(db):
    assert "you have yet to complete a review" in drive(db, "D", "<tab>", annotator="new")[1]


def test_a_key_shows_the_full_report(db):
    assert "Median" in browse(db, "f")[0]


def test_keys_work_while_a_report_is_worked_out(db, monkeypatch):
    gate, report, seen = threading.Event(), dashboard.report, []

    async def meanwhile(pilot):
        monkeypatch.setattr(dashboard, "report", lambda *a, **k: gate.wait(20) and report(*a, **k))
        for key in ("tab", "tab", "tab", "tab"):
            pilot.app.press(key)
            await pilot.pause()
            await pilot.pause()
            seen.append(screen_text(pilot.app))
        gate.set()

    *_, filled, following = browse(db, "", meanwhile, "]")
    assert "working…" in row_of(seen[0], "[Agreement]")
    assert "working…" in row_of(seen[1], "[What went wrong]")
    assert "4 of 4" in seen[2]
    assert "weak modes first" in filled
    assert "commonest first" in following


def test_an_error_shows_as_text(db, monkeypatch):
    def fail(*arguments, **options):
        raise DataError("[red]no good")

    monkeypatch.setattr(dashboard, "report", fail)
    assert all("Nothing to show: [red]no good" in screen for screen in browse(db, "", "]<enter>", "f"))
