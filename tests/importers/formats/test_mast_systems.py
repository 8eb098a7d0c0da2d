import json

import pytest

from annotator.importers.items import Broken, Notice, TraceItem
from annotator.importers.pipeline import read_path
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog
from tests.importers.reading import traced, traces
from tests.support import SAMPLES


def outline(trace):
    return [(step.agent, step.kind, step.to, step.parent) for step in trace.steps]


def verdicts(item, review, *modes):
    found = Verdicts(review, Catalog(list(item.taxonomies), ["mast"]))
    return [found.trace(mode) for mode in modes]


def test_ag2_console_nests_inner_chats_and_splits_tasks():
    sunday, monday = traces(SAMPLES / "ag2")
    assert outline(sunday) == [
        ("Admin", "message", (), None),
        ("Planner", "message", (), None),
        ("Clerk", "tool_call", (), 1),
        ("timetable", "tool_result", (), 1),
        ("Desk-Runner", "tool_result", (), 1),
        ("Clerk", "message", (), None),
    ]
    assert [step.content for step in sunday.steps[2:4]] == ['timetable({"day": "Sunday"})', "09:00, 15:00"]
    assert (monday.task, monday.success, sunday.steps[4].parts[0].is_error) == ("And on Monday?", None, True)


def test_ag2_two_agents_keep_recipients_and_quoted_headers(tmp_path):
    rule = "\n\n" + "-" * 80 + "\n"
    turns = ["a (to b):\n\nHi", "b (to a):\n\nYou wrote\na (to b):\nHi", "a (to b):\n\nYes"]
    (tmp_path / "log.txt").write_text(rule.join(turns))
    [trace] = traces(tmp_path / "log.txt")
    assert [(step.to, step.content) for step in trace.steps] == [
        (("b",), "Hi"),
        (("a",), "You wrote\na (to b):\nHi"),
        (("b",), "Yes"),
    ]


def test_magentic_one():
    [trace] = traces(SAMPLES / "magentic-one")
    user, plan, surfer, terminal, answer = trace.steps
    assert (user.agent, trace.task, trace.success) == ("user", "When does the museum open?", None)
    assert (plan.content, plan.metadata["input_tokens"]) == ("Look up the opening hours.", 40)
    assert [part.type for part in surfer.parts] == ["text", "tool_result", "attachment"]
    assert (surfer.parts[1].text, terminal.kind) == ("Open daily from 10:00.", "tool_result")
    assert answer.content == "FINAL ANSWER: 10:00"


def test_hyperagent_drops_the_loggers_copies_but_not_the_agents_repeats():
    [item] = traced(SAMPLES / "hyperagent")
    assert outline(item.trace) == [
        ("system", "event", (), None),
        ("Planner", "handoff", ("Navigator",), None),
        ("Inner-Navigator-Assistant", "message", (), 1),
        ("Inner-Navigator-Assistant", "message", (), 1),
        ("Navigator", "message", ("Planner",), None),
    ]
    assert (item.trace.task_id, item.trace.success) == ("tides__tides-7", False)
    assert "twice" in str(item.reviews[0].metadata)
    assert "twice" not in str(item.trace)


def test_hyperagent_dump_reads_like_its_json(tmp_path):
    lines = json.loads((SAMPLES / "hyperagent" / "run.json").read_text())["trajectory"]
    head = "instance_id: tides__tides-7\nproblem_statement:\n  Heights are negative.\n  See plot().\n"
    (tmp_path / "run.txt").write_text(
        head + "other_data:\n  correct: False\ntrajectory:\n  " + "\n  ".join(lines)
    )
    assert traces(tmp_path)[0].id == traces(SAMPLES / "hyperagent")[0].id


def test_appworld():
    [trace] = traces(SAMPLES / "appworld")
    assert outline(trace) == [
        ("user", "message", (), None),
        ("Supervisor", "message", (), None),
        ("Supervisor", "handoff", ("spotify",), 1),
        ("spotify", "message", (), 1),
        ("code execution", "tool_result", ("spotify",), 1),
        ("spotify", "message", ("Supervisor",), 1),
        ("Supervisor", "message", (), None),
        ("code execution", "tool_result", (), None),
    ]
    assert (trace.task, trace.task_id, trace.success) == ("Play my newest playlist.", "ab12_1", False)


