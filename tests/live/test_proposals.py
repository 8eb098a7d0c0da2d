import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from annotator import Study
from annotator.live.proposals import _Rerun
from annotator.model.reviews.review import Intervention
from annotator.model.traces.trace import RecordedIntervention
from annotator.store.database import Database
from annotator.store.traces.tapes import load_tape
from scripts.report_schemas import FOLDER
from tests.live.mock import Model
from tests.live.running import AGENT, ANNOTATOR, FEEDBACK, annotator, eventually, three_calls

WARNING = "A critic's doubt."
# The steps of a run: 0 is the task, 1, 3 and 5 are calls, 2, 4 and 6 their results, and 7 is the answer.


class Lab:
    def __init__(self, model, study, cli):
        self.model, self.study, self.cli, self.tasks = model, study, cli, study.with_name("tasks.jsonl")

    def pilot(self, *options, task=None, agent=AGENT):
        self.agent = agent
        self.tasks.write_text(json.dumps({"task_id": "t"} | (task or {})))
        own = ["--critic", "always", "--feedback", WARNING, "--budget", 1, *options]
        annotator("pilot", self.tasks, "--upstream", self.model.url, *own, "--", *agent)
        self.model.requests.clear()

    def propose(self, step, mechanism="rollback", note=FEEDBACK, trace="t", who="ann"):
        with Study(self.study) as study, study.session(who) as session:
            session.review(trace).put("propose", Intervention(step, mechanism, proposed=True, note=note))

    def arguments(self, repeats=1, *options):
        own = ["--proposals", "--as", "ann", "--json", *(["--repeats", repeats] if repeats else []), *options]
        return list(map(str, ["pilot", self.tasks, "--upstream", self.model.url, *own, "--", *self.agent]))

    def test(self, repeats=1):
        return json.loads(annotator(*self.arguments(repeats)).stdout)["proposals"]

    def shown(self, *options, who="ann"):
        return self.cli("show", "t", "--as", who, *options).out


@pytest.fixture
def lab(study_path, cli):
    with Model(three_calls) as model:
        yield Lab(model, study_path, cli)


def counts(found):
    return [(found[arm]["successes"], found[arm]["runs"]) for arm in ("with_note", "plain")]


def calls_done(request):
    return json.dumps(request).count('"ran {')


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize(
    ("step", "mechanism", "live"), [(3, "rollback", 1), (2, "human", 1), (3, "append", 2)]
)
def test_both_arms_go_live_at_the_same_call(lab, api, step, mechanism, live):
    lab.pilot(agent=[*AGENT, api])
    lab.propose(step, mechanism)
    [found] = lab.test()
    assert counts(found) == [(1, 1), (0, 1)]
    assert sorted(map(calls_done, lab.model.requests)) == sorted([*range(live, 4)] * 2)
    noted = [calls_done(each) for each in lab.model.requests if FEEDBACK in json.dumps(each)]
    assert noted == ([2, 3] if mechanism == "append" else [1])


def test_it_finds_known_rates_resumes_and_leaves_the_pilot_alone(lab, cli):
    lab.pilot()
    before = cli("compare", "pilot-baseline", "pilot-critic", "--json").json
    answers = {True: iter(["right"] * 4 + ["wrong"]), False: iter(["wrong"] * 4 + ["right"])}
    lab.model.script = lambda request: next(answers[FEEDBACK in json.dumps(request)])
    lab.propose(7)
    assert counts(lab.test(2)[0]) == [(2, 2), (0, 2)]
    done = annotator(*lab.arguments(None))
    assert "the replayed part too" in done.stderr
    [found] = (printed := json.loads(done.stdout))["proposals"]
    assert (counts(found), lab.test(2), len(lab.model.requests)) == ([(4, 5), (1, 5)], [found], 10)
    # From statsmodels 0.15.
    assert found["with_note"]["interval"] == pytest.approx([0.375535, 0.963776], abs=1e-6)
    assert found["difference_interval"] == pytest.approx([-0.000285, 0.831614], abs=1e-6)
    assert "measured: 4 of 5 recovered, 38% to 96%; plain reruns 1 of 5\n" in lab.shown()
    assert "measured" not in lab.shown(who="bob")
    after = cli("compare", "pilot-baseline", "pilot-critic", "--json")
    assert (after.json, after.err, cli("check", "--json").json["ok"]) == (before, "", True)
    exported = cli(
        "export", "interventions", "--baseline", "pilot-baseline", "--out", lab.study.parent / "rows"
    )
    assert "reruns of proposals" in exported.err
    assert re.findall(r"\d+ measured [\w-]+", exported.out) == ["1 measured both-fail"]
    schema = json.loads((FOLDER / "proposals.schema.json").read_text())
    pytest.importorskip("jsonschema").validate(printed, schema)


