"""Follows docs/walkthrough.md, and rewrites its output and pictures: `python -m scripts.walkthrough`.

Each `sh` block is run. A `text` block gets what the command before it printed. If that command opens the
interface, the `<kbd>` keys that follow are typed into it, and each picture is taken where it stands.
"""

import contextlib
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from annotator.cli.app import app
from scripts.screenshot import self_contained
from tests.tui.driving import drive

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "walkthrough.md"
PORT = "8765"
OUTPUT = re.compile(r"(?<=```text\n).*?(?=```)", re.DOTALL)
#: Marks output that depends on the libraries' versions. Only its opening is shown.
UNSTEADY = re.compile(r"<!-- Figures may differ; (\d+) paragraphs\. -->")
KEYS_AND_PICTURES = re.compile(r"<kbd>(.*?)</kbd>|!\[.*?\]\((.*?)\)")


def stages(page):
    """The page, cut before each block of commands."""
    return re.split(r"(?=```sh\n)", page)


def comparable(page):
    """The page without the figures that may differ, or the spacing that goes with them."""
    return [re.sub(r"[\d.\s─~]+", " ", stage) if UNSTEADY.search(stage) else stage for stage in stages(page)]


class Reader:
    """Does what the page says, in the current folder."""

    def __init__(self):
        self.pictures = {}
        self.background = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])

    def follow(self, stage):
        if not stage.startswith("```sh"):
            return stage
        *first, last = stage.split("```")[1].splitlines()[1:]
        for line in first:
            self.run(line)
        if acts := KEYS_AND_PICTURES.findall(stage):
            self.use_interface(last, [keys or self.camera(name) for keys, name in acts])
            return stage
        printed = self.run(last)
        if unsteady := UNSTEADY.search(stage):
            printed = "\n\n".join(printed.split("\n\n")[: int(unsteady[1])]).rstrip() + "\n...\n"
        return OUTPUT.sub(lambda _: printed, stage)

    def run(self, line):
        program, *words = shlex.split(line.replace(PORT, self.port))
        command = [sys.executable, *(["-m", "annotator"] if program == "annotator" else []), *words]
        if line == "kill $!":
            self.stop()
        elif line.endswith(" &"):
            self.background = subprocess.Popen(command[:-1])
        else:
            done = subprocess.run(command, capture_output=True, encoding="utf-8")
            if done.returncode:
                raise RuntimeError(f"{line}\n{done.stderr}")
            return done.stdout.replace(self.port, PORT)
        return ""

    def use_interface(self, line, acts):
        def run(session, first_view):
            with session:
                drive(session.db, *acts, session=session, view=first_view, size=(110, 26))

        with patch("annotator.tui.launch.run", run):
            app(shlex.split(line)[1:], standalone_mode=False)

    def camera(self, name):
        async def take(pilot):
            await pilot.pause(0.2)
            self.pictures[name] = self_contained(pilot.app.export_screenshot())

        return take

    def stop(self):
        if self.background:
            self.background.terminate()
            self.background.wait()


def follow(page):
    """The page with today's output, and its pictures by name."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("ANNOTATOR_")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    settings |= {"ANNOTATOR_USER": "you", "COLUMNS": "80", "PATH": path}
    with (
        tempfile.TemporaryDirectory() as clone,
        contextlib.chdir(clone),
        patch.dict(os.environ, settings, clear=True),
    ):
        for folder in ("annotator", "examples", "exports", "schemas"):
            Path(folder).symlink_to(ROOT / folder)
        reader = Reader()
        try:
            return "".join(map(reader.follow, stages(page))), reader.pictures
        finally:
            reader.stop()


if __name__ == "__main__":
    text, pictures = follow(PAGE.read_text(encoding="utf-8"))
    for name, content in {PAGE.name: text, **pictures}.items():
        PAGE.with_name(name).write_text(content, encoding="utf-8")
