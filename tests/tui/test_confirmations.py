import pytest

from annotator.tui import shell
from tests.support import store_trace
from tests.tui.driving import drive


@pytest.fixture(autouse=True)
def traces(db, monkeypatch):
    monkeypatch.setattr(shell, "_CONFIRMATION_SECONDS", 600)
    return [store_trace(db, name, steps=8) for name in ("first", "second")]


def footers(db, *bursts):
    return [screen.splitlines()[-1] for screen in drive(db, *bursts, size=(80, 24))]


def test_a_count_typed_as_in_vim_is_noticed(db):
    for footer in footers(db, "12j", "jjk"):
        assert "Tagged step 0: 1.2" in footer
        assert "u undoes" in footer


def test_a_pending_range_comes_first(db):
    during, after = footers(db, "12jvj", "<escape>")
    assert "takes the next tag" in during
    assert "Tagged step 0" in after


@pytest.mark.parametrize("keys", ["12uj", "12]", "xj", "Hj", "12l", "12Ryj"])
def test_undo_is_offered_only_while_it_would_take_that_edit_back(db, keys):
    assert "u undoes" not in footers(db, keys)[0]


def test_it_says_when_the_edit_is_in_another_trace(db):
    [footer] = footers(db, "r]")
    assert "Root cause: step 0 · in the trace you left" in footer


@pytest.mark.parametrize("keys", ["12l", "12Fstep<enter>"])
def test_a_list_shows_its_keys_instead(db, keys):
    assert "enter open" in footers(db, keys)[0]


def test_the_hints_come_back(db, monkeypatch):
    async def wait(pilot):
        await pilot.pause(0.05)

    monkeypatch.setattr(shell, "_CONFIRMATION_SECONDS", 0.01)
    assert "1-9 mode" in footers(db, "12j", wait)[-1]
