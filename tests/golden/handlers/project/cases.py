"""The calls that were recorded, each under its own key."""

import asyncio
import inspect
from datetime import date
from decimal import Decimal
from functools import partial

import control
import outside
import payments
import values
from outside import Order

_ORDER = Order(812, Decimal("19.90"), ("gift",))
_PARCEL = {"weight": "1.5", "sent": "2024-04-02"}
_ERRORS = ("own", "key", "file", "json", "objects")
_OPTIONS = {
    "stream": {"stream": True},
    "n": {"n": 3},
    "sampling": {"temperature": 0, "stop": ("\n",), "logit_bias": {50256: -100}},
    "json": {"response_format": {"type": "json_object"}},
}


class Killed(BaseException):
    """Leaves a decision as the death of its process would."""


def _each(handler, names, prefix=""):
    return {f"{prefix}{handler.__name__}/{name}": partial(handler, name) for name in names}


def _plain(*handlers, prefix=""):
    return {prefix + handler.__name__: handler for handler in handlers}


def _given(prefix=""):
    return {
        f"{prefix}given/{name}": partial(payments.given, details)
        for name, details in payments.DETAILS.items()
    }


_ENDED = {
    **_plain(values.as_json, values.returns_an_iterator, values.sends_a_range),
    **_plain(values.clock_and_chance, values.opaque_effect, values.keyword_effect),
    **_each(values.passes, values.assorted()),
    "unannotated_input": partial(values.unannotated_input, _ORDER, {812: 3}, day=date(2024, 3, 30)),
    "annotated": partial(values.annotated, values.Customer(fullName="ann"), day=date(2024, 3, 30)),
    "changes_its_input": lambda key: values.changes_its_input({"items": ["desk"]}, key=key),
    **_each(control.catches, _ERRORS),
    **_each(control.lets_through, _ERRORS),
    **_plain(control.raises_itself, control.returns_no_json, control.catches_a_refused_value),
    **_plain(control.gathers, control.gathers_chains, control.reasons, control.calls_tools),
    **_plain(control.returns_the_reply, control.catches_a_model_error),
    **{f"with_options/{name}": partial(control.with_options, o) for name, o in _OPTIONS.items()},
    "remembers": partial(control.remembers, "ann", "4 Elm Row", subject="ann"),
    "recalls": partial(control.recalls, "ann", subject="ann"),
    "remembers_async": partial(control.remembers_async, "ann"),
    **_plain(control.recalls_what_it_wrote, control.remembers_in_an_effect),
    "delegates": partial(control.delegates, _PARCEL),
    **_given(),
    **_each(payments.sends, payments.DETAILS),
    **_each(payments.reads, payments.DETAILS),
    **_each(payments.returns, payments.DETAILS),
}
_KILLED_IN_PAY = {
    **_given("killed/"),
    **_each(payments.sends, payments.DETAILS, "killed/"),
    **_plain(payments.bills, payments.asks_later, payments.pays_async, prefix="killed/"),
}
_TIMED_OUT_IN_STOCK = {
    **_each(payments.reads, payments.DETAILS, "timed-out/"),
    **_plain(payments.signs_in, payments.pays_twice, prefix="timed-out/"),
}
_TIMED_OUT_IN_PAY = {"timed-out/sends": partial(payments.sends, "ordinary")}
_KILLED_IN_MAIL = {"killed/mails": payments.mails}

CALLS = _ENDED | _KILLED_IN_PAY | _TIMED_OUT_IN_STOCK | _TIMED_OUT_IN_PAY | _KILLED_IN_MAIL
FAULTS = {
    **{key: {"pay": Killed()} for key in _KILLED_IN_PAY},
    **{key: {"stock": TimeoutError("The warehouse is slow.")} for key in _TIMED_OUT_IN_STOCK},
    **{key: {"pay": TimeoutError("The bank is slow.")} for key in _TIMED_OUT_IN_PAY},
    **{key: {"mail": Killed()} for key in _KILLED_IN_MAIL},
}
"""By key: what went wrong at the first try."""


def attempt(key, faults=None):
    """Call a case's handler. Return how it came out, and the services that it called."""
    outside.faults, outside.calls = faults or {}, []
    try:
        decision = CALLS[key](key=key)
        if inspect.isawaitable(decision):
            decision = asyncio.run(decision)
        outcome = {"result": repr(decision.result)}
    except (Exception, Killed) as error:  # noqa: BLE001 - raising is one way to come out.
        outcome = {"error": type(error).__name__, "message": str(error)}
    return outcome | {"calls": outside.calls}
