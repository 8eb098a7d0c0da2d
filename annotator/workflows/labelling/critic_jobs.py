"""What a worker does with a critic. The results are plain, so that taking them in imports no numpy."""

import pickle
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.store.database import Database
from annotator.store.reviews.reviews import kinds_under
from annotator.store.traces.traces import load_live_trace

if TYPE_CHECKING:
    from annotator.learning.critic import Critic


class PackedCritic(NamedTuple):
    """`traces` and `annotators` are what it learnt from. `content` only ever passes between our processes."""

    name: str
    beats_baseline: bool
    traces: frozenset[str]
    annotators: list[str]
    content: bytes


def _packed(critic: "Critic") -> PackedCritic:
    file, source = critic.file, critic.file.trained_on
    traces = frozenset(source.traces)
    return PackedCritic(critic.name, file.beats_baseline, traces, source.annotators, pickle.dumps(critic))


def load_packed(path: Path) -> PackedCritic:
    from annotator.learning.critic import Critic

    return _packed(Critic.load(path))


def learn(study: Path, scope: Scope) -> PackedCritic | int:
    """A critic of faulty steps, or else the least number of further traces that it needs."""
    from annotator.learning.examples import gather_examples
    from annotator.learning.training import FEWEST_TRACES, TooFewLabelsError, train

    with Database(study) as db:
        if not all(kinds_under(db, name) for name in scope.annotators):
            return FEWEST_TRACES
        examples = gather_examples(db, select_reviews(db, Purpose.CONSENSUS, scope), "step", hindsight=True)
    try:
        return _packed(train(examples).critic)
    except TooFewLabelsError as error:
        return error.traces


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def point(study: Path, content: bytes, trace: str) -> list[tuple[int, str | None, str]]:
    """The step, likely mode and reason of each pointer, best first."""
    critic: Critic = _unpacked(content)
    with Database(study) as db:
        whole = load_live_trace(db, trace)
    return [(each.step, each.mode, each.reason) for each in critic.pointers(whole)]
