"""The terms of a text: its words, and where no spaces part them, each character and each pair."""

import re

from annotator.model.matching import caseless

# Thai and its neighbours, Chinese, Japanese, Korean, and emoji.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\u9fff\uac00-\ud7af\U0001f000-\U0003ffff"
)
# Not `\W`, which would cut words at the vowel signs of Indic scripts.
_PUNCTUATION = "\x00-/:-@\\[-`{-\xbf\u1680\u2000-\u303f\ud800-\udfff\ufe00-\ufe6f\uff00-\uff0f\uff1a-\uff20"
WORD = re.compile(f"[^{_UNSPACED}{_PUNCTUATION}]+")
_RUN = re.compile(f"[{_UNSPACED}]+")
_ASCII_WORDS = bytes(code if chr(code).isalnum() else 32 for code in range(256))


def unspaced_terms(text: str) -> set[str]:
    runs = _RUN.findall(text)
    return {*"".join(runs), *(run[at : at + 2] for run in runs for at in range(len(run) - 1))}


def terms(text: str) -> set[str]:
    text = caseless(text)
    if text.isascii():
        return set(text.encode().translate(_ASCII_WORDS).decode().split())
    return unspaced_terms(text).union(WORD.findall(text))
