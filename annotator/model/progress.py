"""How long work says how far it has got. Only the command line watches, so Python callers hear nothing."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from operator import length_hint
from typing import Protocol, TypeVar

_Item = TypeVar("_Item")


class Watcher(Protocol):
    doing: str

    def stop(self) -> None: ...


WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def tracked(items: Iterable[_Item], doing: str, total: int = 0) -> Iterator[_Item]:
    """The items, counted for whoever watches. Of loops within loops, the outermost is the one shown."""
    if (watcher := WATCHER.get()) is None or watcher.doing:
        yield from items
        return
    out_of = f" of {total:,}" if (total := total or length_hint(items)) else ""
    try:
        watcher.doing = doing
        for done, item in enumerate(items):
            watcher.doing = f"{doing}: {done:,}{out_of}"
            yield item
    finally:
        watcher.doing = ""


def leave_terminal() -> None:
    """Show no more progress, as the interface or another program is about to write there."""
    if watcher := WATCHER.get():
        watcher.stop()
