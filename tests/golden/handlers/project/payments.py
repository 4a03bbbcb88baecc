"""Handlers that meet secrets, and handlers that are cut off and tried again."""

import asyncio
import json
import os
from datetime import date
from decimal import Decimal

from outside import agent, fetch, mail, pay, stock

_RANDOM = "q7Zk2LmX9vB4nR8tW1cY"
DETAILS = {
    "ordinary": {"order": 812},
    "typed": {"total": Decimal("19.90"), "due": date(2024, 4, 2), "lines": {812: (1, 2)}},
    # Both version 0.1 and later ones hide these.
    "password": {"user": "ann", "password": "correct-horse-7"},
    "api-key": f"Use sk-{_RANDOM * 2} today.",
    "url": f"postgresql://ann:{_RANDOM}@db/shop",
    "variable": f"Signed with {os.environ['SHOP_API_TOKEN']}.",
    "key-as-name": {f"sk-{_RANDOM * 2}": "active"},
    # Version 0.1 hid these by mistake.
    "branch": "sk-1234-fix-login-redirect",
    "product": "/p/sk-ii-facial-treatment-essence-230ml",
    "placeholder": "Bearer YOUR_ACCESS_TOKEN",
    "column": f"Group by {os.environ['PARTITION_KEY']}.",
    "column-as-name": {os.environ["PARTITION_KEY"]: 41, "total": 30},
    "columns-merged": {os.environ["PARTITION_KEY"]: 41, os.environ["SORT_KEY"]: "2024-03-30"},
    # Version 0.1 missed these.
    "json-text": json.dumps({"password": _RANDOM}),
    "query": f"https://shop.example/orders?api_key={_RANDOM}",
    "camel-case": {"dbPassword": _RANDOM},
    "header-pairs": [["Authorization", f"Basic {_RANDOM}"]],
    # And one of each.
    "mixed": {"branch": "sk-1234-fix-login-redirect", "dbPassword": _RANDOM},
}


@agent.decides
def given(d, details):
    """The details are in its input and its effect's arguments; and if they are text, its prompt."""
    if isinstance(details, str):
        d.llm(f"Check this: {details}")
    return d.effect("pay", pay, 30, details)


@agent.decides
def sends(d, name):
    """The details come from its code."""
    return d.effect("pay", pay, 30, DETAILS[name])


@agent.decides
def reads(d, name):
    """The details are a tool's result."""
    details = d.tool("look_up", lambda: DETAILS[name])
    d.tool("stock", stock, "lamp")
    return d.effect("pay", pay, 30, details)


@agent.decides
def returns(d, name):
    return DETAILS[name]


@agent.decides
def signs_in(d):
    account = d.effect("sign_in", lambda: DETAILS["password"])
    d.tool("stock", stock, "lamp")
    return d.effect("pay", pay, 30, account)


@agent.decides
def pays_twice(d):
    first = d.effect("pay", pay, 30)
    d.tool("stock", stock, "lamp")
    return [first, d.effect("pay", pay, 30)]


@agent.decides
def mails(d):
    return d.effect("mail", mail, d.tool("fetch", fetch, "Your refund is on its way."))


@agent.decides
def bills(d):
    """Reads a tool's result as JSON, and sends a set."""
    totals = d.tool("fetch", fetch, {812: Decimal("19.90")})
    return d.effect("pay", pay, "€" + totals["812"], {8, 1, 16})


@agent.decides
def asks_later(d):
    d.effect("pay", pay, 30)
    agent.remember("paid", "Order 812 was refunded.")
    return d.llm("Refund or decline?").text


@agent.decides
async def pays_async(d):
    counts = await asyncio.gather(*(d.tool("fetch", fetch, count) for count in (1, 2)))
    return await d.effect("pay", pay, sum(counts))
