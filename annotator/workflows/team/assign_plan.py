"""Splitting traces among people. Pure, and the same everywhere, because all chance comes from hashes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, count, cycle, islice

from annotator.model.identity import stable_id

_GROUPS_TRIED = 200


def chance(seed: int, *about: str | int) -> int:
    return int(stable_id("assign", seed, *about), 16)


def _draw(strata: Mapping[str, str], size: int, seed: int, purpose: str) -> list[str]:
    """A systematic sample: each trace is equally likely, and each stratum gets its share to within one."""
    places = {stratum: chance(seed, purpose, "stratum", stratum) for stratum in set(strata.values())}
    line = sorted(strata, key=lambda trace: (places[strata[trace]], chance(seed, purpose, trace)))
    start = chance(seed, purpose) % max(len(line), 1)
    return [line[(start + number * len(line)) // size] for number in range(size)]


def _pairs(people: int) -> Iterator[tuple[int, ...]]:
    """Every pair once, in an order that keeps loads within one of each other wherever it is cut short."""
    hub = people - 1
    if people % 2 == 0:
        # The rounds of a round-robin tournament.
        for turn in range(hub):
            yield hub, turn
            yield from (((turn + gap) % hub, (turn - gap) % hub) for gap in range(1, people // 2))
        return
    # Walecki's Hamiltonian cycles, taking every other edge first.
    for turn in range(hub // 2):
        ring = [hub, *((turn + (at + 1) // 2 * (1 if at % 2 else -1)) % hub for at in range(hub))]
        edges = list(zip(ring, [*ring[1:], hub], strict=True))
        yield from edges[::2] + edges[1::2]


def _groups(people: int, size: int, seed: int) -> Iterator[tuple[int, ...]]:
    """Endless groups: the least loaded people, and among those the ones who have shared least."""
    loads = [0] * people
    met: Counter[tuple[int, int]] = Counter()
    for turn in count():
        order = sorted(range(people), key=lambda person: (loads[person], chance(seed, turn, person)))
        limit = loads[order[size - 1]]
        due = [person for person in order if loads[person] < limit]
        tied = [person for person in order if loads[person] == limit]
        choices = islice(combinations(tied, size - len(due)), _GROUPS_TRIED)
        group = min(
            (tuple(sorted((*due, *choice))) for choice in choices),
            key=lambda group: sum(met[pair] for pair in combinations(group, 2)),
        )
        met.update(combinations(group, 2))
        for person in group:
            loads[person] += 1
        yield group


def split(
    strata: Mapping[str, str], people: Sequence[str], *, size: int, shared: int, raters: int, seed: int
) -> dict[str, list[str]]:
    """Each person's queue. `strata` has each trace's stratum; `shared` of `size` traces go to `raters`."""
    seats = sorted(people, key=lambda name: chance(seed, "seat", name))
    chosen = _draw(strata, size, seed, "sample")
    overlap = _draw({trace: strata[trace] for trace in chosen}, shared, seed, "overlap")
    queues: list[list[str]] = [[] for _ in seats]
    groups = cycle(_pairs(len(seats))) if raters == 2 else _groups(len(seats), raters, seed)
    for trace, group in zip(overlap, groups, strict=False):
        for seat in group:
            queues[seat].append(trace)
    early = set(overlap)
    # Dealing in the order of strata gives everyone a like mix.
    for trace, queue in zip(
        (trace for trace in chosen if trace not in early), cycle(sorted(queues, key=len)), strict=False
    ):
        queue.append(trace)

    def place(trace: str) -> tuple[int, str]:
        # A shared trace falls among the first half of the others, at about the same point for each rater.
        return chance(seed, "queue", trace) // (2 if trace in early else 1), trace

    return {name: sorted(queues[seats.index(name)], key=place) for name in sorted(people)}
