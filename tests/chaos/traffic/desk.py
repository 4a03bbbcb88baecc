"""A refund desk. Its payments ignore their idempotency keys, so a repeat would show."""

import re
import uuid

from tests.chaos.journal import Journal

DESK, KIOSK = "desk", "kiosk"
"""The kiosk is idle but for bursts."""
LIMIT = 50
"""The shop's real one, which the desk learns from feedback."""


def pay(ticket, agent=DESK):
    receipt = f"Receipt {uuid.uuid4().int % 10**12}."
    Journal().note("paid", agent=agent, ticket=ticket, receipt=receipt)
    return receipt


def refund(d, ticket):
    letter = d.llm(f"Write to the customer about {ticket['id']}.").text
    recalled = [hit.text for hit in d.recall("refund limit")]
    answer = {"ticket": ticket["id"], "letter": letter, "recalled": recalled}
    limit = max(map(int, re.findall(r"up to (\d+)", " ".join(recalled))), default=0)
    if ticket["amount"] > limit:
        return answer | {"action": "escalate"}
    return answer | {"action": "refund", "receipt": d.effect("pay", pay, ticket=ticket["id"])}


def greet(d, ticket):
    return {"ticket": ticket}


def right_action(ticket):
    return "refund" if ticket["amount"] <= LIMIT else "escalate"


def staffed(agent):
    handler = agent.decides(refund)
    handler.scorer(lambda case: float(case.result["action"] == right_action(case.input)))
    return handler
