"""`train` against one plain fit and, with ANNOTATOR_CORPUS set, its critics on public labels."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from annotator import Critic, Study
from annotator.learning.examples import Examples, gather_examples
from annotator.learning.fitting import fit_scorer
from annotator.learning.folds import deal_folds, held_out
from annotator.learning.training import cross_validate
from annotator.model.identity import stable_id, trace_id
from annotator.model.reviews.review import Label, Review
from annotator.model.traces.step_ranges import all_steps
from annotator.model.traces.trace import Part, Run, Step, Trace
from annotator.queries.reviews import Purpose, select_reviews
from annotator.stats.ranking import ranking
from annotator.store.database import Database
from annotator.store.reviews.reviews import save_review
from annotator.store.traces.runs import add_run
from annotator.store.traces.traces import add_trace
from benchmarks.harness import ANNOTATOR, Bench, Result, run

SEEDS, SHUFFLES = range(5), range(20)
STEPS = 20
TELLS = {"1.3": "again", "2.6": "although", "3.2": "unchecked"}
#: Each has its path in the corpus, its target, and the least that its figures may be.
DATA = {
    "AgentProcessBench": ("openai_chat/agentprocessbench_hotpotqa.jsonl", "step", {"auroc": 0.82}),
    "Who&When": ("who_and_when", "root-cause", {"top1": 0.32, "top3": 0.65}),
    "tau-bench": ("tau_bench/gpt-4o-airline.json", "outcome", {"auroc": None}),
}
FIGURES = {"auroc": "AUROC", "top1": "first guess", "top3": "first three"}


def build_study(path: Path, traces: int, words: int) -> tuple[list[str], list[bool]]:
    """Words follow Zipf's law. One step in ten is faulty, and most of those have a word that tells."""
    rng, texts, faulty = np.random.RandomState(7), [], []
    with Database(path, create=True) as db, db.write() as connection:
        for number in range(traces):
            modes = [rng.choice(list(TELLS)) if rng.rand() < 0.1 else None for _ in range(STEPS)]
            said = [" ".join(f"w{rank % 50_000}" for rank in rng.zipf(1.2, words)) for _ in modes]
            said = [
                f"{t} {TELLS[m]}" if m and rng.rand() < 0.8 else t for t, m in zip(said, modes, strict=True)
            ]
            steps = [Step(("planner", "coder")[at % 2], [Part("text", text)]) for at, text in enumerate(said)]
            trace = Trace(steps, f"run-{number}", task=f"Task {number}", task_id=f"task-{number}")
            trace.id = trace_id(trace)
            add_trace(db, trace)
            add_run(db, Run("main", trace.task_id, trace=trace.id, id=stable_id("run", trace.id)))
            review = Review(
                trace.id, "ann", status="complete", taxonomies=("mast@3",), covered=all_steps(STEPS)
            )
            for step in np.flatnonzero(modes).tolist():
                review.add(Label(str(modes[step]), "mast@3", step))
            save_review(connection, review)
            texts += said
            faulty += map(bool, modes)
    return texts, faulty


def speed(bench: Bench, words: int) -> Iterator[Result]:
    """The floor has its texts in memory and its libraries loaded. `train` is a whole process."""
    study, out = bench.folder / f"synthetic-{words}.db", bench.folder / "critic.json"
    texts, faulty = build_study(study, bench.size(100_000) // STEPS, words)
    started = time.perf_counter()
    LogisticRegression().fit(TfidfVectorizer().fit_transform(texts), faulty)
    floor = time.perf_counter() - started
    usage = run(*ANNOTATOR, "train", "--out", out, "--db", study)
    file = Critic.load(out).file
    assert (file.trained_on.steps, file.beats_baseline) == (len(texts), True)
    yield Result(f"`train` on {len(texts):,} steps of {words} words", usage.seconds, "s", floor, 10)
    yield Result("Peak memory of that", usage.megabytes, "MB")
    yield Result("`score` on the same", run(*ANNOTATOR, "score", out, "--db", study).seconds, "s", floor)


def with_few_traces(examples: Examples, traces: int, seed: int) -> np.ndarray:
    """The same folds, but each model learns from only so many traces, drawn at random."""
    known, table, rng = examples.known(), examples.table, np.random.RandomState(seed)

    def predict(seen: np.ndarray, scored: np.ndarray) -> np.ndarray:
        drawn = np.isin(known.runs, rng.permutation(np.unique(known.runs[seen]))[:traces])
        if len(set(known.faulty[drawn])) < 2:
            return np.full(scored.sum(), 0.5)
        scorer, _ = fit_scorer(table.only(drawn), known.faulty[drawn], known.tasks[drawn])
        return scorer.scores(table.only(scored))

    return held_out(predict, known, deal_folds(known, seed))


def shuffled(examples: Examples, seed: int) -> Examples:
    """Root causes move within their run, outcomes between runs, and step labels anywhere."""
    rng, runs = np.random.RandomState(seed), examples.runs
    own = [list(each.labels.values()) for each in runs]
    if examples.target == "root-cause":
        labels = [rng.permutation(each) for each in own]
    elif examples.target == "outcome":
        labels = [
            [own[other][0]] * len(each) for each, other in zip(own, rng.permutation(len(own)), strict=True)
        ]
    else:
        labels = np.split(rng.permutation(np.concatenate(own)), np.cumsum([len(each) for each in own])[:-1])
    moved = [
        replace(run, labels=dict(zip(run.labels, new, strict=True)))
        for run, new in zip(runs, labels, strict=True)
    ]
    return replace(examples, runs=moved)


def accuracy(name: str, examples: Examples, wanted: dict[str, float | None]) -> Iterator[Result]:
    standings = [cross_validate(examples, seed)[0] for seed in SEEDS]
    curve = {
        size: [ranking(with_few_traces(examples, size, seed), examples.known()) for seed in SEEDS]
        for size in (10, 30, 100)
    }
    for figure, least in wanted.items():
        rows = {"": [each.ranking for each in standings]}
        rows |= {f", {size} traces": rankings for size, rankings in curve.items()}
        for baseline in standings[0].baselines:
            rows[f", baseline {baseline}"] = [each.baselines[baseline].ranking for each in standings]
        for row, rankings in rows.items():
            mean = float(np.mean([getattr(each, figure) for each in rankings]))
            yield Result(f"{name}, {FIGURES[figure]}{row}", mean, "", least=None if row else least)
    yield Result(
        f"{name}, said to beat the baselines", sum(each.beats_baseline for each in standings), "of 5"
    )
    fooled = sum(cross_validate(shuffled(examples, seed), seed)[0].beats_baseline for seed in SHUFFLES)
    yield Result(f"{name}, said to with shuffled labels", fooled, f"of {len(SHUFFLES)}", limit=1)


def measure(bench: Bench) -> Iterator[Result]:
    yield from speed(bench, 100)
    yield from speed(bench, 15)
    if not (corpus := os.environ.get("ANNOTATOR_CORPUS")):
        print("Set ANNOTATOR_CORPUS to measure critics on public labels.", file=sys.stderr)
        return
    for name, (source, target, wanted) in DATA.items():
        with Study(bench.folder / f"{target}.db", create=True) as study:
            study.import_traces(Path(corpus, source))
        with Database(study.path) as db:
            selection = select_reviews(db, Purpose.CONSENSUS)
            examples = gather_examples(db, selection, target, hindsight=target == "root-cause")
        yield from accuracy(name, examples, wanted)
