"""Made-up keys. They are put together when the tests run, so that no scanner finds one in the repository."""

import random
import string


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length - 1)) + "7"


def key(prefix="sk-" + "proj-", length=48, seed=0):
    return prefix + noise(length, seed)


def private_key(seed=0, end=True):
    name = "RSA PRIVATE" + " KEY-----"
    lines = [f"-----BEGIN {name}", *(noise(64, (seed, line)) for line in range(5))]
    return "\n".join(lines + [f"-----END {name}"] * end)
