"""The study's own modes, and the guide to all of them."""

from annotator.model.errors import arg
from annotator.model.taxonomies.taxonomy import Mode
from annotator.reports.registry import Measured, report
from annotator.store.taxonomies import load_catalog
from annotator.study.base import Names, Receipt, StudyBase, require_range, several
from annotator.workflows.codebook import modes as made


class Codebook(StudyBase):
    def codebook(
        self, name: str | None = None, *, examples: int = 2, include_models: bool = False
    ) -> Measured:
        """`annotator taxonomy guide`."""
        require_range("examples", examples, 0)
        guide = report("guide", self._db, self.actor, name, examples, include_models=include_models)
        list(self._checked("the guide", (each for mode in guide.result.modes for each in mode.examples)))
        return guide

    def new_mode(self, name: str, *, definition: str = "") -> Receipt:
        """`annotator taxonomy new`."""
        mode = made.make_mode(self._db, name, definition, actor=self.actor)
        advice = "It is unknown in earlier reviews; `annotator label --recheck` goes through your own."
        return self._receipt(mode, f"Made {mode.code} ({mode.name}).", advice)

    def rename_mode(self, mode: str, name: str | None = None, *, definition: str | None = None) -> Receipt:
        """`annotator taxonomy rename`."""
        new = made.rename_mode(self._db, mode, name, definition, actor=self.actor)
        return self._receipt(new, f"{new.code} is {new.name}: {new.definition}")

    def merge_modes(self, modes: Names, *, into: str, same: bool = False) -> Receipt:
        """`annotator taxonomy merge`."""
        heir = made.merge_modes(self._db, several(modes), into, actor=self.actor, same=same)
        doubt = (
            "It is unknown in a review that did not look for them all, until `annotator label --recheck`."
            f" If they are only names for one thing, run this again with {arg('same')}."
        )
        return self._receipt(heir, f"Their labels count as {heir.code} ({heir.name}).", *[doubt] * (not same))

    def retire_mode(self, mode: str) -> Receipt:
        """`annotator taxonomy retire`."""
        old = made.retire_mode(self._db, mode, actor=self.actor)
        return self._receipt(
            old, f"Retired {old.code}. Making {old.name!r} again brings it back, with its labels."
        )

    def _receipt(self, mode: Mode, *lines: str) -> Receipt:
        from annotator.reports.listings.taxonomies import mode_json

        return Receipt(mode_json(mode, load_catalog(self._db)), lines)
