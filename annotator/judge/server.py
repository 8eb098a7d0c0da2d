"""The server that the user named, and the key that is meant for it."""

import os
import re

from annotator.model.errors import UsageError
from annotator.model.secrets import key_pattern
from annotator.model.servers import NamedServer

KEY_VARIABLE = "ANNOTATOR_JUDGE_KEY"
_OPENAI_VARIABLE = "OPENAI_API_KEY"


class Server(NamedServer):
    def __init__(self, url: str) -> None:
        super().__init__(url, "url", f"put the key in {KEY_VARIABLE}")
        own, openai = (os.environ.get(name, "").strip() for name in (KEY_VARIABLE, _OPENAI_VARIABLE))
        self.key_variable = _OPENAI_VARIABLE if self.is_openai and not own else KEY_VARIABLE
        self.key = own or (openai if self.is_openai else "")
        if not re.fullmatch("[!-~]*", self.key):
            raise UsageError(f"{self.key_variable} holds a space or a character that no key has")
        self.exposes_key = bool(self.key) and self.is_unencrypted
        secrets = sorted(filter(None, (own, openai, *self.secrets)), key=len, reverse=True)
        self._secrets = re.compile("|".join(map(key_pattern, secrets))) if secrets else None

    def redact(self, text: str) -> str:
        """Everything that a server says passes through here before it is shortened, stored or shown."""
        return self._secrets.sub("[key]", text) if self._secrets else text
