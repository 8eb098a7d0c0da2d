"""What every job shares: the open file, who is acting, where warnings go, and arguments and results."""

import getpass
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from annotator.model.errors import UsageError, arg
from annotator.model.shape import json_of
from annotator.model.text import storable
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Scope
from annotator.reports.render.document import Document
from annotator.store.database import Database

USER_VARIABLE = "ANNOTATOR_USER"
AnyPath = str | os.PathLike[str]
#: One name, several, or none.
Names = Sequence[str] | str | None
#: A number, or what one would type: "0.2" or "20%".
Share = float | str
Json = dict[str, Any]
_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Receipt:
    """What was done, as values for JSON and as it is shown to people."""

    facts: Any
    shown: Sequence[str] | Document

    def as_json(self) -> Any:
        return json_of(self.facts)


def several(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def given(**options: Any) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def require_one_of(name: str, value: str | None, choices: Iterable[str]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{arg(name)} is one of {', '.join(choices)}, not {value!r}")


def require_range(name: str, value: int | None, least: int, most: int = sys.maxsize) -> None:
    if value is not None and not least <= value <= most:
        bound = f"least {least}" if value < least else f"most {most:,}"
        raise UsageError(f"{arg(name)} must be at {bound}")


def person(name: str | None) -> str:
    """A name as it is stored. None stands for whoever is logged in."""
    if name is None:
        with suppress(KeyError, OSError):
            name = os.environ.get(USER_VARIABLE) or getpass.getuser()
    if not name or not name.strip():
        raise UsageError(f"say who you are with {arg('actor')} or {USER_VARIABLE}")
    return storable(name.strip())


def _warn_caller(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("annotator."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


class StudyBase:
    def __init__(
        self,
        path: AnyPath,
        *,
        create: bool = False,
        lazy: bool = False,
        actor: str | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        """A `lazy` study is opened when first needed, and created only once there is something to store."""
        # An open study must stay the same file if the caller changes folder.
        self.path = Path(path) if lazy else Path(path).absolute()
        self._actor, self._warn = actor, warn or _warn_caller
        self._opened = Database(self.path, create=create) if create or not lazy else None
        self._closed = False

    @property
    def actor(self) -> str:
        """Whom history credits with a change."""
        return person(self._actor)

    def _open(self, *, create: bool = False) -> Database:
        if self._closed:
            raise UsageError(f"{self.path}: this study is closed; open it again")
        self._opened = self._opened or Database(self.path, create=create)
        return self._opened

    @property
    def _db(self) -> Database:
        return self._open()

    @property
    def _counted(self) -> Database:
        """The study, for whatever counts its traces."""
        from annotator.queries.versions import version_warnings

        for warning in version_warnings(self._db):
            self._warn(warning)
        return self._db

    def _chosen(self, collection: str | None, where: Names) -> TraceFilter:
        """The traces that `--collection` and `--where` mean."""
        wanted = TraceFilter(collection=collection)
        if not where:
            return wanted
        # The importers, which read a condition, are slow to load.
        from annotator.queries.where import narrowed

        return narrowed(self._db, wanted, several(where))

    def _scope(
        self,
        collection: str | None = None,
        where: Names = (),
        annotators: Names = (),
        round: str | None = None,
    ) -> Scope:
        return Scope(self._chosen(collection, where), several(annotators), round)

    def _checked(self, what: str, items: Iterable[_Item]) -> Iterator[_Item]:
        """Each item, and at their end a warning of any keys and addresses. They are meant to be passed on."""
        from annotator.model.sharing.check import Check

        check = Check()
        for item in items:
            check.see(item)
            yield item
        if found := check.result().found_in_words:
            self._warn(f"{what} seems to hold {found}; look before you share it")

    @property
    def _db_if_any(self) -> Database | None:
        return self._db if self._opened or self.path.exists() else None

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._opened:
            self._closed = True
            self._opened.__exit__(kind, error, traceback)
