import html
import random
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from annotator.model.reviews.review import Cause, Label, Note, Quote, RootCause
from annotator.model.traces.trace import Part, Step
from tests.support import store_review, store_trace

HOSTILE = (
    "\\end{quote} $x^2$ 100% #_&~ }{ \\input{/no} ^^M\n\n  [a] ``` </pre><script> 中文 🙂 \x1b[2J\r\n\ttab"
)


def highlights(page):
    return [html.unescape(re.sub("</?b>", "", each)) for each in re.findall("<mark>(.*?)</mark>", page, re.S)]


def quoted(trace, of, step, text):
    return Quote(of, step, text).found_in(trace.steps[step])


@pytest.fixture
def trace(db):
    call = Step(
        "coder", [Part("text", "Calling."), Part("tool_call", '{"seat": "12A"}', "book")], "tool_call"
    )
    long = "start " + "x " * 2000 + "the needle" + " y" * 2000
    trace = store_trace(db, "run", ["Plan it.", "Seat 14C, please.", call, long, "Done."])
    label = Label("2.6", "mast@3", 2, 3, note="Wrong seat")
    quotes = [quoted(trace, label.key, *each) for each in ((1, "14C"), (2, "12A"), (3, "the needle"))]
    marks = [label, *quotes, Cause(label.key, 1), Note(4, "Overconfident")]
    store_review(db, trace, "first", marks, root_cause=RootCause(2, note="It began here"))
    store_review(db, trace, "second", [Label("2.6", "mast@3", 2, 3), (4, "3.2")], root_cause=RootCause(2))
    return trace


def test_the_consensus_with_its_notes_links_and_quotes(trace, cli, tmp_path):
    shown = cli("show", "run", "--steps", "1..4", "--markdown").out
    assert re.findall("### (.*)", shown)[1:] == [
        "Step 1: coder",
        "Step 2: coder (tool call)",
        "Step 3: coder",
        "Step 4: planner",
    ]
    assert re.findall("^- (.*)", shown, re.M) == [
        "Led to: 2.6 Reasoning-Action Mismatch, at step 2.",
        "2.6 Reasoning-Action Mismatch: Wrong seat · Caused by step 1.",
        "Root cause: It began here",
        "2.6 Reasoning-Action Mismatch: Continued.",
        "Note by first: Overconfident",
    ]
    assert cli("show", "run", "--steps", "1..4", "--html", tmp_path / "case.html").out == ""
    for page in (MarkdownIt().render(shown), (tmp_path / "case.html").read_text(encoding="utf-8")):
        assert highlights(page) == ["14C", "12A", "the needle"]
        assert re.findall(r"([\d,]+) characters left out", page) == ["3,606", "3,800"]


def test_what_lies_outside_the_range_is_told(trace, cli):
    shown = cli("show", "run", "--steps", "3", "--markdown").out
    for words in ("From step 1: “14C”", "Root cause: At step 2, which is not shown.", "Caused by step 1."):
        assert words in shown


def test_one_annotators_labels(trace, cli):
    shown = cli("show", "run", "--markdown", "--annotator", "second").out
    assert ("3.2 No or" in shown, "Wrong seat" in shown, "<mark>" in shown) == (True, False, False)


@pytest.mark.parametrize("whose", [(), ("--annotator", "first")])
def test_whoever_is_still_labelling_sees_no_labels(db, trace, cli, whose):
    store_review(db, trace, "third", status="draft")
    result = cli("show", "run", "--latex", "--as", "third", *whose)
    assert "yet to finish" in result.err
    assert not re.search(r"2\.6|Root cause|Overconfident|tracequote\{|needle", result.out)


def test_plain_show_takes_steps_too(trace, cli):
    for steps, numbers in {"1..2": "12", "1-2": "12", "3..": "34", "..1": "01", "0": "0"}.items():
        assert re.findall(r"^\[(\d)\]", cli("show", "run", "--steps", steps).out, re.M) == list(numbers)


@pytest.mark.parametrize(
    "wrong",
    ["--steps 5", "--steps 3..1", "--steps a", "--steps 1 --json", "--latex --markdown", "--annotator first"],
)
def test_a_wrong_call_prints_nothing(trace, cli, wrong):
    assert cli("show", "run", *wrong.split(), code=2).out == ""


@pytest.fixture
def hostile(db):
    draw = random.Random(0)
    noise = ["".join(draw.choices([*HOSTILE, *map(chr, range(1, 0x180))], k=300)) for _ in range(5)]
    texts = [HOSTILE, "", "\n[x]", "w" * 1100, "中" * 6000, *noise]
    steps = [Step(HOSTILE[:30], [Part("text", text)]) for text in texts]
    trace = store_trace(db, "run", steps, task=HOSTILE)
    label = Label("1.3", "mast@3", 0, note=HOSTILE)
    quotes = [quoted(trace, label.key, step, text[3:-1]) for step, text in enumerate(texts) if text[3:-1]]
    store_review(db, trace, "first", [label, *quotes])


def test_markdown_keeps_text_as_text(hostile, cli):
    page = MarkdownIt().render(cli("show", "run", "--steps", "0", "--markdown").out)
    assert "<script" not in page
    assert highlights(page) == [HOSTILE[3:-1].replace("\x1b", "␛").replace("\r", "")]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_keeps_to_the_margin(hostile, cli, tmp_path):
    body = cli("show", "run", "--latex").out
    source = f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-800:]
    assert "Overfull \\hbox" not in done.stdout
