import json

import pytest

from annotator import Study
from annotator.model.reviews.review import Intervention, Label, Note, RootCause
from annotator.model.traces.trace import Part, Step
from annotator.queries.finding.hits import Sought
from annotator.queries.finding.steps import find_steps, hits_at, most_alike
from annotator.store.settings import change_settings
from annotator.tui.reading.search import Search
from tests.support import store_review, store_trace


@pytest.fixture
def find(cli):
    return lambda *words: [(hit["name"], hit["step"]) for hit in cli("find", *words, "--json").json]


def test_every_search_sees_escaped_text(db, cli, find):
    call = Step("bot", [Part("tool_call", json.dumps({"q": "蓝色雨伞"}), "look_up")], "tool_call")
    result = Step("tool", [Part("tool_result", json.dumps({"status": "库存不足"}), "stock")], "tool_result")
    store_trace(db, "run", ["hello", call, result])
    for text, step in [("库存", 2), ("伞", 1), ("LOOK_UP(", 1), ("stock", 2), ("\\u5e93", 2)]:
        assert find(text) == [("run", step)]
        assert len(cli("traces", "--search", text, "--json").json) == 1
    assert '{"status": "库存不足"}' in cli("show", "run").out
    assert '{"status": "库存不足"}' in cli("find", "库存").out
    assert list(Search("STRASSE").stretches("die Straße", 0, 5)) == [(4, 10)]


def test_a_snippet_is_one_printable_line_around_the_match(db, cli):
    store_trace(db, "run", ["word " * 500 + "\x1b[2J the\n  Straße [bold] " + "more " * 500])
    [hit] = cli("find", "the strasse", "--json").json
    assert hit["snippet"][slice(*hit["match"])] == "the Straße"
    assert len(hit["snippet"]) <= 200
    assert "␛[2J the Straße [bold]" in cli("find", "--regex", r"the\s+str").out
    with Study(db.path) as study:
        assert study.find("the strasse") == [hit]


def test_traces_are_narrowed(db, cli, find):
    store_trace(db, "a", ["x", "x"], collection="one", success=True)
    store_trace(db, "b", ["x"], collection="two", success=False)
    assert find("x", "--collection", "two") == find("x", "--where", "outcome=failure") == [("b", 0)]
    assert [one["name"] for one in cli("traces", "--where", "outcome!=failure", "--json").json] == ["a"]
    assert "--limit shows more" in cli("find", "x", "--limit", 2).err
    assert "--limit" not in cli("find", "x", "--limit", 3).err


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "give a text"),
        (["(", "--regex"], "not a regular expression"),
        (["--like", "run"], "a trace and a step"),
        (["--like", "run:4"], "has no step 4"),
        (["--like", "nope:1"], "no trace is called"),
        (["--mode", "9.9"], "unknown mode"),
        (["--notes", "--round", "unknown"], "in round 'unknown'"),
        (["--notes", "--agreed"], "--agreed needs --mode"),
        (["x", "--annotator", "bob"], "looks at labels"),
    ],
)
def test_bad_requests_are_explained(db, cli, words, error):
    store_trace(db, "run")
    code = 1 if any(each in error for each in ("no step", "no trace", "unknown")) else 2
    assert error in cli("find", *words, code=code).err


def test_label_opens_the_same_search(db, cli, monkeypatch):
    store_trace(db, "run")
    opened = []

    def found(session, sought):
        with session:
            opened.append((session.annotator, sought.text, sought.regex))

    monkeypatch.setattr("annotator.tui.launch.found", found)
    cli("find", "th.ng", "--regex", "--label")
    assert "Nothing found" in cli("find", "absent", "--label").err
    assert opened == [("ann", "th.ng", True)]


def test_modes_and_notes(db, find):
    trace = store_trace(db, "a", ["zero", "one", "two", "three"])
    ranged = Label("1.3", "mast@3", 1, 2, note="loops again")
    store_review(db, trace, "bob", [ranged, Note(None, "odd run")], root_cause=RootCause(0, note="odd start"))
    store_review(db, trace, "cy", [(2, "1.3"), Intervention(3, "append", note="odd nudge")])
    store_review(db, trace, "dee", [(0, "1.3"), Note(1, "odd draft")], status="draft")
    store_review(db, trace, "bot", [(3, "1.3")], kind="model")
    assert find("--mode", "FM-1.3") == [("a", 2), ("a", 1)]
    assert find("--mode", "1.3", "one") == [("a", 1)]
    assert find("--mode", "1.3", "--agreed") == find("--mode", "1.3", "--annotator", "cy") == [("a", 2)]
    assert ("a", 3) in find("--mode", "1.3", "--include-models")
    assert find("--mode", "1.3", "--as", "dee") == [("a", 0)]
    assert find("--notes", "ODD") == [("a", None), ("a", 0), ("a", 3)]
    assert find("--notes", "--mode", "1.3") == find("--notes", "--regex", "lo+ps") == [("a", 1)]


