"""A helper module: the shop's agent and the services around it."""

from dataclasses import dataclass
from decimal import Decimal

import minutebook

agent = minutebook.connect().agent("shop")

faults = {}
"""By the name of a function below: what it raises."""
calls = []
"""Each function that was called, with its idempotency key if it has one."""
payments = []
"""The details that `pay` was given."""


@dataclass
class Order:
    number: int
    total: Decimal
    tags: tuple[str, ...] = ()


class DeclinedError(Exception):
    def __init__(self, code, amount):
        super().__init__(f"{amount} was declined ({code})")
        self.code, self.amount = code, amount


def greeting(name):
    return f"Dear {name.title()},"


def fetch(value):
    """Stands for any tool that returns this value."""
    _called("fetch")
    return value


def stock(item):
    _called("stock")
    return 3


@minutebook.idempotent
def pay(amount, details=None, *, idempotency_key):
    _called("pay", idempotency_key)
    payments.append(details)
    return {"paid": amount}


def mail(text):
    _called("mail")
    return "sent"


def _called(name, key=None):
    calls.append([name, key])
    if name in faults:
        raise faults[name]
