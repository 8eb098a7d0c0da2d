"""Importing chat traces. It is a suite of its own, as it takes half a minute and the others far longer."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Result
from benchmarks.importing import as_chat, measure_traces


def measure(bench: Bench) -> Iterator[Result]:
    return measure_traces(bench, "chat", as_chat)
