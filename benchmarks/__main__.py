"""Runs the benchmarks and prints a Markdown table: python -m benchmarks [NAME...] [--scale 0.1]"""

import argparse
import compileall
import importlib
import sys
import tempfile
from pathlib import Path

import annotator
from benchmarks.harness import Bench, Result

SUITES = (
    "interface",
    "interface_growth",
    "importing",
    "import_chats",
    "reports",
    "finding",
    "writers",
    "critic",
    "live",
    "replay",
    "coverage",
)


def amount(value: float, unit: str) -> str:
    return f"{value:,.3g} {unit}" if value < 100 else f"{value:,.0f} {unit}"


def row(result: Result) -> str:
    measured = amount(result.value, result.unit)
    floor = ratio = target = ""
    if result.floor:
        floor, ratio = amount(result.floor, result.unit), f"{result.figure:.2f}x"
    if result.limit is not None:
        target = f"{result.limit:g}{'x' if result.floor else ' ' + result.unit}"
    if result.least is not None:
        target = f"at least {result.least:g} {result.unit}".strip()
    target += "" if result.holds else " **missed**"
    return f"| {result.name} | {measured} | {floor} | {ratio} | {target} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="NAME", help=f"any of {', '.join(SUITES)}; default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the sizes, for a quick look")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    # As after an install; an editable one may have no bytecode yet.
    compileall.compile_dir(Path(annotator.__file__).parent, quiet=1)
    print("| Work | Measured | Floor | Ratio | At most |\n| --- | --- | --- | --- | --- |")
    missed = False
    for name in options.suites or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            for result in importlib.import_module(f"benchmarks.{name}").measure(
                Bench(Path(folder), options.scale)
            ):
                print(row(result), flush=True)
                missed |= not result.holds
    return missed


if __name__ == "__main__":
    sys.exit(main())
