"""Bringing traces and labels into a study."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from annotator.model.errors import UsageError, arg
from annotator.model.reviews.review import AnnotatorKind
from annotator.study.base import AnyPath, Json, Names, StudyBase, require_one_of, several

if TYPE_CHECKING:
    from annotator.importers.contract import Format
    from annotator.workflows.importing.entries import ImportSummary
    from annotator.workflows.importing.label_files import LabelImport


def _mapped(format: str | None, maps: list[str], where: list[str]) -> "Format":
    from annotator.importers.amended import amended_format, any_amended_format, gives_only_facts
    from annotator.importers.mapped.reading import mapped_format
    from annotator.importers.registry import find_format
    from annotator.importers.tables.mapping import parse_mapping

    mapping = parse_mapping(maps, where)
    if format is None and gives_only_facts(mapping):
        return any_amended_format(mapping)
    if format in (None, "mapped", "outcome-table"):
        return mapped_format(mapping)
    if gives_only_facts(mapping) and not (named := find_format(format or "")).is_table:
        return amended_format(mapping, named)
    raise UsageError(
        f"{arg('map')} describes the file itself; leave out {arg('format')},"
        " or map only task_id, repeat and success"
    )


class Importing(StudyBase):
    def import_paths(
        self,
        *paths: AnyPath,
        format: str | None = None,
        collection: str | None = None,
        map: Names = (),
        where: Names = (),
        attach: bool = False,
        conversations: bool = False,
        dry_run: bool = False,
        on_progress: "Callable[[ImportSummary], None] | None" = None,
    ) -> "ImportSummary":
        """`annotator import`. What cannot be read is listed under "failed", not raised."""
        from annotator.workflows.importing.ingest import import_paths
        from annotator.workflows.importing.preview import preview_paths

        files = [Path(path) for path in paths]
        if attach:
            from annotator.importers.tables.mapping import parse_mapping
            from annotator.workflows.importing.attach import attach_paths

            if format not in (None, "mapped", "outcome-table"):
                raise UsageError(f"{arg('attach')} reads a table of runs; leave out {arg('format')}")
            if conversations:
                raise UsageError(f"{arg('attach')} adds no traces; leave out {arg('conversations')}")
            mapping = parse_mapping(several(map), several(where))
            return attach_paths(
                self._db, files, mapping, collection=collection, dry_run=dry_run, actor=self.actor
            )
        chosen = _mapped(format, several(map), several(where)) if map or where else format
        options: Json = {
            "format": chosen,
            "collection": collection,
            "conversations": conversations,
            "where": several(where),
        }
        if dry_run:
            return preview_paths(self._db_if_any, files, **options)
        return import_paths(self._opened or self.path, files, progress=on_progress, **options)

    def add_trace(self, native: Json, *, collection: str = "main") -> str:
        """Store a trace in the native format, as importing it from a file would, and give its id."""
        from annotator.workflows.importing.memory import add_native

        return add_native(lambda: self._open(create=True), native, collection)

    def formats(self) -> list[Json]:
        """`annotator import --list-formats`."""
        from annotator.importers.registry import all_formats, plugins

        for fault in plugins().faults.values():
            self._warn(fault)
        return [{"name": name, "description": each.description} for name, each in all_formats().items()]

    def import_label_file(
        self,
        path: AnyPath,
        *,
        kind: AnnotatorKind = "human",
        listed_steps_only: bool = False,
        round: str | None = None,
        steps_from_1: bool = False,
    ) -> "LabelImport":
        """`annotator labels import`: the whole file or none of it."""
        from annotator.importers.labels.reading import needs_no_traces
        from annotator.workflows.importing.label_files import import_labels

        require_one_of("kind", kind, get_args(AnnotatorKind))
        file = path if isinstance(path, str) else Path(path)
        db = self._open(
            create=not self.path.exists() and Path(file).is_file() and needs_no_traces(Path(file))
        )
        return import_labels(
            db,
            file,
            kind=kind,
            listed_steps_only=listed_steps_only,
            round=round,
            steps_from_1=steps_from_1,
            warn=self._warn,
        )

    def demo(self) -> str:
        """Add the bundled synthetic study of `annotator demo`, and name the collection to label."""
        from annotator.workflows.importing.demo import COLLECTION, build_demo, holds_other_work

        if holds_other_work(self._open(create=True)):
            raise UsageError(
                f"{self.path} holds a study of your own; name another file for the demo with {arg('path')}"
            )
        build_demo(self._db)
        return COLLECTION
