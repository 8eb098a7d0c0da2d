"""Studies, made as people make them, on which a figure or an export is easy to get wrong."""

import json

import pytest

from annotator import Study
from tests.export.exporting import rows_in, task_in


@pytest.fixture
def add_traces(study_path):
    def add(names, steps=3, first=(), **fields):
        with Study(study_path, create=True) as study:
            for name in names:
                said = [*first, *({"agent": "a", "content": f"Step {n} of {name}"} for n in range(steps))]
                study.add_trace(
                    {"name": name, "task": f"Task {name}", "task_id": name, "steps": said} | fields
                )

    return add


@pytest.fixture
def add_labels(cli, tmp_path):
    def add(rows, *options, header="annotator,trace,step,mode", code=0):
        (tmp_path / "labels.csv").write_text("\n".join([header, *rows]) + "\n")
        return cli("labels", "import", tmp_path / "labels.csv", *options, code=code)

    return add


@pytest.fixture
def export(cli, tmp_path):
    def run(recipe="step-critic"):
        summary = cli("export", recipe, "--out", tmp_path / "out", "--json").json
        return summary, rows_in(tmp_path / "out")

    return run


def names(count):
    return [f"t{number}" for number in range(count)]


def row(who, name, found, step=1):
    return f"{who},{name},{step},{'1.3' if found else 'none'}"


def test_a_near_miss_is_not_exported_as_clean(add_traces, add_labels, export):
    add_traces(["t"], steps=5)
    add_labels(["ann1,t,1,1.3", "ann2,t,2,1.3", "ann3,t,3,1.3"])
    summary, rows = export()
    assert [(each["step"], each["label"]) for each in rows] == [(0, 0), (4, 0)]
    assert summary["left_out"]["steps"]["near_misses"] == 3


def test_a_fault_on_the_whole_trace_leaves_no_clean_step(add_traces, add_labels, export):
    add_traces(["t", "other"])
    add_labels(["ann1,t,,1.3", "ann2,t,,1.3", "ann3,t,,none", "ann1,other,1,1.3"])
    summary, rows = export()
    assert {each["task_id"] for each in rows} == {"other"}
    assert summary["left_out"]["steps"]["unknown"] == 3


def test_ties_leave_the_share_that_each_person_found(add_traces, add_labels, cli):
    add_traces(names(50))
    add_labels(
        [
            row(who, name, at <= n < at + 10)
            for who, at in (("a", 0), ("b", 5))
            for n, name in enumerate(names(50))
        ]
    )
    report = cli("stats", "--json").json
    assert [report["modes"]["1.3"][key] for key in ("count", "known", "ties", "prevalence")] == [
        10,
        50,
        10,
        0.2,
    ]
    assert "half a case" in report["warnings"][0]


def test_runs_of_one_task_text_are_one_task_everywhere(add_traces, add_labels, cli, export):
    for number, name in enumerate(names(12)):
        add_traces([name], task="Book a table", task_id=None, success=number < 3)
    add_labels([row(who, name, n < 11 - (who == "a")) for who in "ab" for n, name in enumerate(names(12))])
    assert [split["tasks"] for split in export()[0]["splits"].values()] == [1]
    assert cli("stats", "--json").json["modes"]["1.3"]["tasks"] == 1
    figure = cli("agree", "--json").json["step"]["1.3"]
    assert (figure["cases"], figure["interval"]) == (1, None)
    repeated = cli("reliability", "main", "--json").json
    assert (repeated["tasks"], repeated["runs"], repeated["pass_hat_k"]["1"]) == (1, 12, 0.25)


@pytest.fixture
def judged(add_traces, add_labels, cli):
    """A person and a judge rate only step 1, and agree on one trace in twenty."""

    def score(steps):
        add_traces(names(20), steps, first=[{"agent": "system", "kind": "system", "content": "Be good"}])
        add_labels([row("ann1", name, n < 10) for n, name in enumerate(names(20))], "--listed-steps-only")
        add_labels(
            [row("judge", name, n >= 9) for n, name in enumerate(names(20))],
            "--listed-steps-only",
            "--kind",
            "model",
        )
        return cli("agree", "--json").json["models"]["judge"]["overall"]["trace"]["any_fault"]

    return score


def test_to_cover_every_agent_step_is_to_judge_the_trace(judged, cli):
    score = judged(steps=1)
    assert (score["precision"], score["recall"]) == (1 / 11, 1 / 10)
    assert cli("stats", "--json").json["modes"]["1.3"]["prevalence"] == 0.5


def test_partial_reviews_give_no_score_by_trace(judged):
    score = judged(steps=2)
    assert (score["precision"], score["recall"], score["units"]) == (None, None, 0)


def test_against_positives_alone_a_judge_has_only_a_recall(add_traces, add_labels, cli):
    add_traces(names(4))
    add_labels([row("ann1", name, True) for name in names(4)], "--listed-steps-only")
    add_labels([row("judge", name, n < 3) for n, name in enumerate(names(4))], "--kind", "model")
    score = cli("agree", "--json").json["models"]["judge"]["trace"]["1.3"]
    assert (score["precision"], score["recall"], score["reason"]) == (None, 0.75, "only positives are known")


