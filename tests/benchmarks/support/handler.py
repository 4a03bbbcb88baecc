"""A handler that does next to nothing, in a module that a worker can load quickly."""

import minutebook
from minutebook.memory.decisions import handlers

AGENT = "support"


def answer(d, ticket):
    return ticket[::-1]


if handlers.is_loading():  # A benchmark binds it to clients of its own.
    minutebook.connect().agent(AGENT).decides(answer)
