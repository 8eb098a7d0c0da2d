"""How each screen's work grows with ten times the traces, steps or annotators, in CPU time."""

import asyncio
import gc
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from annotator.cli.main import OBJECTS_PER_COLLECTION
from annotator.store.database import Database
from annotator.tui.launch import open_dashboard
from annotator.tui.shell import Shell, View
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.session import Session
from benchmarks.harness import Bench, Result
from benchmarks.interface_studies import labelled

#: A little over ten, as the collector's share grows too.
_GROWTH_LIMIT = 15
_ANSWER_LIMIT = 0.3
#: By screen, the keys that lead up to it and those that are timed.
_LABELLING = {
    "Mode picker": ("", "t"),
    "Search in the list": ("escape l S c h e c k", "enter"),
    "Comparison": ("escape", "C"),
    "Notes": ("escape", "B"),
}
_DASHBOARD = {
    "Dashboard, modes": ("", "["),
    "Dashboard, agreement": ("", "["),
    "Adjudication": ("G", "enter"),
    "Counting majorities": ("", "Y"),
}
#: By screen, the CPU seconds until the key is answered, and until the screen is filled.
_Times = dict[str, tuple[float, float]]


async def _filled(shell: Shell) -> None:
    await asyncio.sleep(0.1)
    while shell.busy or getattr(shell.view, "working", False):
        await asyncio.sleep(0.1)


async def _time(shell: Shell, screens: dict[str, tuple[str, str]]) -> _Times:
    times = {}
    async with shell.run_test(size=(160, 50)) as pilot:
        for name, (before, key) in screens.items():
            for each in before.split():
                shell.press(each)
            await _filled(shell)
            own, started = time.thread_time(), time.process_time()
            shell.press(key)
            await pilot.pause(0)
            answered = time.thread_time() - own
            await _filled(shell)
            if shell.notice and shell.notice[1] == "bad":
                raise RuntimeError(f"{name}: {shell.notice[0]}")
            times[name] = answered, time.process_time() - started
    return times


def _screens(study: Path) -> _Times:
    visits: list[tuple[str, Callable[[Shell], View], dict[str, tuple[str, str]]]] = [
        ("ann0", lambda shell: LabelView(shell, next(shell.session.queue.walk(None, 1))), _LABELLING),
        ("lead", open_dashboard, _DASHBOARD),
    ]
    times: _Times = {}
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    for name, view, screens in visits:
        # As in a process of its own, no screen pays for the garbage of an earlier study.
        gc.collect()
        with Database(shutil.copy(study, study.with_suffix(f".{name}"))) as db, Session(db, name) as session:
            times |= asyncio.run(_time(Shell(session, view), screens))
    gc.set_threshold(*usual)
    return times


def measure(bench: Bench) -> Iterator[Result]:
    traces = max(bench.size(300), 10)
    sizes = {
        "usual": (traces, 20, 3),
        "traces": (traces * 10, 20, 3),
        "steps": (traces, 200, 3),
        "annotators": (traces, 20, 30),
    }
    for name, size in sizes.items():
        labelled(bench.folder / name, *size)
    # This only loads the modules.
    _screens(bench.folder / "usual")
    times = {name: _screens(bench.folder / name) for name in sizes}
    for screen, (_, usual) in times.pop("usual").items():
        filled, worst = max((each[screen][1], name) for name, each in times.items())
        yield Result(f"{screen}, filled, with 10x the {worst}", filled, "s", usual, _GROWTH_LIMIT)
    for work, screens in (
        ("Dashboard tab", [*_DASHBOARD][:2]),
        ("Any of these keys", [*_LABELLING, *_DASHBOARD]),
    ):
        answered = max(each[screen][0] for each in times.values() for screen in screens)
        yield Result(f"{work}, first paint, slowest at 10x", answered, "s", limit=_ANSWER_LIMIT)
