"""Values in which secrets, look-alikes and placeholders are jumbled together."""

import json
from random import Random

from minutebook.events.redaction import REDACTED

RANDOM = "q7Zk2LmX9vB4nR8tW1cY"
KEY = "sk-" + RANDOM * 2

_NAMES = ["password", "api_keys", "token", "Authorization", "cookie", "name", "value", "note", KEY]
_TEXTS = [
    *_NAMES,
    *(RANDOM, REDACTED, "hunter2", "Bearer ", "https://ann:", "@db", "?api_key=", "password="),
    *(" ", " ", "\n", "\\", '"', "'", ": ", "&", "é", "\ud800", "482913", "${TOKEN}"),
]


def mixtures(count):
    random = Random(0)
    return [_mixture(random, depth=3) for _ in range(count)]


def _mixture(random, depth):
    size = random.randrange(4)
    match random.randrange(6 if depth else 3):
        case 0:
            return random.choice([None, True, 7, 482913, -1234.5])
        case 1 | 2:
            return "".join(random.choices(_TEXTS, k=size * 2 or 1))
        case 3:
            return [_mixture(random, depth - 1) for _ in range(size)]
        case 4:
            return random.choice([repr, json.dumps])(_mixture(random, depth - 1))
    return {random.choice([*_NAMES, REDACTED]): _mixture(random, depth - 1) for _ in range(size)}
