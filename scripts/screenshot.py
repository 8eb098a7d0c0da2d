"""Writes docs/screenshot.svg from the demo study."""

import asyncio
import re
import tempfile
from pathlib import Path

from annotator.store.database import Database
from annotator.tui.shell import Shell
from annotator.tui.views.label import LabelView
from annotator.workflows.importing.demo import COLLECTION, build_demo
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "screenshot.svg"


async def picture(session: Session) -> str:
    shell = Shell(session, lambda shell: LabelView(shell, session.resume()))
    async with shell.run_test(size=(124, 33)) as pilot:
        await pilot.press(*"j" * 11, *"33", *"k" * 4, *"1125r", "3")
        session.saver.wait(5)
        await pilot.pause(0.2)
        return shell.export_screenshot()


def self_contained(svg: str) -> str:
    """Without its web font, a picture fetches nothing when it is viewed."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code,", "Fira Code, Menlo, Consolas, DejaVu Sans Mono,")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "demo.db"), create=True) as db:
        build_demo(db)
        session = start_session(db, "you", collections=[COLLECTION])
        svg = asyncio.run(picture(session))
        session.saver.close()
    PICTURE.write_text(self_contained(svg), encoding="utf-8")


if __name__ == "__main__":
    main()
