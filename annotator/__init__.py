"""Find out why multi-agent LLM systems fail. The names in `__all__` are public; every module is private."""

from typing import TYPE_CHECKING

from annotator.model.errors import AnnotatorError, DataError, StudyError, UsageError

if TYPE_CHECKING:
    from annotator.learning.critic import Critic
    from annotator.study import Study

__all__ = ["AnnotatorError", "Critic", "DataError", "Study", "StudyError", "UsageError", "__version__"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Loaded on first use, so that a command which needs none of it starts sooner.
    if name == "Study":
        from annotator.study import Study

        return Study
    if name == "Critic":
        from annotator.learning.critic import Critic

        return Critic
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
