"""The page that shows a trace's whole task and what else its source says."""

from functools import partial

from rich.text import Text

from annotator.model.text import one_line, to_json
from annotator.tui.toolkit.lines import wrapped
from annotator.tui.toolkit.theme import BOLD, Theme
from annotator.tui.trace_view import TraceView
from annotator.workflows.labelling.reading import OpenTrace

_LONGEST_VALUE = 20_000


def show_details(view: TraceView) -> None:
    view.shell.read(view.trace.name, partial(_lines, view.opened))


def _lines(opened: OpenTrace, width: int, theme: Theme) -> list[Text]:
    trace, review = opened.trace, opened.editor.review
    facts = {
        "Name": trace.name,
        "Id": trace.id,
        "Collection": ", ".join(opened.collections),
        "Task id": trace.task_id,
        "Repeat": trace.repeat,
        "System": trace.system,
        "Model": trace.model,
        "Format": trace.format,
    }
    sections = {
        "Task": trace.task or "The source gives no task.",
        "Order of the steps": str(trace.metadata.get("order") or ""),
        "Your note": next((note.text for note in review.notes if note.step is None), None),
        "Why you skipped it": review.skip_reason,
        "Trace": "\n".join(f"{name}: {value}" for name, value in facts.items() if value is not None),
        **{
            f"Metadata: {key}": value if isinstance(value, str) else to_json(value, indent=True)
            for key, value in trace.metadata.items()
            if key != "order"
        },
    }
    lines: list[Text] = []
    for title, text in sections.items():
        if text:
            lines += [Text(one_line(title), theme.accent + BOLD), *wrapped(text[:_LONGEST_VALUE], width)]
            if len(text) > _LONGEST_VALUE:
                lines.append(Text("… `annotator show --json` has the rest", theme.dim))
            lines.append(Text())
    return lines[:-1]
