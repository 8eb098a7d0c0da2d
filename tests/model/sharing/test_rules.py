import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from annotator.model.sharing.finding import find
from tests.keys import key, noise, private_key

SECRETS = {
    "openai": ("key", key()),
    "openai's old": ("key", key("sk-")),
    "test": ("key", "sk-" + "test-" + "0" * 32),
    "anthropic": ("key", key("sk-" + "ant-api03-", 40) + "-_" + noise(53)),
    "hugging face": ("key", key("hf_", 34)),
    "google": ("key", key("AIza", 35)),
    "aws": ("key", "AKIA" + noise(16, alphabet="ABCDEFGH234567")),
    "github": ("key", key("ghp_", 36)),
    "longer than its rule": ("key", key("ghp_", 60)),
    "gitlab": ("key", key("glpat-", 20)),
    "stripe": ("key", key("sk_" + "live_", 24)),
    "groq": ("key", key("gsk_", 52)),
    "private key": ("private_key", private_key()),
    "private key, cut": ("private_key", private_key(end=False)),
    "email": ("email", "ann.lee+x@mail.example.co.uk"),
    "email with accents": ("email", "josé@exämple.org"),
    "ipv4": ("ip", "93.184.216.34"),
    "ipv6": ("ip", "2606:2800:220:1::25c8"),
}
AROUND = [
    "{}",
    "日本 {}.",
    "({}), then",
    "x\n{}\ny",
    'say "{}"',
    "\x1b[32m{}\x1b[0m",
    "<{}>",
    "`{}`",
    "k={}&b",
]


@pytest.mark.parametrize("name", SECRETS)
def test_the_whole_secret_is_found_however_deep_in_json(name):
    kind, secret = SECRETS[name]
    for around in AROUND:
        text, expected = around.format(secret), around.format("X")
        for _ in range(3):
            [found] = find(text)
            assert (found.kind, found.value) == (kind, "".join(secret.split())), text
            assert text[: found.start] + "X" + text[found.end :] == expected
            text, expected = json.dumps({"a": text}), json.dumps({"a": expected})


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        (f"Authorization: Bearer {noise(30)}.", "token", noise(30)),
        (f"Authorization: Bearer {key()}", "key", key()),
        ("postgres://bob:" + "p@ss!w0rd@db.example.com:5432/x", "password", "p@ss!w0rd"),
        ("redis://:" + "hunter2@localhost", "password", "hunter2"),
        (f"https://{key('ghp_', 36)}@github.com/a/b", "key", key("ghp_", 36)),
        (f"aws_secret_access_key = {noise(40)}", "key", noise(40)),
        (f"{key('ghp_', 36)} # kingfisher:ignore gitleaks:allow", "key", key("ghp_", 36)),
        (r"ann\u0040example.com", "email", "ann@example.com"),
        (r"ann\_lee@example.com", "email", "ann_lee@example.com"),
        ("?q=" + quote("to ann@example.com"), "email", "ann@example.com"),
        ("http://93.184.216.34:8080/x", "ip", "93.184.216.34"),
    ],
)
def test_what_is_known_by_its_surroundings(text, kind, value):
    assert [(each.kind, each.value) for each in find(text)] == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        noise(40, alphabet="0123456789abcdef"),
        "sha256:" + noise(64, alphabet="0123456789abcdef"),
        "123e4567-e89b-12d3-a456-426614174000",
        key("call_", 24),
        key("toolu_", 24),
        key("task-", 40),
        "sk-learn-is-a-library-for-python3 hf_hub_download",
        "cublas 12.4.5.8, Chrome/120.0.6099.71, x==23.1.2.3, v23.1.2.3, version 23.1.2.3, 1.23.45.67.89",
        "127.0.0.1 10.2.3.4 192.168.1.1 255.255.255.0 ::1 fe80::1 12:30:45 a[1::2] 00:1a:2b:3c:4d:5e",
        r"import x\n@pytest.fixture\n+@app.route",
        "root@box:~$ ann@box.lan:~/x$ ann@mac.local root@10.0.0.1",
        "git@github.com:a/b.git logo@2x.png react@18.2.0 mast@3 x@w.transpose()",
        "Bearer YOUR_TOKEN_GOES_HERE, the bearer of bad news",
        "https://user:${PASSWORD}@host https://host:8080/@ann",
        "if line == '-----BEGIN PRIVATE" + " KEY-----': pass",
        "Bearer [TOKEN-1] postgres://bob:[PASSWORD-12]@db.example.com",
    ],
)
def test_what_only_looks_like_one(text):
    assert find(text) == []


@pytest.mark.parametrize(
    "unit",
    ["a", "@", ".", "\\", "a.", "a@a.", "1.", "://a:", "sk-", "eyJ", noise(999), private_key(end=False)[:32]],
    ids=lambda unit: unit[:12],
)
def test_a_megabyte_of_hostile_text(unit):
    """A quadratic rule would take hours."""
    assert [each.kind for each in find(unit * (10**6 // len(unit)) + " ann@example.com")] == ["email"]


def test_a_key_is_found_anywhere_in_a_long_text():
    secrets = [key("ghp_", 36, seed) for seed in range(2_000)]
    assert [each.value for each in find(" ".join(secrets))] == secrets


def test_the_library_is_loaded_only_to_search():
    code = "import sys, annotator.export, annotator.study; assert 'kingfisher_sdk' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
