"""How many tasks a pilot needs for 80% power, with replay and with `--independent`.

Both run for real against the scripted model of examples/pilot. Their tasks are then resampled through the
test that gives the verdict. Two pilots see different effects by chance, so both are weighted to the effect
that replay saw, and each keeps its own share of flips. That effect is rough, so the ratios are surer than
the counts.
"""

import json
import subprocess
import sys
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from annotator.stats.paired import Cells, mcnemar_p
from annotator.stats.paired_intervals import ALPHA
from annotator.stats.paired_power import POWER
from benchmarks.harness import ANNOTATOR, Bench, Result
from examples.pilot.model import Model, serving

EXAMPLE = Path(__file__).parent.parent / "examples" / "pilot"
#: Two plain runs then differ on 2 x 0.255 x 0.745 of tasks, or 19 in 50, as on tau-bench.
FAILURE = 0.255
#: A warned model is right 60% of the time, whatever it said: where the critic fires, replay has no edge.
RECOVERY, DISRUPTION = 0.6, 0.4
TASKS, RESAMPLES, MOST_TASKS = 150, 4_000, 20_000
CRITICS = {
    "seldom": ("--critic", f"{EXAMPLE / 'critic.py'}:score", "--threshold", "0.8"),
    "often": ("--critic", f"{EXAMPLE / 'critic.py'}:score", "--threshold", "0.5"),
    "always": ("--critic", "always", "--budget", "1"),
}


def write_tasks(path: Path, count: int) -> None:
    header, *rows = (EXAMPLE / "tasks.csv").read_text().splitlines()
    path.write_text("\n".join([header, *(f"{number}{rows[number % len(rows)]}" for number in range(count))]))


def pilot(tasks: Path, name: str, *options: str) -> dict:
    with serving(Model(FAILURE, RECOVERY, DISRUPTION, seed=1)) as url:
        own = ("--db", tasks.with_name(f"{name}.db"), "--upstream", url, "--json")
        command = (
            *ANNOTATOR,
            "pilot",
            tasks,
            *own,
            *options,
            "--",
            sys.executable,
            "-S",
            EXAMPLE / "agent.py",
        )
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def flip_rate(result: dict) -> float:
    return Cells(*(result[cell] for cell in Cells._fields)).flips / result["pairs"]


def power(tasks: int, effect: float, flips: float) -> float:
    """The share of resampled pilots whose verdict is the true one."""
    shares = [(flips + abs(effect)) / 2, max(flips - abs(effect), 0) / 2, 0]
    drawn = np.random.default_rng(0).multinomial(tasks, shares, RESAMPLES).tolist()
    return (
        sum(along > against and mcnemar_p(along, against) < ALPHA for along, against, _ in drawn) / RESAMPLES
    )


def tasks_for_power(effect: float, flips: float) -> int:
    return bisect_left(range(MOST_TASKS), POWER, lo=1, key=lambda tasks: power(tasks, effect, flips))


def measure(bench: Bench) -> Iterator[Result]:
    write_tasks(tasks := bench.folder / "tasks.csv", count := bench.size(TASKS))
    for name, options in CRITICS.items():
        replayed = pilot(tasks, name, *options)
        independent = pilot(tasks, f"{name}-independent", *options, "--independent")
        both, effect = (replayed, independent), replayed["net_effect"]
        yield Result(f"A critic that fires {name}: runs", 100 * replayed["pilot"]["fired_in"] / count, "%")
        yield Result("Its net effect", 100 * effect, "points")
        # Each row has replay as its measure, and `--independent` as its floor.
        rows = {
            ("Tasks that flip", "%"): [100 * flip_rate(each) for each in both],
            ("Tokens in the critic's arm", "a task"): [
                each["pilot"]["critic"]["tokens"] / count for each in both
            ],
        }
        if effect:
            rows["Tasks for 80% power", "tasks"] = [tasks_for_power(effect, flip_rate(each)) for each in both]
        for (row, unit), (value, floor) in rows.items():
            yield Result(f"{row}, with replay against `--independent`", value, unit, floor)
