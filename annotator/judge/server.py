"""The server that the user named, and the key that is meant for it."""

import ipaddress
import os
import re
from urllib.parse import quote, urlsplit

from annotator.model.errors import UsageError, arg

KEY_VARIABLE = "ANNOTATOR_JUDGE_KEY"
_OPENAI_VARIABLE = "OPENAI_API_KEY"
#: A shorter key is a stand-in such as "x", which must not be cut out of the middle of words.
_SHORTEST_SECRET = 8


def _pattern(key: str) -> str:
    if len(key) < _SHORTEST_SECRET:
        return rf"\b{re.escape(key)}\b"
    return "|".join(map(re.escape, (key, quote(key, safe=""), key.replace("/", "\\/"))))


class Server:
    """Messages name it by `address` alone, because the rest of a URL may hold a secret."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            port, host = parts.port, parts.hostname
            (host or "").encode("idna")
        except ValueError:
            raise UsageError(f"{arg('url')} has a host or port that cannot be read") from None
        if parts.scheme not in ("http", "https") or not host or re.search(r"[\x00-\x20\x7f]", url.strip()):
            raise UsageError(f"{arg('url')} must look like http://127.0.0.1:8000/v1 or https://HOST/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise UsageError(f"{arg('url')} must not hold a login, ? or #; put the key in {KEY_VARIABLE}")
        self.address = f"{parts.scheme}://{parts.netloc}"
        self.url = self.address + parts.path.rstrip("/").removesuffix("/chat/completions")
        self.is_openai = (parts.scheme, host, port or 443) == ("https", "api.openai.com", 443)
        try:
            self.is_local = ipaddress.ip_address(host).is_loopback
        except ValueError:
            self.is_local = host == "localhost"

        own, openai = (os.environ.get(name, "").strip() for name in (KEY_VARIABLE, _OPENAI_VARIABLE))
        self.key_variable = _OPENAI_VARIABLE if self.is_openai and not own else KEY_VARIABLE
        self.key = own or (openai if self.is_openai else "")
        if not re.fullmatch("[!-~]*", self.key):
            raise UsageError(f"{self.key_variable} holds a space or a character that no key has")
        self.exposes_key = bool(self.key) and parts.scheme == "http" and not self.is_local
        long_segments = [each for each in parts.path.split("/") if len(each) >= 2 * _SHORTEST_SECRET]
        secrets = sorted(filter(None, (own, openai, *long_segments)), key=len, reverse=True)
        self._secrets = re.compile("|".join(map(_pattern, secrets))) if secrets else None

    def redact(self, text: str) -> str:
        """Everything that a server says passes through here before it is shortened, stored or shown."""
        return self._secrets.sub("[key]", text) if self._secrets else text
