"""Handlers that rely on values turning into JSON, or on annotations reviving them."""

from collections import Counter, OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from fractions import Fraction
from ipaddress import ip_address
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

from outside import Order, agent, fetch, greeting
from pydantic import BaseModel, Field, SecretStr, computed_field, field_serializer

Point = namedtuple("Point", "x y")


class Tier(Enum):
    GOLD = "gold"


class Priority(IntEnum):
    HIGH = 1


@dataclass
class Parcel:
    weight: Decimal
    sent: date


class Customer(BaseModel):
    name: str = Field(alias="fullName")
    tier: Tier = Tier.GOLD
    since: date = date(2020, 2, 29)


class Invoice(BaseModel):
    cents: int
    pin: SecretStr = SecretStr("0000")

    @field_serializer("cents")
    def _in_euros(self, cents):
        return f"{cents / 100:.2f}"

    @computed_field
    @property
    def large(self) -> bool:
        return self.cents > 1000


def assorted():
    return {
        "decimal": Decimal("19.90"),
        "exponent": Decimal("1E+3"),
        "fraction": Fraction(1, 3),
        "keys": {812: "int", 1.5: "float", True: "bool", None: "none"},
        "tuple": (1, (2, 3)),
        "point": Point(1, 2),
        "set": {8, 1, 16},
        "frozenset": frozenset({2}),
        "date": date(2024, 3, 30),
        "utc": datetime(2024, 3, 30, 9, tzinfo=UTC),
        "berlin": datetime(2024, 3, 30, 9, 0, 0, 1500, tzinfo=ZoneInfo("Europe/Berlin")),
        "naive": datetime.fromisoformat("2024-03-30 09:00"),
        "time": time(9, 30),
        "duration": timedelta(days=1, seconds=90),
        "uuid": UUID(int=7),
        "path": Path("/orders/812"),
        "address": ip_address("192.0.2.1"),
        "bytes": b"plain text",
        "enums": [Tier.GOLD, Priority.HIGH],
        "floats": [1.0, -0.0, 1e300, float("inf")],
        "large": 2**70,
        "complex": 1 + 2j,
        "mappings": [Counter("aab"), OrderedDict(b=1, a=2), defaultdict(list, a=[1])],
        "dataclass": Parcel(Decimal("1.5"), date(2024, 4, 2)),
        "aliased": Customer(fullName="Ann Lee"),
        "serialized": Invoice(cents=1990),
    }


@agent.decides
def as_json(d):
    price = d.tool("price", lambda: Decimal("19.90"))
    stock = d.tool("stock", lambda: {812: 3})
    sizes = d.tool("sizes", lambda: ("S", "M"))
    sizes.append("L")
    day = d.tool("day", lambda: date(2024, 3, 30))
    colours = d.tool("colours", lambda: {"red"})
    parcel = d.tool("parcel", lambda: Parcel(Decimal("1.5"), date(2024, 4, 2)))
    return ["€" + price, stock["812"], sizes, day[:4], colours[0], parcel["sent"].split("-")]


@agent.decides
def passes(d, name):
    """Sends one value as an argument, reads it as a tool's result, and returns it."""
    value = assorted()[name]
    return [repr(d.tool("fetch", fetch, value)), value]


@agent.decides
def unannotated_input(d, order, stock, *, day):
    return f"{order['total']} {order['tags'] + ['new']} {stock['812']} {day[:7]}"


def find_order(number) -> Order:
    return Order(number, Decimal("19.90"), ("gift",))


def find_parcels() -> dict[int, list[Parcel]]:
    return {812: [Parcel(Decimal("1.5"), date(2024, 4, 2))]}


def misannotated() -> Order:
    return {"error": "not found"}


@agent.decides
def annotated(d, customer: Customer, *, day: date) -> Order:
    order = d.tool("find_order", find_order, 812)
    (parcel,) = d.tool("find_parcels", find_parcels)[order.number]
    missing = d.tool("misannotated", misannotated)["error"]
    tags = (*order.tags, greeting(customer.name), customer.tier.name, missing)
    return Order((parcel.sent - day).days, order.total * parcel.weight, tags)


@agent.decides
def changes_its_input(d, basket):
    basket["items"].append(d.tool("fetch", fetch, "lamp"))
    return basket


@agent.decides
def returns_an_iterator(d):
    return map(str.upper, d.tool("names", lambda: (name for name in ("ann", "bo"))))


@agent.decides
def sends_a_range(d):
    """Version 0.1 refused the argument."""
    return d.tool("count", lambda numbers: "counted", range(3))


@agent.decides
def clock_and_chance(d):
    return d.now() + timedelta(days=30), d.random() < 0.5


class Receipt:
    def __repr__(self):
        return "<Receipt 7>"


@agent.decides
def opaque_effect(d):
    return d.effect("print", Receipt).strip("<>")


@agent.decides
def keyword_effect(d):
    sent = d.effect("post", lambda **payload: payload, order=812)
    return sent["order"], len(sent["idempotency_key"])
