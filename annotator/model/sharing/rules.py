"""What seems to be a key or an address. Every pattern takes time in proportion to the text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from typing import Any, NamedTuple


class Stretch(NamedTuple):
    start: int
    end: int
    kind: str


def _after(start: str, rest: str) -> str:
    """`start` at the start of a word. A pattern that opens with plain letters is sought many times faster."""
    return rf"{start}(?<![A-Za-z0-9]{start}){rest}"


_RANDOM = r"(?=[\w-]{0,60}\d)(?=[\w-]{0,20}\w{16})"
_BASE64 = "[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    rf"-----BEGIN[A-Z0-9 ]{{0,30}} PRIVATE KEY(?: BLOCK)?-----(?=[^{{}}\[\]]{{0,200}}?{_BASE64}{{40}})"
    # To its last line, or as far as it goes if it was cut short.
    r"(?:(?:[^-{}\[\]]|-(?!----))*+-----END[A-Z0-9 ]{1,50}-----"
    rf"|(?:\s*+(?:[\w-]++: [\w,-]++|{_BASE64}{{16,}}+))++)"
)
#: The library knows these keys only at one exact length, or beside a second part. A group is the secret.
_OWN = [
    ("key", _after("sk-", rf"(?:(?:proj|ant|svcacct|admin|test)-|{_RANDOM})[\w-]{{20,}}")),
    ("key", _after("hf_", "[A-Za-z0-9]{30,}")),
    ("key", _after("AIza", r"[\w-]{30,}")),
    ("key", _after("GOCSPX-", r"[\w-]{20,}")),
    ("key", _after(r"ya29\.", r"[\w.-]{20,}[\w-]")),
    ("key", _after("A[KS]IA", r"[A-Z2-7]{16}\b")),
    ("token", r"earer {1,9}((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{11,}[\w~+/-]=*)"),
    ("password", r"""://[^\s:/?#"\\]{0,200}+:(?![$<{\[*%])([^\s/?#"\\]{1,200})@(?=[\w\[])"""),
    ("private_key", _PRIVATE_KEY),
]

_LETTERS = "A-Za-z0-9\u00c0-\u052f"
_DOMAIN = re.compile(
    rf"@(?:[{_LETTERS}-]{{1,63}}+\.){{1,8}}([A-Za-z]{{2,24}}+)(?![{_LETTERS}_(]|:[~/]|\.[A-Za-z])"
)
_MAILBOX_BACKWARDS = re.compile(rf"[{_LETTERS}_.+-]*[{_LETTERS}](?:'[A-Za-z](?![{_LETTERS}]))?")
#: These end the name of a file or a machine, as in logo@2x.png.
_NO_DOMAIN = re.compile(r"png|jpe?g|gif|svg|webp|css|js|json|txt|html|service|local(domain|host)?|internal")
_IP_ENDS = (
    re.compile(r"\.\d{1,3}\.\d{1,3}\.\d{1,3}(?!\w|[.-]\w)", re.ASCII),
    re.compile(r":[\da-fA-F]{0,4}:[\da-fA-F:]{0,33}[\da-fA-F](?!\w)"),
)
_IP_START = re.compile(r"(?<![\w.-])[\da-fA-F]{1,4}\Z")
#: Three small numbers, as in 12.4.5.8, begin most versions and about 1 in 2,000 addresses.
_VERSION = re.compile(r"(?:1?\d\.){3}\d+|.*\.0")
_BEFORE_A_VERSION = re.compile(r"(?:[=~<>]=|[a-z]/|(?:version|section|release)\W{0,4})\Z", re.IGNORECASE)

#: A few of the library's rules slow down on a long text, so it is given one window at a time.
_WINDOW, _OVERLAP = 32_000, 8_000
#: Many of the library's rules want a space or a quote after a key, as in code. Prose has these too.
_AS_SPACES = bytes.maketrans(b",.:()[]{}<>&|*!?\\", b" " * 17)
_END_OF_WORD = re.compile(r"[^\w-]", re.ASCII)
#: Anything more could be a stand-in, or take a piece of the JSON around it.
_ONE_WORD = re.compile(r"""[^\s"'\\\[]+""")


@cache
def _scanner() -> Any:
    """Kingfisher's scanner is offline. Its validators, which ask a key's provider, are never made."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)


def _by_library(text: str) -> Iterator[Stretch]:
    data = text.encode("ascii", "replace")  # A byte for each character, so that offsets agree.
    found = {
        (offset + each.location["start_offset"], len(each.secret))
        for form in (data, data.translate(_AS_SPACES))
        for offset in range(0, len(form), _WINDOW - _OVERLAP)
        for each in _scanner().scan(form[offset : offset + _WINDOW])
        # What is not visible is half of a pair: an account's name, or its secret.
        if each.visible or "secret" in each.rule_id
    }
    end = 0
    for start, length in sorted(found):
        if start + length > end and _ONE_WORD.fullmatch(text, start, start + length):
            end = after.start() if (after := _END_OF_WORD.search(text, start + length)) else len(text)
            yield Stretch(start, end, "key")


def _emails(text: str) -> Iterator[Stretch]:
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        mailbox = _MAILBOX_BACKWARDS.match(text[max(at - 64, 0) : at][::-1])
        if mailbox and mailbox[0][::-1] != "git" and not _NO_DOMAIN.fullmatch(domain[1]):
            yield Stretch(at - mailbox.end(), domain.end(), "email")


def _public_ips(text: str) -> Iterator[Stretch]:
    for rest in (each for pattern in _IP_ENDS for each in pattern.finditer(text)):
        if first := _IP_START.search(text, max(rest.start() - 4, 0), rest.start()):
            start, written = first.start(), first[0] + rest[0]
            with suppress(ValueError):
                address = ip_address(written)
                is_public = address.is_global and not (address.is_multicast or address.is_reserved)
                announced = _BEFORE_A_VERSION.search(text, max(start - 12, 0), start)
                if is_public and not announced and not _VERSION.fullmatch(written):
                    yield Stretch(start, rest.end(), "ip")


def candidates(text: str) -> Iterator[Stretch]:
    """They may overlap. Of two that start together, the first has the better name."""
    for kind, pattern in _OWN:
        yield from (
            Stretch(*each.span(each.re.groups), kind) for each in re.finditer(pattern, text, re.ASCII)
        )
    for rule in (_by_library, _emails, _public_ips):
        yield from rule(text)
