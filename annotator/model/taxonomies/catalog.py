"""The taxonomies of one study, taken together. Old labels are read as current ones here and nowhere else."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import get_args

from annotator.model.grouping import grouped
from annotator.model.reviews.review import Label, Link, Review, Severity
from annotator.model.taxonomies.keys import FastKeys
from annotator.model.taxonomies.naming import mode_title
from annotator.model.taxonomies.taxonomy import Mode, Taxonomy
from annotator.model.taxonomies.versions import in_order, reading
from annotator.model.text import counted, first_few


class Catalog:
    """Every stored taxonomy, and the names of those in force for new reviews."""

    def __init__(
        self,
        stored: Iterable[Taxonomy],
        active_names: Iterable[str],
        held_keys: Mapping[str, str] | None = None,
    ) -> None:
        families = grouped((taxonomy.name, taxonomy) for taxonomy in stored)
        #: Each taxonomy's versions, oldest first.
        self.versions = {name: in_order(families[name]) for name in sorted(families)}
        self.by_key = {each.key: each for versions in self.versions.values() for each in versions}
        self.latest = {name: versions[-1] for name, versions in self.versions.items()}
        self.active = [self.latest[name] for name in active_names]
        ordered = self.active + [other for other in self.latest.values() if other not in self.active]
        #: The modes of each taxonomy's latest version, by code, those in force first.
        self.modes = {mode.code: mode for taxonomy in ordered for mode in taxonomy.modes}
        #: How each superseded version is read, by its key.
        self.readings = {
            old.key: reading(old, versions) for versions in self.versions.values() for old in versions[:-1]
        }
        self._held_keys = held_keys or {}
        self._judged: dict[tuple[tuple[str, ...], tuple[str, ...]], frozenset[str]] = {}

    @property
    def active_keys(self) -> tuple[str, ...]:
        return tuple(taxonomy.key for taxonomy in self.active)

    @property
    def active_modes(self) -> list[Mode]:
        return [mode for taxonomy in self.active for mode in taxonomy.modes]

    @cached_property
    def made_modes(self) -> list[Mode]:
        """Those in force that were made in the study."""
        return [mode for taxonomy in self.active if taxonomy.grown for mode in taxonomy.modes]

    @cached_property
    def fast_keys(self) -> FastKeys:
        return FastKeys(self.active, self._held_keys)

    @cached_property
    def names(self) -> dict[str, str]:
        return {code: mode.name for code, mode in self.modes.items()}

    def title(self, code: str) -> str:
        return mode_title(code, self.names)

    def is_fault(self, code: str) -> bool:
        return code not in self.modes or self.modes[code].fault

    def read_as(self, code: str, taxonomy: str) -> str | None:
        """The current code of a mode chosen under the version with this key. None if it is retired."""
        bare = code.partition("@")[0]
        return self.readings[taxonomy].codes.get(bare) if taxonomy in self.readings else bare

    def stored_as(self, code: str) -> set[tuple[str, str]]:
        """The (taxonomy, code) of the labels that are read as a current mode, or that carry an old code."""
        pairs = {(mode.taxonomy, mode.code) for each in self.by_key.values() for mode in each.modes}
        if code in self.modes:
            return {(taxonomy, old) for taxonomy, old in pairs if self.read_as(old, taxonomy) == code}
        return {(taxonomy, code) for taxonomy in self.by_key}

    def _newest(self, keys: Iterable[str]) -> list[Taxonomy]:
        wanted = set(keys)
        return list({each.name: each for key, each in self.by_key.items() if key in wanted}.values())

    def _bare_codes(self, review: Review, codes: Iterable[str]) -> set[str]:
        """Codes kept outside labels, as current ones. They are written in the review's newest versions."""
        keys = {mode.code: mode.taxonomy for each in self._newest(review.taxonomies) for mode in each.modes}
        return {now for code in codes if (now := self.read_as(code, keys.get(code, "")))}

    def added_since(self, keys: Iterable[str]) -> set[str]:
        """The current modes that someone working with these versions could not have looked for in full."""
        return {
            mode.code
            for key in keys
            if key in self.readings
            for mode in self.latest[self.by_key[key].name].modes
            if mode.code not in self.readings[key].covered
        }

    def _unsure(self, review: Review) -> set[str]:
        """The current modes on which it gives no verdict: it says so, or they have been added since."""
        added = self.added_since(each.key for each in self._newest(review.taxonomies))
        return added | self._bare_codes(review, review.unsure)

    def judged_modes(self, review: Review) -> frozenset[str]:
        """The current modes that a review looked for, so that not marking one means something."""
        key = (review.taxonomies, review.unsure)
        if key not in self._judged:
            used = self._newest(review.taxonomies)
            codes = {mode.code for each in used for mode in self.latest[each.name].modes}
            self._judged[key] = frozenset(codes - self._unsure(review))
        return self._judged[key]

    def _old_versions(self, review: Review) -> set[str]:
        return self.readings.keys() & {*review.taxonomies, *(label.taxonomy for label in review.labels)}

    def in_version_order(self, keys: Iterable[str]) -> tuple[str, ...]:
        """Keys without repeats, with the versions of each taxonomy together and oldest first."""
        wanted = list(keys)
        names = dict.fromkeys(self.by_key[key].name for key in wanted)
        return tuple(each.key for name in names for each in self.versions[name] if each.key in wanted)

    def current(self, review: Review, *, keep_retired: bool = False) -> Review:
        """A review in the terms of the latest versions: itself, or a translated copy that says the same.

        The copy lists the latest versions after the ones it was made under, and is unsure of new modes.
        """
        if not self.readings or not self._old_versions(review):
            return review
        used = self._newest(review.taxonomies)
        copy = replace(
            review,
            taxonomies=self.in_version_order([*review.taxonomies, *(self.latest[e.name].key for e in used)]),
            unsure=tuple(sorted(self._unsure(review))),
            marks={key: mark for key, mark in review.marks.items() if not isinstance(mark, Label | Link)},
        )
        for ruling in review.rulings:
            for now in self._bare_codes(review, [ruling.mode] if ruling.mode else []):
                if copy.marks.get(ruling.key) is ruling:
                    del copy.marks[ruling.key]
                copy.add(replace(ruling, mode=now))
        keys: dict[str, str] = {}
        for label in sorted(review.labels, key=lambda label: label.key):
            # Its old key may be another label's now.
            keys[label.key] = ""
            if code := self.read_as(label.mode, label.taxonomy):
                new = label
                if label.taxonomy in self.readings:
                    original = label.original or (None if code == label.mode else label.mode)
                    new = replace(label, mode=code, taxonomy=self.modes[code].taxonomy, original=original)
                twin = copy.marks.get(new.key)
                copy.add(_combined(twin, new) if isinstance(twin, Label) else new)
                keys[label.key] = new.key
            elif keep_retired:
                # A retired mode's code may now mean something else, and then it carries its version.
                suffix = f"@{self.by_key[label.taxonomy].version}" if label.mode in self.modes else ""
                copy.add(new := replace(label, mode=label.mode + suffix))
                keys[label.key] = new.key
        copy.follow(review.links, keys)
        return copy

    def for_editing(self, review: Review) -> Review:
        """As `current`, but untouched if modes have only been made since, as translating ends its undo."""
        copy = self.current(review, keep_retired=True)
        only_grew = all(self.by_key[key].grown for key in self._old_versions(review))
        return review if only_grew and copy.marks.keys() == review.marks.keys() else copy

    def unchecked(self, review: Review) -> list[Mode]:
        """The modes made in the study that a completed review has not looked for."""
        if not self.made_modes or (review.status, review.role) != ("complete", "annotation"):
            return []
        return [mode for mode in self.made_modes if mode.code not in self.judged_modes(review)]

    def mapping_notes(self, reviews: Iterable[Review]) -> list[str]:
        """Sentences that say how reviews made under older versions were read. None if there are none."""
        if not (self.readings or self.made_modes):
            return []
        reviews = list(reviews)
        used = [self._old_versions(review) for review in reviews]
        counts = {
            key: sum(key in keys for keys in used) for key in self.readings if not self.by_key[key].grown
        }
        notes = [
            f"{counted(count, 'review')} used {key}. {self.describe_reading(key)}"
            for key, count in counts.items()
            if count
        ]
        if earlier := [modes for modes in map(self.unchecked, reviews) if modes]:
            names = first_few(dict.fromkeys(mode.name for modes in earlier for mode in modes))
            notes.append(
                f"{counted(len(earlier), 'review')} never looked for {names}, so no mark there means unknown."
                " `annotator label --recheck` goes through your own."
            )
        return notes

    def describe_reading(self, key: str) -> str:
        """What becomes of a superseded version's labels, in a few sentences."""
        read, latest = self.readings[key], self.latest[self.by_key[key].name]
        names = self.by_key[key].names
        moved = [
            f"{old} as {new}" if old != new else f"{old} ({names[old]}) as {self.modes[new].name}"
            for old, new in read.codes.items()
            if new and (new != old or names[old] != self.modes[new].name)
        ]
        retired = [old for old, new in read.codes.items() if new is None]
        added = sorted(self.added_since([key]))
        sentences = [
            f"Its labels are read as {latest.key}" + (f": {', '.join(moved)}." if moved else "."),
            not read.declared
            and "No mapping links the two, so only modes with the same code and name count.",
            retired and f"Retired, and left out of the figures: {', '.join(retired)}.",
            added and f"New in whole or in part, and so never clean in its reviews: {', '.join(added)}.",
        ]
        return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _combined(first: Label, second: Label) -> Label:
    """One label for two that a merge of modes puts in the same place."""

    def both(one: str | None, other: str | None) -> str | None:
        return "; ".join(dict.fromkeys(filter(None, (one, other)))) or None

    return replace(
        first,
        severity=max(first.severity, second.severity, key=(None, *get_args(Severity)).index),
        agent=first.agent or second.agent,
        note=both(first.note, second.note),
        evidence=both(first.evidence, second.evidence),
        original=both(first.original, second.original),
    )
