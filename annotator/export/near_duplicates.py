"""Tasks that are nearly the same, and yet in different splits.

Two tasks are near duplicates if they differ only in their numbers, or if they share 60% of their pairs of
adjacent words, still do without the wording of templates, and the shorter has at most 25 pairs that the other
lacks. Short tasks in a template that few others use can be flagged wrongly, and a task that is reworded more
than 10 times is missed.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from annotator.model.text import counted, one_line
from annotator.model.traces.trace import Trace

#: Words, and single characters of the scripts that are written without spaces.
_WORD = r"[^\W\u2e80-\ud7ff]+|\w"
#: Of a long task, this many characters are compared at each end.
_END = 1_500
#: Wording that more tasks than this have is a template. Leaving it out also keeps the work linear.
_MOST_SHARERS = 10
_LEAST_OVERLAP = 0.6
#: A task with more pairs of words of its own than this is another task, however long the shared part.
_MOST_OWN = 25
_BATCH = 2_000


def _alike(texts: list[str]) -> Iterator[tuple[int, int]]:
    """The texts that share most of their pairs of words, both with templates and without."""
    # This takes a second to import, and an export with one split does without it.
    from sklearn.feature_extraction.text import HashingVectorizer

    hashed = HashingVectorizer(
        token_pattern=_WORD, ngram_range=(2, 2), n_features=2**30, binary=True, norm=None, dtype=np.float32
    ).transform(texts)
    _, columns, sharers = np.unique(hashed.indices, return_inverse=True, return_counts=True)
    whole = csr_array((hashed.data, columns, hashed.indptr), shape=(len(texts), len(sharers)))
    rare = whole[:, sharers <= min(_MOST_SHARERS, max(2, len(texts) // 2))]
    sizes, rare_sizes, by_wording = whole.sum(axis=1), rare.sum(axis=1), rare.T.tocsr()
    for start in range(0, len(texts), _BATCH):
        shared = (rare[start : start + _BATCH] @ by_wording).tocoo()
        one, other = shared.row + start, shared.col
        close = (one < other) & (2 * shared.data >= _LEAST_OVERLAP * (rare_sizes[one] + rare_sizes[other]))
        one, other = one[close], other[close]
        common = (whole[one] * whole[other]).sum(axis=1)
        close = 2 * common >= _LEAST_OVERLAP * (sizes[one] + sizes[other])
        close &= np.minimum(sizes[one], sizes[other]) - common <= _MOST_OWN
        yield from zip(one[close].tolist(), other[close].tolist(), strict=True)


class NearDuplicates:
    """It is given one trace of each task."""

    def __init__(self) -> None:
        self._texts: dict[bytes, str] = {}
        #: The split and name of the tasks that have one text, but for its numbers.
        self._tasks: dict[bytes, list[tuple[str, str]]] = defaultdict(list)

    def add(self, trace: Trace, split: str) -> None:
        text = trace.task or next((step.content for step in trace.steps if step.kind != "system"), "")
        if text := re.sub(r"\d+", "0", " ".join(text.casefold().split())):
            key = hashlib.sha256(text.encode()).digest()
            self._texts[key] = text if len(text) <= 2 * _END else f"{text[:_END]} {text[-_END:]}"
            self._tasks[key].append((split, one_line(trace.task_id or trace.name, 60)))

    def pairs(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Each held-out task that has a near duplicate in another split, with one of those."""
        groups = list(self._tasks.values())
        in_splits = [dict(reversed(group)) for group in groups]
        if len(set().union(*in_splits)) < 2:
            return {}
        near = [dict(each) for each in in_splits]
        for one, other in _alike(list(self._texts.values())):
            near[one], near[other] = in_splits[other] | near[one], in_splits[one] | near[other]
        return {
            task: max(others)
            for group, names in zip(groups, near, strict=True)
            for task in group
            if task[0] != "train" and (others := [each for each in names.items() if each[0] != task[0]])
        }

    def warnings(self) -> list[str]:
        pairs = sorted(self.pairs().items())
        examples = (" and ".join(f"{name} ({split})" for split, name in pair) for pair in pairs[:2])
        return [
            f"{counted(len(pairs), 'task')} in validation or test may have a near duplicate in another split,"
            f" which flatters scores. Compare {'; '.join(examples)}"
        ] * bool(pairs)
