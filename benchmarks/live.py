"""The delay that `record` adds to a model's call, against a bare pass-through on the same libraries."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from annotator import Study
from benchmarks.critic import build_study
from benchmarks.harness import ANNOTATOR, Bench, Result, run

ROUNDS, MESSAGES = 9, 100
BARE = (sys.executable, str(Path(__file__).with_name("bare_servers.py")))
#: It hands its address over, so that one client calls every server in turns.
AGENT = ("sh", "-c", "echo $OPENAI_BASE_URL; cat")
HEADERS = {"Content-Type": "application/json", "Authorization": "Bearer sk-0123456789abcdef0123456789abcdef"}
#: Characters in a streamed piece: a few tokens.
PIECE = 12


def text(rng: random.Random, size: int) -> str:
    return " ".join(f"w{int(5_000 ** rng.random())}" for _ in range(size // 3))[:size]


def conversation(seed: int) -> list[dict[str, Any]]:
    """Synthetic, with about tau-bench's sizes. Two actions in three are tool calls."""
    rng = random.Random(seed)
    messages = [{"role": "system", "content": text(rng, 6_000)}, {"role": "user", "content": text(rng, 150)}]
    for number in range(MESSAGES // 2):
        if number % 3 == 2:
            messages.append({"role": "assistant", "content": text(rng, 300)})
            messages.append({"role": "user", "content": text(rng, 150)})
            continue
        function = {"name": f"tool_{rng.randrange(8)}", "arguments": json.dumps({"query": text(rng, 200)})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": text(rng, 600)})
    return messages


def answer(message: dict[str, Any], *, streamed: bool) -> list[str]:
    def said(ending: str | None = None, **choice: object) -> str:
        head = {"id": "chatcmpl-0123456789", "created": 1_700_000_000, "model": "synthetic"}
        return json.dumps(head | {"choices": [{"index": 0, **choice, "finish_reason": ending}]})

    def pieces(whole: str) -> list[str]:
        return [whole[at : at + PIECE] for at in range(0, len(whole), PIECE)]

    if not streamed:
        return [said("stop", message=message)]
    deltas = [{"role": "assistant"}, *({"content": each} for each in pieces(message["content"] or ""))]
    for call in message.get("tool_calls", ()):
        parts = [call | {"function": call["function"] | {"arguments": ""}}]
        parts += [{"function": {"arguments": each}} for each in pieces(call["function"]["arguments"])]
        deltas += [{"tool_calls": [{"index": 0, **each}]} for each in parts]
    events = [*(said(delta=each) for each in deltas), said("stop", delta={}), "[DONE]"]
    return [f"data: {each}\n\n" for each in events]


@contextmanager
def served(*command: object) -> Iterator[str]:
    """The URL of a server that stops when its input closes."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        yield process.stdout.readline().strip()
        errors = process.communicate()[1]
    assert process.returncode == 0, errors


def timed(urls: list[str], messages: list[dict[str, Any]], *, streamed: bool) -> np.ndarray:
    """Milliseconds for each call and server. The first server is the model itself."""
    places, times = list(map(urlsplit, urls)), np.zeros((MESSAGES // 2, len(urls)))
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(HTTPConnection(each.netloc))) for each in places]
        for call in range(len(times)):
            pieces = answer(messages[2 * call + 2], streamed=streamed)
            connections[0].request("PUT", "/", json.dumps(pieces).encode())
            connections[0].getresponse().read()
            body = json.dumps(
                {"model": "m", "messages": messages[: 2 * call + 2], "stream": streamed}
            ).encode()
            for at in random.sample(range(len(urls)), len(urls)):
                started = time.perf_counter()
                connections[at].request("POST", f"{places[at].path}/chat/completions", body, HEADERS)
                given = connections[at].getresponse().read()
                times[call, at] = 1_000 * (time.perf_counter() - started)
                assert given.decode() == "".join(pieces)
    return times


def check_stored(path: Path, *, scores: int) -> None:
    with Study(path) as study:
        [trace] = study.traces()
        steps = study.trace(trace["id"])["steps"]
    assert len(steps) == MESSAGES + 1
    assert sum("critic_score" in step.get("metadata", {}) for step in steps) == scores


def one_round(folder: Path, critic: Path, seed: int, *, streamed: bool) -> np.ndarray:
    plain, scored = (folder / f"{name}-{seed}-{streamed}.db" for name in ("plain", "scored"))
    with ExitStack() as stack:
        model = stack.enter_context(served(*BARE))
        record = (*ANNOTATOR, "record", "--upstream", model, "--db")
        commands = [
            (*BARE, model),
            (*record, plain, "--", *AGENT),
            (*record, scored, "--critic", critic, "--min-step", 0, "--threshold", 1, "--", *AGENT),
        ]
        urls = [model, *(stack.enter_context(served(*each)) for each in commands)]
        times = timed(urls, conversation(seed), streamed=streamed)
    check_stored(plain, scores=0)
    check_stored(scored, scores=MESSAGES // 2)
    return times


def measure(bench: Bench) -> Iterator[Result]:
    """Each call's median over the rounds, less that of calling the model directly; then the run's mean."""
    labelled, critic = bench.folder / "labelled.db", bench.folder / "critic.json"
    build_study(labelled, 100, 60)
    run(*ANNOTATOR, "train", "--out", critic, "--db", labelled)
    for streamed, kind in ((False, "a call"), (True, "a streamed call")):
        rounds = [
            one_round(bench.folder, critic, seed, streamed=streamed) for seed in range(bench.size(ROUNDS))
        ]
        direct, *others = np.median(rounds, axis=0).mean(axis=0).tolist()
        bare, plain, scored = (each - direct for each in others)
        yield Result(f"`record`, added to {kind} in a run of {MESSAGES} messages", plain, "ms", bare, 2)
        yield Result("The same, with the built-in critic", scored, "ms", bare, 5)
