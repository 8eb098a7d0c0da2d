"""A server that the user has named."""

import ipaddress
import re
from urllib.parse import urlsplit

from annotator.model.errors import UsageError, arg
from annotator.model.secrets import SHORTEST_SECRET


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class NamedServer:
    """Messages name it by `address` alone, because the rest of a URL may hold `secrets`."""

    def __init__(self, url: str, parameter: str, key_advice: str) -> None:
        try:
            parts = urlsplit(url.strip())
            port, host = parts.port, parts.hostname
            (host or "").encode("idna")
        except ValueError:
            raise UsageError(f"{arg(parameter)} has a host or port that cannot be read") from None
        if parts.scheme not in ("http", "https") or not host or re.search(r"[\x00-\x20\x7f]", url.strip()):
            raise UsageError(f"{arg(parameter)} must look like http://127.0.0.1:8000/v1 or https://HOST/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise UsageError(f"{arg(parameter)} must not hold a login, ? or #; {key_advice}")
        self.address = f"{parts.scheme}://{parts.netloc}"
        self.url = self.address + parts.path.rstrip("/").removesuffix("/chat/completions")
        self.is_openai = (parts.scheme, host, port or 443) == ("https", "api.openai.com", 443)
        self.is_local = is_loopback(host)
        self.is_unencrypted = parts.scheme == "http" and not self.is_local
        self.secrets = [each for each in parts.path.split("/") if len(each) >= 2 * SHORTEST_SECRET]
