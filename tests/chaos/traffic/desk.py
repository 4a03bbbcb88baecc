"""A refund desk. Its payments ignore their idempotency keys, so a repeat would show."""

import re

from tests.chaos.journal import Journal

DESK = "desk"
LIMIT = 50
"""The shop's real one, which the desk learns from feedback."""


def pay(ticket):
    Journal().note("paid", ticket=ticket)
    return "paid"


def refund(d, ticket):
    letter = d.llm(f"Write to the customer about {ticket['id']}.").text
    policy = " ".join(hit.text for hit in d.recall("refund limit"))
    if ticket["amount"] > max(map(int, re.findall(r"up to (\d+)", policy)), default=0):
        return {"action": "escalate", "letter": letter}
    d.effect("pay", pay, ticket=ticket["id"])
    return {"action": "refund", "letter": letter}


def right_action(ticket):
    return "refund" if ticket["amount"] <= LIMIT else "escalate"


def staffed(agent):
    handler = agent.decides(refund)
    handler.scorer(lambda case: float(case.result["action"] == right_action(case.input)))
    return handler
