"""A shop for the support bot in the docs, with three policies that the bot is never told."""

import random
import shutil

ACTIONS = ("refund", "credit", "escalate", "decline")

_GOODS = ("lamp", "kettle", "chair", "monitor", "jacket", "rug", "camera", "blender", "mirror")
_COMPLAINTS = (
    "The {} came broken.",
    "My {} arrived damaged.",
    "You sent the wrong {}.",
    "The {} is scratched all over.",
    "Parts of the {} are missing.",
)
_FIRST, _SEEN, _UNSEEN, _WRONG_LABELS = 789, 72, 60, 11
_random = random.Random(0)


def _order(action):
    """At most one policy applies to an order."""
    return {
        "total": _random.randint(*((205, 900) if action == "escalate" else (10, 195))),
        "channel": "outlet" if action == "credit" else _random.choice(("web", "app")),
        "days_since_delivery": _random.randint(*((31, 90) if action == "decline" else (1, 30))),
    }


_RIGHT = _random.choices(ACTIONS, weights=(2, 1, 1, 1), k=_SEEN + _UNSEEN)
_ORDERS = [_order(action) for action in _RIGHT]
_TICKETS = [
    {"order": _FIRST + n, "text": _random.choice(_COMPLAINTS).format(_random.choice(_GOODS))}
    for n in range(len(_ORDERS))
]
SEEN, UNSEEN = _TICKETS[:_SEEN], _TICKETS[_SEEN:]
_MISLABELLED = {
    n: _random.choice([action for action in ACTIONS if action != _RIGHT[n]])
    for n in _random.sample(range(_SEEN), _WRONG_LABELS)
}


def get_order(id):
    return _ORDERS[id - _FIRST]


def resolve(order, action, idempotency_key):
    return {"order": order, "action": action}


def right_action(ticket):
    return _RIGHT[ticket["order"] - _FIRST]


def label(ticket):
    """The action that the feedback on a ticket asks for."""
    return _MISLABELLED.get(ticket["order"] - _FIRST, right_action(ticket))


def install(folder):
    shutil.copy(__file__, folder / "shop.py")
