"""The desk's handler. It is plain code where a real one would ask a model.

It knows none of the shop's rules. It tries what the customer asks for, unless a note sends the
ticket to a manager or the rulebook predicts that the call would fail.
"""

import re
from collections.abc import Callable

from minutebook.daemon.demo.shop import Order, Shop
from minutebook.daemon.demo.tickets import Ticket
from minutebook.memory.decisions import handlers
from minutebook.memory.decisions.recorder import Recorder

LIMIT_NOTE = "refund-limit"

shop = Shop()


def handle(d: Recorder, ticket: Ticket) -> str:
    """Return "refunded", "cancelled", "escalated", "declined" or "failed"."""
    order_id = ticket["order_id"]
    d.tool("get_order", shop.get_order, order_id=order_id)
    if ticket["wants"] == "cancel":
        return _attempt(d, "cancel", shop.cancel, order_id=order_id)
    if ticket["amount"] > _limit(d):
        d.effect("escalate", shop.escalate, order_id=order_id)
        return "escalated"
    return _attempt(d, "refund", shop.refund, order_id=order_id, amount=ticket["amount"])


def _limit(d: Recorder) -> int:
    """The largest refund that needs no manager. With no note that gives one, all need a manager."""
    notes = {hit.name: hit.text for hit in d.recall("refund limit", k=1, kind="note")}
    number = re.search(r"\d+", notes.get(LIMIT_NOTE, ""))
    return int(number[0]) if number else 0


def _attempt(d: Recorder, name: str, call: Callable[..., Order], **arguments: object) -> str:
    if d.predict(name, **arguments).fails:
        return "declined"
    try:
        order: Order = d.effect(name, call, **arguments)
    except ValueError:  # The shop refuses.
        return "failed"
    return order["status"]


# In place of `@agent.decides`, since each run of the demo has an agent of its own. It lets
# `replay`, `whatif` and `bisect` find the handler by importing this module.
handlers.define(handlers.Handler("demo", handle))
