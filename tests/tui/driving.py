"""Driving the interface in this process."""

import asyncio
import re

from textual._xterm_parser import XTermParser

from annotator.tui.shell import Shell
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.session import Session

SEQUENCES = {"enter": "\r", "tab": "\t", "escape": "\x1b[27u", "down": "\x1b[B", "up": "\x1b[A"}


def key_events(burst):
    """The events that Textual makes of a terminal's bytes, under its own names for the keys."""
    text = re.sub(r"<([a-z]+)>", lambda match: SEQUENCES[match[1]], burst)
    return list(XTermParser().feed(text)) if text else []


def screen_text(shell):
    return "\n".join(strip.text for strip in shell.screen._compositor.render_strips())


def drive(db, *bursts, annotator="ann", size=(100, 30), session=None, view=None):
    """Send bursts of keys, such as "jj13<enter>", or call functions of the pilot; returns the screens."""
    session = session or Session(db, annotator)
    shell = Shell(session, view or (lambda shell: LabelView(shell, session.resume())))
    screens = []

    async def run():
        async with shell.run_test(size=size) as pilot:
            for burst in bursts:
                if callable(burst):
                    await burst(pilot)
                else:
                    for event in key_events(burst):
                        shell.post_message(event)
                await pilot.pause()
                while shell.is_running and (shell.busy or getattr(shell.view, "working", False)):
                    await pilot.pause(0.01)
                session.saver.wait(10)
                await pilot.pause()
                await pilot.pause()
                screens.append(screen_text(shell))

    try:
        asyncio.run(run())
    finally:
        session.saver.on_change = lambda: None
        for each in shell.views:
            each.leaving()
        session.saver.close()
    return screens
