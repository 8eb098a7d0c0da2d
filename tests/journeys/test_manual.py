import os
import re
import subprocess
import sys
from itertools import chain

import pytest
from typer.main import get_command

from annotator.cli.app import JOBS, app
from scripts import walkthrough
from scripts.command_reference import PAGE, render
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == render(), "run python scripts/command_reference.py"


def test_the_walkthrough_works_and_shows_what_it_prints():
    page = walkthrough.PAGE.read_text(encoding="utf-8")
    fresh, pictures = walkthrough.follow(page)
    assert walkthrough.comparable(page) == walkthrough.comparable(fresh), "run python -m scripts.walkthrough"
    # What the text beside each picture tells the reader to look for.
    assert "★root" in pictures["walkthrough-label.svg"]
    assert re.search(r"b(&#160;|\s)+you", re.sub("<.*?>", "", pictures["walkthrough-adjudicate.svg"]))
    assert "rolled&#160;back" in pictures["walkthrough-pairs.svg"]


def test_help_lists_every_command_once_under_a_job():
    assert sorted(chain(*JOBS.values())) == sorted(get_command(app).commands)


@pytest.mark.parametrize("group", [(), ("labels",), ("taxonomy",)])
def test_help_gives_each_command_one_whole_line(cli, monkeypatch, group):
    monkeypatch.setenv("COLUMNS", "80")
    listed = cli(*group, "--help").out.partition("Show this message and exit.")[2]
    lines = [line for line in listed.splitlines() if line.startswith("  ") and "--help" not in line]
    assert lines
    assert [line for line in lines if not re.fullmatch(r"  \w+ +[A-Z].*[^.]\.", line)] == []


def test_help_shows_arguments_without_python_types(cli):
    usage, _, rest = cli("import", "--help").out.partition("\n")
    assert usage == "Usage: annotator import [OPTIONS] PATH..."
    assert "\n  PATH...  Files, folders" in rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("annotator ad", "adjudicate"), ("annotator label --as", "--assist"), ("annotator labels im", "import")],
)
def test_shell_completion(typed, offered):
    asking = {
        "_ANNOTATOR_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    answer = subprocess.run(
        [sys.executable, "-m", "annotator"], env=os.environ | asking, capture_output=True, text=True
    )
    assert offered in answer.stdout.split()