def test_an_edited_note_is_a_new_proposal_and_a_removed_rerun_does_not_count(lab, cli):
    lab.pilot()
    lab.propose(7)
    lab.test(2)
    lab.propose(7, note="Something else.")
    assert "measured" not in lab.shown()
    assert counts(lab.test()[0]) == [(0, 1), (0, 1)]
    lab.propose(7)
    cli("remove", cli("traces", "--collection", "pilot-proposed", "--json").json[0]["id"])
    assert "1 of 1 recovered, 21% to 100%; plain reruns 0 of 2" in lab.shown()


def test_a_run_that_succeeded_does_not_recover(lab):
    lab.model.script = lambda _: "right"
    lab.pilot()
    lab.propose(1)
    assert lab.test()[0]["original_success"] is True
    assert "1 of 1 succeeded" in lab.shown()
    text = annotator(*("--full" if each == "--json" else each for each in lab.arguments())).stdout
    assert ("Succeeded" in text, "ecovered" in text) == (True, False)


@pytest.mark.parametrize(("step", "warned"), [(5, True), (1, False)])
def test_what_the_critic_had_appended_stays_in_both_arms(lab, step, warned):
    lab.pilot("--mechanism", "append", "--min-step", 0)
    lab.propose(step, trace="t-critic")
    assert counts(lab.test()[0]) == [(1, 1), (0, 1)]
    places = {
        tuple(at for at, each in enumerate(request["messages"]) if WARNING in json.dumps(each))
        for request in lab.model.requests
    }
    assert places == {(3,) if warned else ()}


def test_a_broken_replay_counts_in_neither_arm_and_is_not_made_again(lab):
    lab.pilot(task={"does": "date"})
    lab.propose(1)
    [found] = lab.test()
    assert (counts(found), found["difference"]) == ([(0, 0), (0, 0)], None)
    assert (
        found["plain"]["left_out"] == found["with_note"]["left_out"] == {"left the replay before the step": 1}
    )
    lab.model.requests.clear()
    assert "left the replay" in annotator(*lab.arguments()).stderr
    assert lab.model.requests == []


def test_a_crash_is_no_failure(lab):
    lab.model.script = lambda _: "wrong"
    lab.pilot(task={"does": "crash"})
    lab.propose(1)
    lab.model.script = lambda request: ("look", {}) if FEEDBACK in json.dumps(request) else "wrong"
    [found] = lab.test()
    assert (counts(found), found["with_note"]["left_out"]) == ([(0, 0), (0, 1)], {"crashed": 1})


def test_reruns_that_the_model_did_not_answer_are_made_again(lab, cli):
    lab.pilot()
    lab.propose(3)
    lab.model.script = lambda _: 401
    assert counts(lab.test()[0]) == [(0, 0), (0, 0)]
    said = annotator(*lab.arguments(20, "--jobs", 1), code=1).stderr
    assert "4 reruns got no answer" in said
    assert "Not now." in cli(*re.search("`annotator (.*)`", said)[1].split()).out
    lab.model.script = three_calls
    [found] = lab.test()
    assert (counts(found), found["plain"]["left_out"]) == ([(1, 1), (0, 1)], {})
    assert len(cli("traces", "--json").json) == 4