def test_the_judges_votes_stay_apart_from_the_papers_verification_modes():
    dumped, printed = traced(SAMPLES / "mast-data" / "full.json")
    assert [(step.agent, step.content) for step in dumped.trace.steps] == [
        ("mathproxyagent", "Solve this:\nname: 6 times 7"),
        ("assistant", "41"),
    ]
    assert (dumped.trace.name, dumped.trace.success, dumped.trace.model) == (
        "AG2_Sums/0",
        False,
        "small-model",
    )
    [review] = dumped.reviews
    assert (review.kind, review.covered) == ("model", ())
    modes = ("1.1", "1.2", "3.2", "3.3", "mast-data:judge-3-2", "mast-data:judge-3-3")
    assert verdicts(dumped, review, *modes) == [True, False, None, None, True, False]
    assert verdicts(printed, printed.reviews[0], *modes) == [None] * 6
    assert [step.kind for step in printed.trace.steps] == ["message", "tool_result"]
    assert printed.trace.task == "What's {6} times 7?\nBe brief."


def test_human_votes_go_by_name():
    [item] = traced(SAMPLES / "mast-data" / "human.json")
    first, second = item.reviews
    modes = ("1.3", "2.2", "2.4", "3.2", "mast-data:waiting-for-known", "mast-data:absent-verification")
    assert verdicts(item, first, *modes) == [True, None, False, None, True, True]
    assert verdicts(item, second, *modes) == [None, None, True, None, False, False]
    assert second.labels[0].original == "3.2 Withholding relevant information"
    assert "Nobody checked" in str(first.metadata)
    assert "Nobody checked" not in str(item.trace)


def test_each_record_is_one_trace_whatever_its_log(tmp_path):
    two_runs = (SAMPLES / "ag2" / "console.txt").read_text()
    unknown = [{"failure mode": "1.1 Daydreaming", "annotator_1": True}]
    records = [{"mas_name": "AG2", "trace": log, "annotations": unknown} for log in (two_runs, "prose", "")]
    (tmp_path / "a.json").write_text(json.dumps(records))
    items = list(read_path(tmp_path / "a.json"))
    joined, plain = [item for item in items if isinstance(item, TraceItem)]
    assert (len(joined.trace.steps), plain.trace.steps[0].content) == (8, "prose")
    assert (plain.reviews[0].labels, plain.reviews[0].metadata["unmapped"]) == ([], {"1.1 Daydreaming": True})
    warnings = " ".join(item.message for item in items if isinstance(item, Notice))
    assert [warnings.count(words) for words in ("kept as one step", "3.2 and 3.3", "Daydreaming")] == [
        1,
        1,
        2,
    ]
    assert [item.message for item in items if isinstance(item, Broken)] == ["its trace is empty"]


@pytest.mark.parametrize("folder", ["mast_data", "ag2_console", "magentic_one"])
def test_the_corpus(corpus, folder):
    manifest = json.loads((corpus / "manifest.json").read_text(encoding="utf-8"))
    entries = [entry for entry in manifest if entry["path"].startswith(f"{folder}/") and entry["needles"]]
    total = 0
    for entry in entries:
        facts, found = entry["facts"], traces(corpus / entry["path"])
        assert len(found) == facts.get("traces", facts.get("tasks_started"))
        total += len(found)
        said = [step.content for trace in found for step in trace.steps]
        assert len(said) == facts.get("messages", len(said))
        assert [needle for needle in entry["needles"] if needle not in "\n".join(said)] == []
        assert found[0].metadata.get("final_answer") == facts.get("final_answer")
    assert len(traces(corpus / folder)) == total > 0


def test_every_published_vote_is_kept(corpus):
    path = "mast_data/mad_human_sample.json"
    manifest = json.loads((corpus / "manifest.json").read_text(encoding="utf-8"))
    [records] = [entry["facts"]["records"] for entry in manifest if entry["path"] == path]
    for record, item in zip(records, traced(corpus / path), strict=True):
        assert [[label.original for label in review.labels] for review in item.reviews] == list(
            record["marked_true"].values()
        )
        modes = sum(len(taxonomy.modes) for taxonomy in item.taxonomies)
        assert {modes - len(review.unsure) for review in item.reviews} == {record["modes"]}


@pytest.mark.parametrize("name", ["ag2/console.txt", "magentic-one/console_log.txt", "appworld/run.txt"])
def test_trailing_spaces_do_not_change_the_steps(name, tmp_path):
    def shape(path):
        return [(outline(trace), [step.content.split() for step in trace.steps]) for trace in traces(path)]

    (tmp_path / "log.txt").write_text((SAMPLES / name).read_text().replace("\n", "  \n"))
    assert shape(tmp_path / "log.txt") == shape(SAMPLES / name)
