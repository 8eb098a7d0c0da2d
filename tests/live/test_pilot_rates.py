"""`pilot` against the scripted model of examples/pilot, whose true rates are known."""

import os
import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from annotator.stats.paired_power import pairs_needed
from benchmarks.replay import tasks_for_power
from examples.pilot.model import Model, serving
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "pilot"
CELLS = {
    (False, False): "both_fail",
    (False, True): "recovered",
    (True, False): "disrupted",
    (True, True): "both_succeed",
}
AGENT = (sys.executable, "-S", EXAMPLE / "agent.py")
CRITIC = f"{EXAMPLE / 'critic.py'}:score"
#: No score is above 1.
NEVER = ("--critic", CRITIC, "--threshold", 1)
both_mechanisms = pytest.mark.parametrize("mechanism", ["rollback", "append"])


@pytest.fixture
def pilot(cli, tmp_path, monkeypatch):
    # Loading a critic adds its folder.
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(model, tasks, *options):
        path = tmp_path / "tasks.csv"
        path.write_text("\n".join((EXAMPLE / "tasks.csv").read_text().splitlines()[: tasks + 1]))
        with serving(model) as url:
            return cli("pilot", path, "--upstream", url, *options, "--json", "--", *AGENT).json

    return run


def logged_cells(model):
    """By each task's first and last invoice, as the model itself noted them."""
    invoices = {}
    for task, _, right in model.log:
        invoices.setdefault(task, []).append(right)
    counts = Counter((each[0], each[-1]) for each in invoices.values())
    return {name: counts[outcomes] for outcomes, name in CELLS.items()}


def cells(result):
    return {name: result[name] for name in CELLS.values()}


@both_mechanisms
def test_it_finds_the_known_rates(pilot, mechanism):
    model = Model(failure=0.5, recovery=0.8, disruption=0.2, seed=1)
    # One warning in every run, at its invoice, so the pilot's rates are the model's.
    result = pilot(model, 50, "--critic", "always", "--budget", 1, "--mechanism", mechanism)
    assert cells(result) == logged_cells(model)
    assert min(cells(result).values()) > 0
    for name, truth in {"failure": 0.5, "recovery": 0.8, "disruption": 0.2}.items():
        low, high = result[f"{name}_rate_interval"]
        assert low < truth < high < low + 0.4, name
    low, high = result["interval"]
    assert low < 0.5 * 0.8 - 0.5 * 0.2 < high
    assert result["verdict"] == "helps"
    assert result["pilot"]["fired_in"] == result["pilot"]["replay"]["held"] == 50


@both_mechanisms
def test_only_the_tasks_that_were_warned_flip(pilot, mechanism):
    model = Model(seed=1)
    result = pilot(model, 16, "--critic", CRITIC, "--mechanism", mechanism)
    warned = {task for task, was_warned, _ in model.log if was_warned}
    assert cells(result) == logged_cells(model)
    assert 0 < result["recovered"] + result["disrupted"] <= len(warned) == result["pilot"]["fired_in"] < 16


@both_mechanisms
def test_a_critic_that_never_fires_flips_nothing_and_costs_nothing(pilot, mechanism):
    model = Model(failure=0.5, seed=1)
    result = pilot(model, 12, *NEVER, "--mechanism", mechanism)
    assert (result["pairs"], result["recovered"], result["disrupted"]) == (12, 0, 0)
    assert 0 < result["both_fail"] < 12
    # The baseline's four calls a task, and no other.
    assert model.asked.total() == 4 * 12
    assert result["pilot"]["baseline"]["tokens"] > result["pilot"]["critic"]["tokens"] == 0
    assert result["pilot"]["replay"] == {"runs": 12, "held": 12, "calls": 48, "replayed_calls": 48}


@both_mechanisms
def test_independent_arms_flip_by_chance(pilot, mechanism):
    model = Model(failure=0.5, seed=1)
    result = pilot(model, 12, *NEVER, "--mechanism", mechanism, "--independent")
    assert cells(result) == logged_cells(model)
    assert result["recovered"] + result["disrupted"] > 0 == result["pilot"]["fired_in"]
    assert model.asked.total() == 2 * 4 * 12


def test_it_says_what_to_do_when_the_critic_never_fired(cli, tmp_path):
    (tasks := tmp_path / "tasks.csv").write_text("task_id,item,quantity,price,shipping\nA,mug,2,8,5")
    with serving(Model(seed=1)) as url:
        out = cli("pilot", tasks, "--upstream", url, "--critic", "always", "--min-step", 9, "--", *AGENT).out
    assert "Try a lower --min-step or --threshold" in " ".join(out.split())
    assert "--only" not in out


def test_it_says_that_the_model_is_not_running(cli):
    # Bound, so nothing else has the port, but not listening.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        said = cli(
            "pilot", EXAMPLE / "tasks.csv", "--upstream", url, "--critic", "always", "--", *AGENT, code=1
        )
    assert "cannot reach" in said.err


def test_without_a_seed_the_model_does_not_repeat_itself():
    messages = [{"role": "system", "content": ""}, {"role": "user", "content": "2 x mug"}]
    assert Model().reply(messages) != Model().reply(messages)
    assert Model(seed=1).reply(messages) == Model(seed=1).reply(messages)


def test_the_example_runs_as_its_page_shows(study_path):
    lines = re.search(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.DOTALL)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = "trap 'kill $!' EXIT\n" + lines.replace("8765", str(port))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", script], cwd=ROOT, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    readme = (ROOT / "README.md").read_text()
    assert lines in readme
    assert re.search(r"```text\n(Verdict.*?)```", readme, re.DOTALL)[1] in done.stdout
    # On one line, however long, so that it can be copied.
    assert f"annotator pairs pilot-baseline pilot-critic --only disrupted --db {study_path}\n" in done.stdout
    assert int(re.search(r"Disrupted +succeeds +fails +(\d+)", done.stdout)[1]) > 0


def test_the_benchmarks_resampled_power_agrees_with_the_exact_sum():
    assert tasks_for_power(-0.145, 0.45) == pytest.approx(pairs_needed(-0.145, 0.45), rel=0.1)
