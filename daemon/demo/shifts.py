"""Puts a batch of tickets through the handler, and counts what came of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.demo.handler import handle, shop
from minutebook.daemon.demo.shop import Order
from minutebook.daemon.demo.tickets import Ticket

Batch: TypeAlias = Sequence[tuple[Ticket, Order]]


@dataclass(frozen=True, slots=True)
class Shift:
    version: int
    """Of memory, at its first ticket."""
    tickets: int
    done: int
    """Refunds and cancellations that went through."""
    escalated: int
    declined: int
    """Calls that were not made, because the rulebook predicted that they would fail."""
    failed: int
    """Calls that the shop refused."""
    results: dict[str, str]
    """By decision, in the tickets' order."""


def work(agent: Agent, batch: Batch) -> Shift:
    """Stock the shop with the batch's orders, and make one decision for each ticket."""
    shop.stock(order for _, order in batch)
    decide = agent.decides(handle)
    decisions = [decide(ticket) for ticket, _ in batch]
    results = [decision.result for decision in decisions]
    return Shift(
        version=decisions[0].version,
        tickets=len(batch),
        done=results.count("refunded") + results.count("cancelled"),
        escalated=results.count("escalated"),
        declined=results.count("declined"),
        failed=shop.refusals,
        results={decision.id: decision.result for decision in decisions},
    )
