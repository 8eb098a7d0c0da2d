"""Anthropic Messages. It claims only files with a mark of that API; the rest read the same as OpenAI chat."""

from annotator.importers.chat.conversations import read_conversations, sampled_messages
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.values import as_text, dig

_BLOCK_ENDINGS = ("tool_use", "tool_result", "thinking", "document", "image")


def _detect(source: Source) -> Fit:
    messages = sampled_messages(source)
    contents = [message["content"] for message in messages if isinstance(message.get("content"), list)]
    types = {as_text(dig(block, "type")) for content in contents for block in content} - {"input_image"}
    marked = "system" in source.first or any(kind.endswith(_BLOCK_ENDINGS) for kind in types)
    return Fit.DIALECT if messages and marked else Fit.NO


FORMAT = Format("anthropic-messages", "Anthropic messages", _detect, read_conversations)