def test_agentprocessbench_by_trace(corpus, cli):
    """Counted from its files."""
    cli("import", corpus / "openai_chat" / "agentprocessbench_hotpotqa.jsonl")
    cli(
        "labels",
        "import",
        corpus / "labels" / "agentprocessbench_hotpotqa__blind_gpt-5.2.jsonl",
        "--kind",
        "model",
    )
    [model] = cli("agree", "--json").json["models"].values()
    score = model["overall"]["trace"]["any_fault"]
    assert (score["precision"], score["recall"]) == (58 / 69, 58 / 104)


@pytest.mark.parametrize("done", [0, 10, 30])
def test_the_sample_follows_the_draw(done, add_traces, add_labels, cli, study_path):
    """The traces that the judge flagged were checked before the draw."""
    add_traces(names(40))
    add_labels([row("judge", name, n < 12) for n, name in enumerate(names(40))], "--kind", "model")
    add_labels([row("ann1", name, n < 4) for n, name in enumerate(names(12))])
    queue = cli("assign", "ann1", "--sample", 30, "--json").json["queues"]["ann1"]
    checked = {each["id"] for each in cli("traces", "--json").json if each["name"] in names(12)}
    with Study(study_path) as study, study.session("ann1") as session:
        for trace in set(queue[:done]) - checked:
            session.review(trace).complete()
    reached = next((at for at in range(done, 30) if queue[at] not in checked), 30)
    assert cli("stats", "--judge", "judge", "--json").json["sample"] == reached


def test_a_prompt_offers_the_modes_that_were_looked_for(add_traces, add_labels, export):
    add_traces(["t"])
    add_labels(["ann1,t,1,agentrx:misread-tool-output"])
    for each in export("sft")[1]:
        assert "agentrx:misread-tool-output" in each["prompt"][0]["content"]
        assert "Step Repetition" not in each["prompt"][0]["content"]


def test_an_export_warns_of_splits_too_small_to_use(add_traces, add_labels, export):
    tasks = [task_in("train"), task_in("test")]
    add_traces(tasks)
    add_labels([row("ann1", name, True) for name in tasks])
    assert export()[0]["warnings"][0].startswith("there is no validation split and test has 1 task;")


BLOCKS = ({"a": "1.1 1.3 2.2", "b": "1.1 1.3 2.6"}, {"a": "1.5 2.3 2.6", "b": "1.5 2.3 2.2"})


def test_labels_copied_from_trace_to_trace_are_pointed_out(add_traces, add_labels, cli):
    add_traces(names(12))
    rows = [
        f"{who},{name},,{mode}"
        for number, name in enumerate(names(12))
        for who, modes in BLOCKS[number % 2].items()
        for mode in modes.split()
    ]
    for said in (add_labels(rows).err, cli("check").err, cli("agree").out, cli("agree", "--json").err):
        assert "12 different traces carry only 2 distinct blocks" in " ".join(said.split())


def test_plain_disagreements_that_recur_are_no_copies(add_traces, add_labels):
    add_traces(names(30))
    assert (
        add_labels(
            [f"{who},{name},,{mode}" for name in names(30) for who, mode in (("a", "1.3"), ("b", "2.6"))]
        ).err
        == ""
    )


def test_a_row_added_to_a_listing_does_not_replace_its_review(add_traces, add_labels, cli):
    add_traces(["t"])
    add_labels(["ann1,t,0,1.3", "ann1,t,1,2.6"], "--round", "main")
    header, *rows = cli("labels", "list", "--csv").out.splitlines()
    refused = add_labels([*rows, "ann1,t,2,3.1"], header=header, code=1).err
    assert "line 4: ann1's other rows for this trace are in round 'main'" in refused
    add_labels([*rows, "ann1,t,2,3.1" + "," * (header.split(",").index("round") - 3) + "main"], header=header)
    found = {mode for mode, share in cli("stats", "--json").json["modes"].items() if share["count"]}
    assert found == {"1.3", "2.6", "3.1"}


def test_an_import_says_which_reviews_it_supersedes(add_traces, add_labels):
    add_traces(["t"])
    assert add_labels(["ann1,t,0,1.3"], "--round", "pilot").err == ""
    said = add_labels(["ann1,t,1,2.6"]).err
    assert "ann1's reviews outside any round take the place of those in round 'pilot', on 1 trace" in said
    assert add_labels(["ann1,t,1,2.6"]).err == ""


def test_an_assisted_review_stays_out_of_test_when_its_log_grows(
    add_traces, add_labels, cli, export, study_path
):
    train, test = task_in("train"), task_in("test")
    add_traces([test, train])
    add_labels(
        [f"ann1,{test},0,1.3,bot", f"ann1,{train},0,1.3,bot"], header="annotator,trace,step,mode,assisted_by"
    )
    old = json.loads(cli("show", test, "--json").out)["id"]
    add_traces([test], steps=4)
    cli("labels", "carry")
    cli("remove", old)
    with Study(study_path) as study, study.session("ann1") as session:
        session.review(test).complete()
    summary, rows = export()
    assert {each["split"] for each in rows} == {"train"}
    assert summary["left_out"]["steps"]["model_labelled_in_test"] == 4
