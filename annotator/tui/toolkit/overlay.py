"""The box that shows a dialog. It is drawn over the rows beneath, as a new layout would slow the key."""

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip

from annotator.tui.toolkit.canvas import Canvas
from annotator.tui.toolkit.lines import Lines


class Overlay(Lines):
    """A widget only for its styles: it is never laid out, and each canvas paints its own share of it."""

    DEFAULT_CSS = """
    Overlay {
        display: none; padding: 0 1; background: $surface; border: round $primary;
        border-title-style: bold; border-subtitle-color: $text-muted;
    }
    """

    def __init__(self) -> None:
        super().__init__(lambda width, height: self._shown)
        #: What it covers of the screen.
        self.area = Region()
        self._shown: list[Text] = []

    @property
    def outer_size(self) -> Size:
        return self.area.size

    def show(self, lines: list[Text], title: str, hint: str) -> None:
        """Cover the rows just above the footer."""
        before = self.area, self._titles, self._keys
        (width, bottom), height = self.app.size, len(lines) + 2
        self.area = Region(0, bottom - 1 - height, width, height)
        self._shown, self._titles = lines, (title, hint)
        self._ask(self.size)
        if (self.area, self._titles, self._keys) != before:
            self._repaint(before[0].union(self.area) if before[0] else self.area)

    def hide(self) -> None:
        if self.area:
            self._repaint(self.area)
            self.area = Region()

    def _repaint(self, area: Region) -> None:
        for canvas in self.screen.walk_children(Canvas):
            if canvas is not self and (share := (region := canvas.region).intersection(area)):
                canvas.refresh(share.translate(-region.offset - canvas.content_offset))

    def over(self, strips: list[Strip], place: Region) -> list[Strip]:
        """The rows at this place on the screen, with those that are covered replaced."""
        if share := place.intersection(self.area):
            top = share.y - place.y
            strips[top : top + share.height] = self.own_lines(share.translate(-self.area.offset))
        return strips

    def takes(self, event: events.MouseEvent) -> bool:
        """Act on the mouse if it is here. A drag that began elsewhere is left to go on."""
        if isinstance(event, events.MouseMove | events.MouseUp) or not self.area.contains_point(
            event.screen_offset
        ):
            return False
        inside = self.area.shrink(self.styles.gutter)
        if isinstance(event, events.Click) and inside.contains_point(event.screen_offset):
            self.clicked(*(event.screen_offset - inside.offset))
        elif isinstance(event, events.MouseScrollDown | events.MouseScrollUp):
            self.scrolled(1 if isinstance(event, events.MouseScrollDown) else -1)
        return True


class Backdrop(Screen[None]):
    """The screen under the canvases, which gives the overlay the first look at the mouse."""

    # It is covered, so its rows need no styling at each paint.
    BLANK = True

    def __init__(self, overlay: Overlay) -> None:
        super().__init__(id="_default")
        self.overlay = overlay

    def _forward_event(self, event: events.Event) -> None:
        if not (isinstance(event, events.MouseEvent) and self.overlay.takes(event)):
            super()._forward_event(event)
