"""A critic's file: JSON with a checksum. Reading one runs nothing in it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from annotator.learning.models import Forest, Linear, ModeGuesser, Scorer
from annotator.learning.signals import FIELDS, signal_names
from annotator.model.critics.targets import Target
from annotator.model.errors import DataError
from annotator.model.text import one_line
from annotator.store.writing import write_whole

_FORMAT, _VERSION = "annotator-critic", 1
_LARGEST = 200_000_000
_LARGEST_NUMBER = 1e6


@dataclass(frozen=True)
class TrainedOn:
    """`traces` are ids, and `tasks` are hashes of their tasks' text."""

    steps: int
    positive_steps: int
    annotators: list[str]
    where: list[str]
    traces: list[str]
    tasks: list[str]


@with_config(ConfigDict(allow_inf_nan=False, extra="forbid"))
@dataclass(frozen=True)
class CriticFile:
    """`figures` are the cross-validated ones that `train` printed."""

    target: Target
    hindsight: bool
    beats_baseline: bool
    figures: dict[str, float | None]
    trained_on: TrainedOn
    signals: list[str]
    scorer: Scorer
    mode_guesser: ModeGuesser | None


_ADAPTER = TypeAdapter(CriticFile)


def _compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), sort_keys=True).encode()


def _body(critic: CriticFile) -> bytes:
    return _compact(_ADAPTER.dump_python(critic))


def checksum(critic: CriticFile) -> str:
    """Of the values, so that a file which was indented or re-encoded is the same critic."""
    return hashlib.sha256(_body(critic)).hexdigest()


def _is_critic(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{_FORMAT}"'.encode() in file.read(200)


def write_critic(critic: CriticFile, path: Path) -> None:
    body = _body(critic)
    opening = _compact({"format": _FORMAT, "sha256": hashlib.sha256(body).hexdigest(), "version": _VERSION})
    content = b'%s,"critic":%s}\n' % (opening[:-1], body)
    write_whole(path, content, "out", "critic.json", "a critic", _is_critic)


def _linear_fits(linear: Linear, signals: int, outputs: int) -> bool:
    if linear.fields.keys() != FIELDS.keys():
        return False
    lists = [(signals, [linear.means, linear.spreads, *linear.weights]), (outputs, [linear.intercepts])]
    lists += [(len(each.words), [each.rarity, *each.weights]) for each in linear.fields.values()]
    return (
        all(
            len(each) == size and max(map(abs, each), default=0) < _LARGEST_NUMBER
            for size, own in lists
            for each in own
        )
        and all(
            len(each) == outputs
            for each in (linear.weights, *(own.weights for own in linear.fields.values()))
        )
        and outputs > 0
        and min(linear.spreads) > 1 / _LARGEST_NUMBER
    )


def _forest_fits(forest: Forest, signals: int) -> bool:
    """Above all, that every walk ends at a leaf."""
    size = len(forest.value)
    bounded = (forest.roots, size), (forest.low, size), (forest.high, size), (forest.signal, signals)
    if {len(forest.signal), len(forest.low), len(forest.high)} != {size}:
        return False
    if not all(each and min(each) >= 0 and max(each) < bound for each, bound in bounded):
        return False
    low, high, value = np.array(forest.low), np.array(forest.high), np.array(forest.value)
    leaves = (low == 0) & (high == 0) & (value >= 0) & (value <= 1)
    return bool((leaves | (np.minimum(low, high) > np.arange(size))).all())


def _fits(critic: CriticFile) -> bool:
    signals, guesser = len(critic.signals), critic.mode_guesser
    return (
        critic.trained_on.steps > 0
        and critic.signals == signal_names(hindsight=critic.hindsight)
        and _linear_fits(critic.scorer.linear, signals, 1)
        and _forest_fits(critic.scorer.forest, signals)
        and (guesser is None or _linear_fits(guesser.linear, signals, len(guesser.modes)))
    )


def read_critic(path: Path) -> CriticFile:
    foreign = DataError(f"{path}: this is not a critic; `annotator train --out FILE` makes one")

    def damaged(cause: str) -> DataError:
        return DataError(f"{path}: this critic is damaged ({cause}); copy it or train it again")

    try:
        if path.stat().st_size > _LARGEST:
            raise DataError(f"{path}: a critic's file is at most {_LARGEST // 10**6} MB, so this is not one")
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise DataError(f"{path}: cannot read the critic: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise (damaged(one_line(str(error))) if _is_critic(path) else foreign) from error
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
        raise foreign
    if (version := stored.get("version")) != _VERSION:
        raise DataError(
            f"{path}: this critic has version {one_line(repr(version), 20)}, and this release reads version"
            f" {_VERSION}; upgrade annotator, or train it again"
        )
    try:
        critic = _ADAPTER.validate_python(stored.get("critic"))
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(one_line(f"{'.'.join(map(str, ('critic', *first['loc'])))}: {first['msg']}")) from error
    if stored.get("sha256") != checksum(critic):
        raise damaged("its checksum does not match")
    if not _fits(critic):
        raise damaged("its parts do not fit together")
    return critic
