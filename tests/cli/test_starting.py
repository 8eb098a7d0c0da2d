"""What a command loads decides how soon it starts."""

import ast
import json
import subprocess
import sys

from tests.support import ROOT, store_trace

HEAVY = {"pydantic", "numpy", "scipy", "sqlite_utils", "matplotlib", "rapidfuzz", "annotator.importers"}
# The real command, whose interface draws its first screen with no terminal and then quits.
PROGRAM = """
import atexit, json, sys
from annotator.cli.main import main

if "label" in sys.argv:
    from annotator.tui import launch

    async def leave(pilot):
        await pilot.pause()
        pilot.app.exit()

    def run(session, first_view):
        launch.Shell(session, first_view).run(headless=True, auto_pilot=leave)

    launch.run = run

@atexit.register
def report():
    # Typer itself reads options with pydantic, so that counts only where a module of ours holds a part of it.
    ours = [vars(module) for name, module in sys.modules.items() if name.startswith("annotator")]
    homes = [str(getattr(value, "__module__", "")) for each in ours for value in each.values()]
    held = {home.partition(".")[0] for home in homes}
    print(json.dumps([name for name in sys.modules if name != "pydantic" or name in held]))

main()
"""


def loaded_by(*arguments):
    done = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout.splitlines()[-1]))


def test_label_loads_nothing_heavy_but_textual(db):
    store_trace(db)
    assert loaded_by("label", "--as", "ann2") & {*HEAVY, "textual"} == {"textual"}


def test_what_is_heavy_would_be_seen(db):
    assert {"pydantic", "annotator.importers"} <= loaded_by("labels", "list")


def test_help_loads_nothing_heavy():
    assert loaded_by("--help") & {*HEAVY, "textual", "typer"} == {"typer"}


def test_commands_take_only_types_from_workflows_and_queries():
    for path in (ROOT / "annotator" / "cli").rglob("*.py"):
        for statement in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING":
                continue
            for node in ast.walk(statement):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    assert {"workflows", "queries"}.isdisjoint(ast.unparse(node).replace(".", " ").split()), (
                        path
                    )
