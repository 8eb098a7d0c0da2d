"""Why a critic scores a step as it does, and what it relies on in general."""

from dataclasses import dataclass

import numpy as np

from annotator.learning.file import CriticFile
from annotator.learning.models import Scorer
from annotator.learning.signals import HINDSIGHT, SO_FAR, Row
from annotator.learning.table import Table
from annotator.stats.ratings import Flags, Floats

_PHRASES = SO_FAR | HINDSIGHT
_SIGNALS_SHOWN, _WORDS_SHOWN = 5, 8
#: Shorter or commoner words are mostly grammar, which tells a reader nothing. A rarity of 3 is 1 step in 7.
_SHORTEST_WORD, _LEAST_RARITY = 5, 3
#: These are the same throughout a run, so they never single a step out.
_OF_THE_RUN = ("steps",)
#: A reader sees where a step stands, so what it says is the better reason.
_OF_PLACE = frozenset(
    {"step", "actions", "turns", "agents", "place", "actions_left", "turns_left", "turn_share", "agent_next"}
    | {"after_agent", "after_itself", "after_person"}
)


@dataclass(frozen=True, slots=True)
class Reliance:
    """What raises a score. These are habits of the labelled data, which need not be causes."""

    signals: dict[str, float]
    """The forest's most important, each with its share of the decrease in impurity."""
    words: list[str]
    """The step's own words, agents and tools with the greatest weights."""


def _is_readable(word: str) -> bool:
    """An id or a number is no reason, and in some scripts a word is one character."""
    return not word.isascii() or (len(word) >= _SHORTEST_WORD and not any(map(str.isdigit, word)))


def _phrase(signal: str, *, high: bool) -> str:
    return _PHRASES[signal][not high]


def reliance_of(critic: CriticFile, shares: Floats, table: Table, faulty: Flags) -> Reliance:
    higher = table.signals[faulty].mean(axis=0) > table.signals[~faulty].mean(axis=0)
    signals = {
        _phrase(critic.signals[each], high=higher[each]): round(float(shares[each]), 3)
        for each in np.argsort(-shares, kind="stable")[:_SIGNALS_SHOWN]
        if shares[each] > 0
    }
    fields = critic.scorer.linear.fields
    weighed = [
        (-weight, word)
        for name in ("step", "who")
        for word, rarity, weight in zip(
            fields[name].words, fields[name].rarity, fields[name].weights[0], strict=True
        )
        if weight > 0 and rarity > 1 and _is_readable(word) and not word.startswith("kind ")
    ]
    return Reliance(signals, [word for _, word in sorted(weighed)[:_WORDS_SHOWN]])


def _telling_words(scorer: Scorer, words: list[str]) -> list[str]:
    rarity, weights = scorer.linear.fields["step"].of(words)
    best = np.argsort(-weights[:, 0], kind="stable")
    telling = (words[each] for each in best if weights[each, 0] > 0 and rarity[each] >= _LEAST_RARITY)
    return [word for word in telling if _is_readable(word)][:2]


def reason_for(critic: CriticFile, row: Row) -> str:
    """Two things that add most to a score, found by making each ordinary in turn."""
    scorer, count = critic.scorer, len(critic.signals)
    own_words, before, who = row.words
    table = Table.of([*[row] * count, row._replace(words=(frozenset(), before, who)), row])
    high = table.signals[-1] > scorer.linear.means
    table.signals[range(count), range(count)] = scorer.linear.means
    *without, score = scorer.scores(table).tolist()
    gains = {
        (name in _OF_PLACE, _phrase(name, high=high[each])): score - without[each]
        for each, name in enumerate(critic.signals)
        if name not in _OF_THE_RUN
    }
    if words := _telling_words(scorer, sorted(own_words)):
        gains[False, f"says {', '.join(map(repr, words))}"] = score - without[-1]
    ranked = [each for each in sorted(gains, key=gains.__getitem__, reverse=True) if gains[each] > 0]
    first = [each for each in ranked if not each[0]][:1]
    return "; ".join(phrase for _, phrase in list(dict.fromkeys(first + ranked))[:2]) or "no single cause"
