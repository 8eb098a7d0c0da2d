"""What holds for the whole interface: private names stay in the toolkit, and commands can be told apart."""

import ast
import importlib
import re

import pytest
from textual.app import App
from textual.dom import DOMNode
from textual.widget import Widget

from annotator.tui.shell import SHELL_COMMANDS
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.tui.views.assisted import AssistedView
from annotator.tui.views.dashboard import DashboardView
from annotator.tui.views.label import HitView
from annotator.tui.views.list import ListView
from annotator.tui.views.pair import FailuresView, PairView
from annotator.tui.views.results import ResultsView
from annotator.tui.views.sides import ContrastView
from tests.support import ROOT


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_uses(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from re.findall(r"textual.*\b_\w+", ast.unparse(node))
        elif isinstance(node, ast.Attribute) and is_private(node.attr) and ast.unparse(node.value) != "self":
            yield ast.unparse(node)
        elif isinstance(node, ast.ClassDef) and issubclass(own := getattr(module, node.name), DOMNode):
            names = {getattr(each, "attr", None) or getattr(each, "name", "") for each in ast.walk(node)}
            yield from filter(
                is_private, names.intersection(dir(App() if issubclass(own, App) else Widget()))
            )


def test_only_the_toolkit_uses_textuals_private_names():
    uses = {path: list(private_uses(path)) for path in (ROOT / "annotator" / "tui").rglob("*.py")}
    assert {path.relative_to(ROOT).as_posix() for path, names in uses.items() if names} == {
        "annotator/tui/toolkit/driver.py",
        "annotator/tui/toolkit/router.py",
    }, {path.name: names for path, names in uses.items() if names}


@pytest.mark.parametrize(
    "view",
    [
        AssistedView,
        PairView,
        FailuresView,
        ContrastView,
        AdjudicateView,
        ListView,
        DashboardView,
        ResultsView,
        HitView,
    ],
)
def test_a_view_has_each_id_and_each_key_once(view):
    commands = [*view.COMMANDS, *SHELL_COMMANDS]
    keys = [key for command in commands for key in command.keys]
    assert len({command.id for command in commands}) == len(commands)
    assert len(set(keys)) == len(keys)
