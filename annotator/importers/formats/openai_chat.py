"""OpenAI Chat Completions messages. It also takes plain role and content lists, which both APIs share."""

from annotator.importers.chat.conversations import read_conversations, sampled_messages
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source


def _detect(source: Source) -> Fit:
    return Fit.GENERIC if sampled_messages(source) else Fit.NO


FORMAT = Format("openai-chat", "OpenAI chat messages", _detect, read_conversations)
