"""Estimates of a call's size and price, for before it is made or when its reply reports none."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from minutebook.events.encoding import Json

_TOKEN = re.compile(r"data:\S{100,}| ?[A-Za-z]{1,7}|[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,2}|\s+|.")
_TOKENS_PER_MESSAGE = 8
_TOKENS_PER_IMAGE = 1500


class Rates(NamedTuple):
    """A model's entry in the price list. Prices are US dollars a token, and 0 where unknown."""

    input_price: float = 0.0
    output_price: float = 0.0
    longest_reply: int = 8192
    takes_images: bool = False

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return input_tokens * self.input_price + output_tokens * self.output_price or None


def count_tokens(value: Json) -> int:
    """Estimate the tokens in a text, or in the texts and inline images of a JSON value."""
    match value:
        case dict():
            return sum(map(count_tokens, value.values()))
        case list():
            return sum(map(count_tokens, value))
        case str():
            pieces = _TOKEN.findall(value)
            images = sum(piece.startswith("data:") for piece in pieces)
            return len(pieces) + images * _TOKENS_PER_IMAGE
    return 0


def prompt_tokens(messages: Iterable[Json]) -> int:
    return sum(count_tokens(message) + _TOKENS_PER_MESSAGE for message in messages)
