"""Fits a rebound's zones to the contacts, and measures how far they can be trusted.

An offset is read from pictures a whole step apart, so it is rough, and contacts are few. The fit
is therefore the likeliest one given both the contacts and a first guess, of equal zones between
the places where boxes touch.
"""

from collections import Counter
from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

from minutebook.daemon.plugins.motion.descent import descend
from minutebook.daemon.plugins.motion.runtime.laws import SURPRISE, Flier, Rebound
from minutebook.events.encoding import Json

_ALIKE = 1.0
"""Speeds that differ by no more than this are taken to be one."""
_OUTLIER_CHANCE = 0.02
"""The least chance of any outcome, so that one misread contact cannot pull the fit far."""
_BORROWED = 5
"""How many of a body's own contacts those of like bodies are worth, all together."""


class Contact(NamedTuple):
    time: float
    """The share of its step that had passed."""
    at: float
    """The body's place along."""
    speed: float
    """The body's speed along."""
    action: Json
    reward: float
    came: Flier
    went: Flier | None
    """None if it passed."""


def fit(guess: Rebound, own: Sequence[Contact], borrowed: Sequence[Contact]) -> Rebound:
    """Fit a body's zones to its own contacts, and to down-weighted ones of similar bodies."""
    if not any(contact.went for contact in (*own, *borrowed)):
        return guess
    share = _BORROWED / max(len(borrowed), _BORROWED)
    weighted = [*((contact, 1.0) for contact in own), *((contact, share) for contact in borrowed)]
    fits = (_likeliest(guess._replace(keeps=keeps), weighted) for keeps in (False, True))
    return min(fits, key=lambda found: found[1])[0]


def _likeliest(guess: Rebound, weighted: Sequence[tuple[Contact, float]]) -> tuple[Rebound, float]:
    """Return the law and its cost, which is a negative log probability."""
    seen = [_turn(guess, contact) for contact, _ in weighted]
    turns = _levels([turn for turn in seen if turn is not None])
    zones = [
        None if turn is None else min(range(len(turns)), key=lambda n: abs(turns[n] - turn))
        for turn in seen
    ]
    low, high = guess.bounds
    width = (high - low) / len(turns)
    # The first guess at each of `law`'s numbers, and how far off it may well be.
    starts = [0.0, log(SURPRISE / 2), *(low + n * width for n in range(len(turns) + 1))]
    spreads = [0.25, 0.5, SURPRISE / 3, *[width / 2] * (len(turns) - 1), SURPRISE / 3]

    def law(numbers: list[float]) -> Rebound:
        delay, log_doubt, *bounds = numbers
        return guess._replace(
            bounds=sorted(round(bound, 1) for bound in bounds),
            turns=turns,
            delay=round(delay, 2),
            doubt=round(exp(log_doubt), 2),
        )

    def cost(numbers: list[float]) -> float:
        tried = law(numbers)
        total = sum(
            ((n - a) / b) ** 2 / 2 for n, a, b in zip(numbers, starts, spreads, strict=True)
        )
        for (contact, weight), zone in zip(weighted, zones, strict=True):
            chances = tried.chances(contact.came, contact.at, contact.speed)
            total -= weight * log(
                _OUTLIER_CHANCE + (1 - sum(chances) if zone is None else chances[zone])
            )
        return total

    numbers, least = descend(cost, starts, list(spreads))
    return law(numbers), least


def _turn(law: Rebound, contact: Contact) -> float | None:
    if contact.went is None:
        return None
    return contact.went.speed_along - law.keeps * contact.came.speed_along


def _levels(turns: Sequence[float]) -> list[float]:
    """The distinct turns, each named by the commonest of those that are alike."""
    levels: list[float] = []
    for turn, _ in Counter(turns).most_common():
        if all(abs(turn - level) > _ALIKE for level in levels):
            levels.append(turn)
    return sorted(levels)
