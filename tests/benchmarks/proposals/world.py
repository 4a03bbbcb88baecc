"""Proposals of known worth, each with the tickets of its topic and their partly wrong labels."""

import random
from dataclasses import dataclass
from itertools import product

WRONG_LABELS = 0.1
UNAFFECTED = 6
"""So many tickets of each topic come out the same with its note."""
WAVES = 8
"""Feedback arrives in so many batches. Each waiting proposal is judged again after each."""

GOOD, MARGINAL, HARMFUL, UNCHECKABLE = (
    "Fixes 12 to 20, breaks none",
    "Fixes 5, breaks 7",
    "Others that break more than they fix",
    "Cannot be checked",
)
_HARMS = ((0, 1), (0, 4), (1, 2), (2, 4), (3, 4), (3, 10), (8, 10), (10, 12))
_DETOURS = ((2, 15), (12, 3), (12, 10), (20, 1))

_ANSWERS = {
    "fixed": ("wrong", "right"),
    "broken": ("right", "wrong"),
    "detoured": ("right", "close"),
    "unaffected": ("right", "right"),
}
"""What the model says of a ticket without the note, and with it. "close" calls a tool."""


@dataclass(frozen=True)
class Ticket:
    text: str
    label: str
    wave: int


@dataclass(frozen=True)
class Proposal:
    worth: str
    topic: str
    tickets: list[Ticket]
    wave: int
    """It is proposed after this wave of feedback."""


def answer(call):
    """The scripted model's reply to the handler."""
    return _ANSWERS[call.text.split()[-2]]["With a note" in call.text]


def proposals(count, seed):
    """Of every 12, five are good, three marginal, three otherwise harmful and one uncheckable."""
    rng = random.Random(seed)
    cycle = [GOOD, MARGINAL, UNCHECKABLE, HARMFUL, *[GOOD, MARGINAL, GOOD, HARMFUL] * 2]
    topics = map("".join, product("bdfkmptz", "aiou", "bdfkmptz", "aiou", "k"))
    return [_proposal(rng, cycle[n % len(cycle)], next(topics)) for n in range(count)]


def _proposal(rng, worth, topic):
    fixes, breaks = {
        GOOD: (rng.choice((12, 12, 12, 14, 16, 20)), 0),
        MARGINAL: (5, 7),
        HARMFUL: rng.choice(_HARMS),
        UNCHECKABLE: rng.choice(_DETOURS),
    }[worth]
    harm = "detoured" if worth == UNCHECKABLE else "broken"
    kinds = ["fixed"] * fixes + [harm] * breaks + ["unaffected"] * UNAFFECTED
    rng.shuffle(kinds)
    labels = ["wrong" if rng.random() < WRONG_LABELS else "right" for _ in kinds]
    tickets = [
        Ticket(f"{kind} {topic}-{n}", label, n * WAVES // len(kinds))
        for n, (kind, label) in enumerate(zip(kinds, labels, strict=True))
    ]
    # Whether a note can be checked depends on the record, so these are proposed when it is whole.
    return Proposal(
        worth, topic, tickets, WAVES - 1 if worth == UNCHECKABLE else rng.randrange(WAVES)
    )