def test_a_trace_that_is_agreed_on_no_one_step_is_a_case(db, find):
    trace = store_trace(db, "a")
    store_review(db, trace, "bob", [(0, "1.3")])
    store_review(db, trace, "cy", [(3, "1.3")])
    assert find("--mode", "1.3", "--agreed") == [("a", None)]


def test_root_causes_are_found_by_the_agent_to_blame(db, cli, find):
    """Even steps are the planner's, and odd ones the coder's."""
    causes = {
        "same": (RootCause(1), RootCause(1)),
        "apart": (RootCause(1), RootCause(3)),
        "named": (RootCause(2, "coder"), RootCause(2, "coder", "a bad brief")),
        "tied": (RootCause(1), RootCause(2)),
        "begun": (RootCause(1), RootCause(1)),
    }
    for name, both in causes.items():
        trace = store_trace(db, name)
        for who, cause in zip(("bob", "cy"), both, strict=True):
            store_review(db, trace, who, [(1, "1.3")] * (name == "same"), root_cause=cause)
    store_review(db, trace, "ann", status="draft")
    assert find("--root-cause", "coder", "--agreed") == [("same", 1), ("apart", None), ("named", 2)]
    assert find("--root-cause", "planner") == [("tied", 2)]
    assert find("--root-cause", "planner", "--agreed") == []
    assert find("--root-cause", "coder", "--mode", "1.3") == [("same", 1)]
    assert find("--root-cause", "coder", "--notes") == [("named", 2)]
    counted = cli("stats", "--json").json["root_causes"]["coder"]["count"]
    assert len(find("--root-cause", "coder", "--agreed", "--as", "lead")) == counted == 4


def test_others_labels_are_held_back_and_the_count_tells_nothing(db, cli, find):
    begun, other = store_trace(db, "begun"), store_trace(db, "other")
    for trace in (begun, other):
        store_review(db, trace, "bob", [(1, "1.3"), Note(1, "secret")])
    store_review(db, begun, "ann", [(2, "1.3")], status="draft")
    assert find("--mode", "1.3") == [("begun", 2), ("other", 1)]
    assert find("--notes") == find("--mode", "1.3", "--agreed") == [("other", 1)]
    for mode in ("1.3", "2.2"):
        assert "held back on 1 trace" in cli("find", "--mode", mode).err
    for sought in (Sought(mode="1.3"), Sought(mode="1.3", agreed=True)):
        found = find_steps(db, sought, "ann", own_only=True, limit=9)
        assert [(hit.name, hit.step, hit.annotators) for hit in found.hits] == [("begun", 2, ("ann",))]


def test_a_practice_review_is_found_only_by_its_author(db, find):
    drill = {"round drill": {"number": 1, "plan": {}, "practice": True}}
    change_settings(db, drill, actor="lead", action="assign")
    store_review(db, store_trace(db, "a"), "new", [(1, "1.3")], round="drill")
    assert find("--mode", "1.3") == find("--mode", "1.3", "--round", "drill") == []
    assert find("--mode", "1.3", "--as", "new") == [("a", 1)]


def test_likeness_goes_by_rare_terms_in_any_script(db, find):
    for n in range(6):
        store_trace(db, f"filler{n}", [f"the call to the tool is {n}", f"请查一下{n}"])
    model = store_trace(db, "model", ["the call to the tool timed out", "请查一下库存不足"])
    near = store_trace(db, "near", ["hello", "request timed out", json.dumps(["库存不足"])])
    assert find("--like", "model:0")[0] == ("near", 1)
    assert find("--like", "model:1")[0] == ("near", 2)
    assert ("model", 0) not in find("--like", "model:0")
    assert find("--like", "model:0", "is 3") == [("filler3", 0)]
    hits = most_alike(db, ["request timed out"], [model.id, near.id, store_trace(db, "far").id])
    assert [(hit.name, hit.step) for hit in hits] == [("near", 1), ("model", 0)]
    hits = hits_at(db, [(near.id, 1), (model.id, None), (near.id, 9), ("gone", 0), (near.id, 0)])
    assert [hit.snippet for hit in hits] == ["request timed out", "Task of model", "hello"]


def test_neither_boilerplate_nor_one_trace_fills_the_list(db, find):
    store_trace(db, "model", ["payment failed card declined"])
    store_trace(db, "loop", [f"payment failed card declined {'x ' * n}{n}" for n in range(20)])
    for n in range(20):
        store_trace(db, f"copy{n}", ["payment failed card declined"])
    store_trace(db, "other", ["the payment failed as the card expired"])
    assert {"copy0", "loop", "other"} <= dict(find("--like", "model:0", "--limit", 10)).keys()
