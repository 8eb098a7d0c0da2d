import json
import signal
import subprocess

import jsonschema
import psutil
import pytest

from annotator import Study
from annotator.live.launching.tasks import read_tasks
from annotator.store.traces.tapes import Taped, load_tape, save_tape
from tests.live.mock import Model
from tests.live.running import AGENT, ANNOTATOR, FEEDBACK, annotator, eventually, three_calls
from tests.support import ROOT


@pytest.fixture
def model():
    with Model(three_calls) as served:
        yield served


@pytest.fixture
def pilot(model, tmp_path):
    def arguments(tasks, *options, agent=AGENT):
        rows = [{"task_id": f"t{number}"} | task for number, task in enumerate(tasks)]
        (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
        chosen = ["--upstream", model.url, "--critic", "always", "--feedback", FEEDBACK, *options]
        return list(map(str, ["pilot", tmp_path / "tasks.jsonl", *chosen, "--", *agent]))

    return arguments


def report(arguments):
    return json.loads(annotator(*arguments[:2], "--json", *arguments[2:]).stdout)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_it_replays_until_the_critic_fires(pilot, model, cli, api):
    found = report(pilot([{}] * 7, "--budget", 1, agent=[*AGENT, api]))
    jsonschema.validate(found, json.loads((ROOT / "schemas/reports/pilot.schema.json").read_text()))
    runs = found.pop("pilot")
    assert found == cli("compare", "pilot-baseline", "pilot-critic", "--json").json
    assert (found["verdict"], found["recovered"]) == ("helps", 7)
    # Four calls for the baseline; then three are replayed, one is asked again, and one follows.
    assert len(model.requests) == 7 * (4 + 2)
    assert runs["replay"] == {"runs": 7, "held": 7, "calls": 28, "replayed_calls": 21}
    assert (runs["baseline"]["tokens"], runs["critic"]["tokens"]) == (7 * 4 * 12, 7 * 2 * 12)
    assert cli("check", "--json").json["ok"]


def test_a_second_call_runs_nothing_and_another_setting_is_refused(pilot, model, cli):
    first = annotator(*pilot([{}] * 2))
    assert "tools really run" in first.stderr
    assert "annotator pairs pilot-baseline pilot-critic --only recovered" in first.stdout
    asked = len(model.requests)
    assert (annotator(*pilot([{}] * 2)).stdout, len(model.requests)) == (first.stdout, asked)
    assert "another --budget" in annotator(*pilot([{}] * 2, "--budget", 1), code=1).stderr
    assert "'t1' has changed" in annotator(*pilot([{}, {"hint": 1}]), code=1).stderr
    assert report(pilot([{}] * 3, "--repeats", 2))["pairs"] == 6
    assert cli("compare", "pilot-baseline", "pilot-critic", "--full").err == ""


def test_a_prompt_that_changes_ends_replay(pilot):
    found = report(pilot([{}, {"does": "date"}], "--threshold", 1))["pilot"]
    assert (found["replay"]["held"], found["critic"]["tokens"]) == (1, 4 * 12)


def test_a_crash_or_a_time_out_is_no_failure(pilot, tmp_path, study_path):
    pids = tmp_path / "pids"
    tasks = [{}, {"does": "crash"}, {"does": "hang", "pids": str(pids)}, {"does": "mute"}]
    found = report(pilot(tasks, "--timeout", 3))
    assert found["pairs"] == 1
    assert found["pilot"]["baseline"]["without_outcome"] == {"crashed": 1, "timed out": 1, "finished": 1}
    assert "the tool broke" in " ".join(found["pilot"]["warnings"])
    assert [is_gone(pid) for pid in pids.read_text().split()] == [True] * 4
    with Study(study_path) as study:
        assert len(list(study.traces(collection="pilot-baseline", outcome="unknown"))) == 3


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes_after_a_kill_and_leaves_no_process(pilot, model, tmp_path, stop):
    pids, mended = tmp_path / "pids", tmp_path / "mended"
    arguments = pilot([{}, {"does": "hang", "pids": str(pids), "unless": str(mended)}, {}], "--jobs", 1)
    with subprocess.Popen([*ANNOTATOR, *arguments], stderr=subprocess.DEVNULL) as process:
        eventually(lambda: pids.exists() and pids.read_text())
        process.send_signal(stop)
    eventually(lambda: all(map(is_gone, pids.read_text().split())))
    mended.touch()
    model.requests.clear()
    found = report(arguments)
    assert (found["pairs"], found["left_out"]) == (3, [])
    assert "Do t0" not in json.dumps(model.requests)


def test_it_gives_up_early_if_the_model_never_answers_and_can_then_go_on(pilot, model):
    model.script = lambda _: 401
    assert "401" in annotator(*pilot([{}] * 40, "--jobs", 1), code=1).stderr
    assert len(model.requests) == 2 * 4 + 1
    model.script = three_calls
    assert report(pilot([{}] * 5))["pairs"] == 5


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.jsonl",
            '{"task_id": 7, "Big Number": [1.5], "x": null}',
            {"task_id": 7, "Big Number": [1.5], "x": None},
        ),
        (
            "a.csv",
            '\ufefftask_id;Big Number;x\r\n7;"a; b";\r\n```',
            {"task_id": "7", "Big Number": "a; b", "x": ""},
        ),
    ],
)
def test_a_row_reaches_the_agent_as_it_was_written(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert read_tasks(tmp_path / name, print) == {"7": expected}


def test_bad_input_is_refused_before_anything_runs(pilot, model, cli, study_path):
    twice = cli(*pilot([{"task_id": "a"}] * 2), code=1).err
    assert "nothing was run\n  line 2: the task 'a' is on line 1 too" in twice
    assert "no such program" in cli(*pilot([{}], agent=["no-such-agent"]), code=1).err
    assert "ModuleNotFoundError" in cli(*pilot([{}], "--critic", "absent:score"), code=1).err
    assert "from 0 to 1" in cli(*pilot([{}], "--threshold", "nan"), code=2).err
    assert (model.requests, study_path.exists()) == ([], False)


def test_a_later_pilot_replays_its_own_requests_though_it_shares_a_trace(db):
    first, second = Taped(0, "of one model", "", "a"), Taped(0, "of another", "", "b")
    for tape in ([first], [first], [second]):
        save_tape(db, "trace", tape, actor="ann")
    assert load_tape(db, "trace") == [first, second]


@pytest.mark.parametrize(("status", "pairs"), [(503, 1), (429, 1), (400, 2)])
def test_an_outage_that_the_agent_calls_a_failure_is_none(pilot, model, status, pairs):
    """A request that is refused for what it holds, such as its length, is the agent's own failure."""
    code = f"import runpy\ntry: runpy.run_path({AGENT[1]!r})\nexcept OSError: print('{{\"success\": false}}')"
    arguments = pilot([{}, {}], "--mechanism", "append", agent=[AGENT[0], "-c", code])
    model.script = lambda asked: (
        status if FEEDBACK in str(asked) and "Do t1" in str(asked) else three_calls(asked)
    )
    assert report(arguments)["pairs"] == pairs
    model.script = three_calls
    assert report(arguments)["recovered"] == 3 - pairs


def test_an_edited_critic_is_another_and_its_output_stays_out_of_the_report(pilot, tmp_path):
    (tmp_path / "mine.py").write_text("import os\ndef score(_):\n    return os.system('echo noise')\n")
    arguments = pilot([{}], "--critic", f"{tmp_path}/mine.py:score")
    assert report(arguments)["pilot"]["critic_errors"] == 0
    (tmp_path / "mine.py").write_text("def score(_):\n    return 1\n")
    assert "another --critic" in annotator(*arguments, code=1).stderr
