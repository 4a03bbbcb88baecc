"""Seeded tickets, each about an order of its own. Many ask for what the shop will refuse."""

from collections.abc import Iterator
from random import Random
from typing import Literal, NotRequired, TypedDict

from minutebook.daemon.demo.shop import Order, Status

_ITEMS = ("lamp", "kettle", "backpack", "headphones", "blender", "chair")
_TO_CANCEL: dict[Status, int] = {"processing": 5, "shipped": 3, "delivered": 2}
_TO_REFUND: dict[Status, int] = {"delivered": 12, "refunded": 3, "shipped": 2, "processing": 2}
"""How often an order has each status, when its customer writes in."""
_CANCELLING, _DEAR, _OVERASKING = 0.3, 0.15, 0.3
"""The shares of tickets that cancel, of orders that are dear, and of claims above the total."""


class Ticket(TypedDict):
    order_id: str
    wants: Literal["cancel", "refund"]
    amount: NotRequired[int]


def stream(seed: int) -> Iterator[tuple[Ticket, Order]]:
    """Yield tickets, each with its order as the shop then has it."""
    random = Random(seed)
    for number in random.sample(range(1000, 10_000), 9000):
        order_id, cancelling = f"A{number}", random.random() < _CANCELLING
        weights = _TO_CANCEL if cancelling else _TO_REFUND
        (status,) = random.choices(list(weights), list(weights.values()))
        total = random.randint(200, 900) if random.random() < _DEAR else random.randint(10, 80)
        order = Order(
            order_id=order_id,
            item=random.choice(_ITEMS),
            total=total,
            status=status,
            refunded=total if status == "refunded" else 0,
        )
        if cancelling:
            yield Ticket(order_id=order_id, wants="cancel"), order
        else:
            yield Ticket(order_id=order_id, wants="refund", amount=_claim(random, total)), order


def _claim(random: Random, total: int) -> int:
    if random.random() < _OVERASKING:
        return total + random.randint(1, 20)
    return random.choice((total, random.randint(total // 2, total)))
