"""The messages that a model is sent."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from annotator.judge.answers import Answer, answer_schema
from annotator.judge.windows import Window
from annotator.model.bundled import EXPORTS
from annotator.model.errors import DataError
from annotator.model.identity import stable_id
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.templates import Template, read_toml
from annotator.model.text import storable

BUNDLED_PROMPT = EXPORTS / "judge" / "prompt.toml"
_MODE_FIELDS = ("code", "name", "definition", "tag_at", "example", "differs")

Message = dict[str, str]


class Example(NamedTuple):
    trace: str
    window: Window
    answer: Answer


def size_of(messages: Sequence[Message]) -> int:
    return sum(len(message["content"]) for message in messages)


class JudgePrompt:
    """A template with its modes and examples. `hash` changes when the question put to the model does."""

    def __init__(self, path: Path, modes: Sequence[Mode], seed: int) -> None:
        self._path, self._texts = path, read_toml(path)
        if {part: type(text) for part, text in self._texts.items()} != {"system": str, "user": str}:
            raise DataError(
                f"{path}: a prompt has two texts, `system` and `user`; start from {BUNDLED_PROMPT}"
            )
        opening, self._user = (
            Template(f"{path}: {part}", self._texts[part], keep_trailing_newline=False)
            for part in ("system", "user")
        )
        # Unlike random.shuffle, this order is the same in every version of Python.
        shuffled = sorted(modes, key=lambda mode: stable_id(seed, mode.code))
        self.modes = {mode.code: mode for mode in shuffled}
        self.schema = answer_schema(self.modes)
        self._seed = seed
        shown = [{name: getattr(mode, name) for name in _MODE_FIELDS} for mode in shuffled]
        system = storable(opening(modes=shown))
        if missing := [code for code in self.modes if code not in system]:
            raise DataError(f"{path}: system must list every mode's code, and leaves out {missing[0]}")
        self._opening = [{"role": "system", "content": system}]

    def _question(self, window: Window) -> Message:
        lines = window.lines
        place = {"first": window.steps[0], "last": window.steps[-1], "ends": window.ends}
        text = storable(self._user(task=window.task, steps=lines, whole=window.whole, **place))
        if text.count(lines) != 1:
            raise DataError(f"{self._path}: user must show {{{{ steps }}}} once, whole and unchanged")
        return {"role": "user", "content": text}

    def turns(self, example: Example) -> list[Message]:
        answer = {"role": "assistant", "content": example.answer.model_dump_json()}
        return [self._question(example.window), answer]

    def add_example(self, example: Example) -> None:
        self._opening += self.turns(example)

    def messages(self, window: Window) -> list[Message]:
        return [*self._opening, self._question(window)]

    @property
    def hash(self) -> str:
        versions = sorted({mode.taxonomy for mode in self.modes.values()})
        return stable_id(self._opening, self._texts["user"], self.schema, versions, self._seed)
