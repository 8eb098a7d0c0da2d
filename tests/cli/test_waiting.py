"""Progress in a real pseudo-terminal. A command that reads a named pipe takes as long as the test likes."""

import json
import os
import signal
import subprocess
import sys

import pytest

from annotator.model.progress import WATCHER, tracked
from annotator.model.traces.native import to_native
from tests.support import make_trace, store_review, store_trace
from tests.terminal import Terminal, take_control

ERASE = b"\r\x1b[K"
LABELS = "annotator,trace,step,mode,colour\nbob,run-1,1,1.3,red\n"


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(path := tmp_path / "slow.csv")
    return path


def lines_of(terminal):
    return [line.rstrip() for line in terminal.screen.display if line.strip()]


@pytest.mark.parametrize("columns", [200, 12])
def test_a_slow_command_shows_a_line_that_leaves_no_trace(db, pipe, columns):
    store_trace(db)
    with Terminal("labels", "import", pipe, columns=columns, rows=50, prepare=take_control) as terminal:
        terminal.expect("s] Runn")
        assert len(lines_of(terminal)) == 1
        pipe.write_text(LABELS)
        assert terminal.finish() == 0
        shown = "".join(lines_of(terminal))
        assert shown.startswith("warning:")
        assert shown.endswith("causes.")
        assert "s] Runn" not in shown
        assert not terminal.screen.cursor.hidden


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_import_erases_the_line_and_its_scratch_files(pipe, tmp_path, ending):
    (scratch := tmp_path / "scratch").mkdir()
    with Terminal("import", pipe, env={"TMPDIR": str(scratch)}) as terminal:
        terminal.expect("Reading runs")
        assert list(scratch.iterdir())
        terminal.process.send_signal(ending)
        assert terminal.finish() == 128 + ending
        assert lines_of(terminal) == []
    assert not list(scratch.iterdir())


def test_under_nohup_a_lost_terminal_stops_nothing(pipe):
    with Terminal("import", pipe, prepare=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as terminal:
        terminal.expect("Reading runs")
        terminal.process.send_signal(signal.SIGHUP)
        pipe.write_text(json.dumps(to_native(make_trace())))
        assert terminal.finish() == 0


def as_a_pager_does():
    import tty

    take_control()
    tty.setcbreak(0)


@pytest.mark.parametrize("how", [{"env": {"TERM": "dumb"}}, {"prepare": as_a_pager_does}])
def test_nothing_is_drawn_on_a_dumb_terminal_or_under_a_pager(db, pipe, how):
    store_trace(db)
    with Terminal("labels", "import", pipe, **how) as terminal:
        with pipe.open("w") as file:
            terminal.watch(1.6)
            file.write(LABELS)
        assert terminal.finish() == 0
        assert ERASE not in terminal.output


def test_nothing_is_written_off_a_terminal(pipe):
    command = [sys.executable, "-m", "annotator", "import", pipe]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        with pipe.open("w") as file:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1.6)
            file.write(json.dumps(to_native(make_trace())))
        assert process.communicate()[1] == b""


def test_nothing_is_drawn_over_the_interface(db):
    store_trace(db)
    with Terminal("label") as terminal:
        terminal.expect("run-1")
        terminal.output = b""
        terminal.watch(1.6)
        assert b"Running" not in terminal.output


def test_nothing_is_drawn_over_a_recorded_agent():
    pytest.importorskip("aiohttp")
    agent = "import sys; print('Your name? ', end='', file=sys.stderr, flush=True); input()"
    with Terminal("record", "--mechanism", "append", "--", sys.executable, "-c", agent) as terminal:
        terminal.expect("Your name?")
        assert "warning: with no --critic" in terminal.text
        terminal.output = b""
        terminal.watch(1.6)
        assert terminal.output == b""
        terminal.send("\n")
        assert terminal.finish() == 0


class Listener(list):
    doing = property(lambda self: self[-1] if self else "", list.append)


@pytest.fixture
def heard():
    watching = WATCHER.set(listener := Listener())
    yield listener
    WATCHER.reset(watching)


def test_the_outermost_loop_is_counted(heard):
    assert [list(tracked(word, "Letters")) for word in tracked(["ab", "c"], "Words")] == [["a", "b"], ["c"]]
    assert heard == ["Words", "Words: 0 of 2", "Words: 1 of 2", ""]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("stats", "Reading the reviews of traces: 0 of 1"),
        ("check", "Checking reviews: 0 of 1"),
        ("export step-critic --out data", "Writing the rows of traces: 0 of 1"),
        ("merge study.db --db other.db", "Copying traces: 0 of 1"),
        ("labels import labels.csv", "Storing reviews: 0 of 1"),
    ],
)
def test_long_loops_report(db, cli, heard, tmp_path, monkeypatch, command, words):
    monkeypatch.chdir(tmp_path)
    store_review(db, store_trace(db), "ann")
    (tmp_path / "labels.csv").write_text(LABELS)
    cli(*command.split())
    assert words in heard