def test_it_resumes_after_an_interrupt(lab, tmp_path, cli):
    pids, mended = tmp_path / "pids", tmp_path / "mended"
    mended.touch()
    lab.pilot(task={"does": "hang", "pids": str(pids), "unless": str(mended)})
    lab.propose(3)
    mended.unlink()
    with subprocess.Popen([*ANNOTATOR, *lab.arguments()], stderr=subprocess.DEVNULL) as process:
        eventually(pids.exists)
        process.send_signal(signal.SIGINT)
    mended.touch()
    assert counts(lab.test()[0]) == [(1, 1), (0, 1)]
    assert len(cli("traces", "--json").json) == 4


def test_what_cannot_be_tested_is_refused_or_named(lab, cli):
    lab.pilot()
    lab.propose(1, who="bob")
    assert "ann has proposed nothing" in cli(*lab.arguments(), code=1).err
    lab.propose(3, note=None)
    lab.propose(7, "append")
    assert [each["not_run"][:14] for each in lab.test()] == ["it has no note", "the model is n"]
    assert "another command" in cli(*lab.arguments(), "chat", code=1).err
    assert "no pilot called 'x'" in cli(*lab.arguments(1, "--name", "x"), code=1).err
    assert "either --critic" in cli(*lab.arguments(1, "--critic", "always"), code=2).err
    assert "--budget is for a critic" in cli(*lab.arguments(1, "--budget", 1), code=2).err
    lab.tasks.write_text('{"task_id": "t", "hint": 1}')
    assert "'t' has changed" in cli(*lab.arguments(), code=1).err
    assert lab.model.requests == []


def test_a_dump_and_a_merge_keep_it_all_and_a_handout_has_no_note(lab, cli, tmp_path):
    lab.pilot()
    lab.propose(7)
    lab.test()
    dump, restored, merged = (tmp_path / name for name in ("dump.jsonl", "restored.db", "merged.db"))
    cli("export", "dump", "--out", dump)
    cli("import", dump, "--db", restored)
    Study(merged, create=True).close()
    cli("merge", lab.study, "--db", merged)
    for copy in (restored, merged):
        assert "measured: 1 of 1 recovered" in lab.shown("--db", copy)
        with Database(copy) as db, Study(copy) as study:
            assert len(load_tape(db, study.find_trace("t").id)) == 4
    cli("assign", "bob", "--out", tmp_path / "out")
    handout = Path(tmp_path / "out" / "bob.db").read_bytes()
    assert (b"Do t." in handout, FEEDBACK.encode() in handout, b"rerun of trace" in handout) == (
        True,
        False,
        False,
    )


def test_reruns_are_labelled_and_trained_on_only_when_their_collection_is_named(lab, cli, tmp_path):
    lab.pilot()
    with Study(lab.study) as study, study.session("bob") as session:
        before = session.total
    lab.propose(7)
    lab.test()
    with Study(lab.study) as study:
        with study.session("bob") as session:
            assert session.total == before
        with study.session("bob", collection="pilot-proposed") as session:
            assert session.total == 1
    train = ["train", "--target", "outcome", "--out", tmp_path / "critic.json"]
    assert "reruns of proposals" in cli(*train, code=1).err
    assert "reruns of proposals" not in cli(*train, "--collection", "pilot-proposed", code=1).err


def test_an_appended_warning_waits_for_the_agent_while_a_simulated_user_speaks():
    run, remarks = _Rerun(appended={0: RecordedIntervention("append", feedback=WARNING)}), []
    for role in ["Sell tickets.", "You are a user interacting with an agent."] * 2:
        messages = [{"role": "system", "content": role}, {"role": "user", "content": "Hi."}]
        exchange = run.begin("chat", json.dumps({"messages": messages}).encode())
        remarks.append([text for _, text in run.remarks_for(exchange)])
    assert remarks == [[], [], [WARNING], []]
