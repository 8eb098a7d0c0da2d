"""Taxonomies. Where there is no study yet, they are those that it would start with."""

import os

from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import parse_taxonomy
from annotator.study.base import AnyPath, Receipt, StudyBase


class Taxonomies(StudyBase):
    def catalog(self) -> Catalog:
        from annotator.workflows.taxonomies import catalog_of

        return catalog_of(self._db_if_any)

    def taxonomies(self) -> Receipt:
        """`annotator taxonomy list`."""
        from annotator.reports.listings.taxonomies import listing

        return Receipt(*listing(self.catalog()))

    def taxonomy(self, name: str) -> Receipt:
        """`annotator taxonomy show`, for NAME, NAME@VERSION or a mode."""
        from annotator.reports.listings.taxonomies import described

        return Receipt(*described(self.catalog(), name))

    def taxonomy_file(self, name: str) -> str:
        """`annotator taxonomy show --toml`."""
        from annotator.reports.listings.taxonomies import text_of

        return text_of(self.catalog(), name)

    def check_taxonomy(self, file: AnyPath) -> Receipt:
        """`annotator taxonomy check`. Faults are listed, not raised."""
        from annotator.workflows.taxonomies import check_text, read_text

        faults = check_text(read_text(os.fspath(file), self._warn), self.catalog())
        return Receipt({"ok": not faults, "faults": faults}, [] if faults else [f"{file} has no faults."])

    def add_taxonomy(self, file: AnyPath, *, enable: bool = True) -> Receipt:
        """`annotator taxonomy add`."""
        from annotator.workflows.taxonomies import add, check_text, read_text, refuse_faults

        actor, source = self.actor, os.fspath(file)
        text = read_text(source, self._warn)
        if not self.path.exists():
            # A file that is refused must not leave an empty study behind.
            refuse_faults(source, check_text(text, self.catalog(), in_force=enable))
        added = add(self._open(create=True), source, text, actor=actor, warn=self._warn, in_force=enable)
        return self._standing(parse_taxonomy(text).name, added=added)

    def enable_taxonomy(self, name: str) -> Receipt:
        """`annotator taxonomy enable`."""
        return self._switch(name, True)

    def disable_taxonomy(self, name: str) -> Receipt:
        """`annotator taxonomy disable`."""
        return self._switch(name, False)

    def _switch(self, name: str, in_force: bool) -> Receipt:
        from annotator.workflows.taxonomies import set_in_force

        set_in_force(self._db, name, in_force, actor=self.actor, warn=self._warn)
        return self._standing(name)

    def _standing(self, name: str, **more: bool) -> Receipt:
        from annotator.reports.listings.taxonomies import summary

        catalog = self.catalog()
        latest = catalog.latest[name]
        facts = summary(latest, catalog)
        lines = [f"{latest.key} is {facts['status']}. `annotator taxonomy show {name}` lists its modes."]
        for old in catalog.versions[name][-2:-1] if more.get("added") and not latest.grown else ():
            lines.append(f"{old.key} is superseded. {catalog.describe_reading(old.key)}")
        return Receipt(facts | more, lines)
