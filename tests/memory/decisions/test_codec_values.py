import array
import dataclasses
import enum
import io
import ipaddress
import os
import re
import sqlite3
import subprocess
import sys
import threading
import time as clock
import warnings
from collections import ChainMap, Counter, OrderedDict, UserDict, defaultdict, deque, namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from types import MappingProxyType, SimpleNamespace
from typing import Any, Generic, Literal, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import httpx
import numpy as np
import pydantic
import pytest
import pytz
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pydantic import BaseModel, Field, SecretBytes, SecretStr

from minutebook.events import encoding
from minutebook.events.errors import MinutebookError
from minutebook.events.limits import DEEPEST, check_value
from minutebook.events.redaction import redact
from minutebook.memory.decisions.codec import (
    PLAIN,
    Encoded,
    RestoreError,
    decode,
    encode,
    opaque,
    same_types,
    unrestorable,
)
from minutebook.memory.decisions.values import plain

T = TypeVar("T")
BERLIN = ZoneInfo("Europe/Berlin")
Point = namedtuple("Point", "x y")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


class Size(enum.Enum):
    SMALL = (1, 2)
    LARGE = "l"


class Mode(enum.Flag):
    READ = 1
    WRITE = 2


class Tier(enum.StrEnum):
    GOLD = "gold"


class Cents(int):
    def __new__(cls, amount, currency):
        value = super().__new__(cls, amount)
        value.currency = currency
        return value


class Name(str):
    __slots__ = ()


class Rows(list):
    pass


class Attributes(dict):
    def __init__(self, **entries):
        super().__init__(entries)
        self.__dict__ = self


class Doubling(OrderedDict):
    def __setitem__(self, key, value):
        super().__setitem__(key, value * 2)


@dataclasses.dataclass
class Box(Generic[T]):
    content: T


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    amount: Decimal
    note: str | None = None


@dataclasses.dataclass
class Taxed:
    price: int
    tax: int = dataclasses.field(init=False)

    def __post_init__(self):
        self.price += 1
        self.tax = self.price // 5
        self.seen = {self.price}


class Plain:
    __slots__ = ("__dict__", "__hidden", "empty", "unset")

    def __init__(self, value):
        self.value, self.__hidden, self.empty = value, (1,), None

    def __repr__(self):
        return f"Plain({self.value!r}, {self.__hidden}, {self.empty}, {hasattr(self, 'unset')})"


class Holder(BaseModel):
    content: Any


class Account(BaseModel, extra="allow"):
    number: int = Field(alias="accountNumber")
    balance: Decimal = Decimal(0)
    password: str = Field("hunter2", exclude=True)
    tags: set[str] = set()
    opened: datetime | None = None
    _visits: int = pydantic.PrivateAttr(0)

    @pydantic.field_validator("number")
    @classmethod
    def shifted(cls, number):
        return number + 1

    @pydantic.field_serializer("balance")
    def rounded(self, balance):
        return f"{balance:.0f} EUR"


class Page(BaseModel, Generic[T]):
    items: list[T]


class Terse(BaseModel):
    text: str

    @pydantic.model_serializer
    def initial(self):
        return self.text[0]


@pydantic.dataclasses.dataclass
class Checked:
    day: date = Field(serialization_alias="on")


def account():
    value = Account(accountNumber=1, balance="1.25", tags={"a"}, opened="2026-01-01T00:00+02:00")
    value.other, value._visits = (1, 2), 3
    return value


def stored(value):
    """As it comes back from the log."""
    encoded = encode(value)
    check_value(encoded.json, "The view")
    check_value(encoded.types, "The sidecar")
    return Encoded(*encoding.decode(encoding.encode([encoded.json, encoded.types])))


def described(value):
    """All that can tell two values apart, down to their parts' classes."""
    cls = type(value)
    if isinstance(value, set | frozenset):
        return cls, sorted(repr(described(part)) for part in value)
    if isinstance(value, dict):
        parts = [(described(key), described(part)) for key, part in value.items()]
        return cls, parts, getattr(value, "default_factory", None)
    if isinstance(value, list | tuple | deque):
        return cls, [described(part) for part in value], getattr(value, "maxlen", None)
    if isinstance(value, BaseModel):
        return cls, described(dict(sorted(value.__getstate__().items())))
    if isinstance(value, Box):
        return cls, described(value.content)
    if isinstance(value, np.ndarray):
        return cls, value.dtype, value.shape, repr(value.tolist())
    if isinstance(value, memoryview):
        return cls, value.tolist(), value.readonly
    if isinstance(value, io.BytesIO):
        return cls, value.getvalue(), value.tell()
    return cls, repr(value), repr(vars(value)) if cls in (Cents, Taxed) else None


def assert_restored(value, trust="loaded"):
    encoded = stored(value)
    assert unrestorable(encoded.types) is None
    restored = decode(encoded, trust=trust)
    assert described(restored) == described(value)
    again = encode(restored)
    assert encoding.encode(again.json) == encoding.encode(encoded.json)
    assert same_types(again.types, encoded.types)


def assert_shown_as_before(value):
    try:
        before = plain(value, "")
    except MinutebookError:
        return
    assert encoding.encode(encode(value).json) == encoding.encode(before)


STANDARD = [
    *(None, True, 10**4299, -0.0, float("nan"), float("-inf"), "\ud800", "a\ud83d\ude00"),
    *((), (1, (2,)), {1}, frozenset({(1, "a")}), {1: "a", "1": "b"}, {(1, 2): {None: 1}}),
    *({date(2026, 1, 1): 1, b"\xff": 2, 1.5: 3}, {"\ud83d\ude00": 1, "😀": 2}),
    *(OrderedDict(b=1, a=2), defaultdict(list, a=[1]), defaultdict(None), Counter("aab")),
    *(deque([1], 3), ChainMap({"a": 1}, {"a": 2}), MappingProxyType({"a": (1,)})),
    *(SimpleNamespace(a=b"x"), b"caf\xc3\xa9", b"\xff\x00", bytearray(b"\x80"), io.BytesIO(b"a")),
    *(memoryview(b"ab"), memoryview(b""), memoryview(array.array("i", [1])), array.array("d", [1])),
    *(1 + 2j, complex(-0.0, float("nan")), range(1, 10**30, 2), slice(None, "a")),
    *(Decimal("19.90"), Decimal("sNaN"), Fraction(-1, 3), Fraction(2), UUID(int=5)),
    *(Path("a/b"), PureWindowsPath("C:/a"), date.min, time(9, tzinfo=BERLIN), timedelta.min),
    *(timedelta.max, datetime.max, datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=BERLIN)),  # noqa: DTZ901
    *(UTC, timezone(timedelta(seconds=-61), "odd"), BERLIN, clock.gmtime(0)),
    datetime(1890, 1, 1, tzinfo=timezone(timedelta(seconds=3208, microseconds=1))),
    *(ipaddress.ip_address("::1"), ipaddress.ip_network("10.0.0.0/8")),
    *(ipaddress.ip_interface("10.0.0.1/8"), {1: 2}.keys(), {1: 2}.values(), {1: 2}.items()),
]
OTHERS = [
    *(re.compile("a+", re.I), re.compile(b"\xff"), Point(1, Decimal(2)), HTTPStatus.NOT_FOUND),
    *(Size.SMALL, Size.LARGE, Mode.READ | Mode.WRITE, Mode(0), Tier.GOLD, {Tier.GOLD: 1}),
    *(Cents(5, "EUR"), Name("a"), Rows([(1,)]), Attributes(a=1), Doubling(a=1), UserDict(a=1)),
    *(Box[int](1), Box({None: 1, (1, 2): 2}), Frozen(Decimal(1)), Taxed(9), Plain({1: 2})),
    *(account(), Holder(content=account()), Holder(content=float("nan")), Terse(text="abc")),
    *(Page[Frozen](items=[Frozen(Decimal(1))]), Page[list[int | None]](items=[[None]])),
    *(Page[Literal["a"]](items=["a"]), pydantic.RootModel[list[date]](["2026-01-01"])),
    *(Checked(day="2026-01-01"), Holder(content=np.arange(2)), Holder(content=b"\xff")),
    *(pydantic.HttpUrl("https://a.example"), pydantic.PostgresDsn("postgres://a:1,b:2/c")),
    *(SecretStr("a"), SecretBytes(b"\xff"), pydantic.Secret[int](1)),
    *(np.int64(1), np.longlong(1), np.float32(0.1), np.float64(0.1), np.bool_(True)),
    *(np.str_("a"), np.bytes_(b"a"), np.complex64(1j), np.longdouble(1) / 3),
    *(np.datetime64("2026-01-01T00:00:00.000000001"), np.timedelta64("NaT", "s")),
    *(np.zeros((0, 3)), np.array(1), np.array([[1], None, (2,)], object), np.array(["a"], "T")),
    np.array([(1, [0.5, 1], "a")], [("id", ">i2"), ("at", "f4", (2,)), ("name", "U3")]),
    np.array([(1, "2026-01-01")], [("id", "i2"), ("on", "M8[D]")])[0],
    *(pytz.utc, pytz.FixedOffset(60), pytz.timezone("Etc/GMT+1"), tz.tzutc(), tz.tzoffset("a", 60)),
    pytz.timezone("Europe/Berlin").localize(datetime(2026, 7, 1)),  # noqa: DTZ001
    datetime(2026, 7, 1, tzinfo=tz.gettz("Europe/Berlin")),
]


@pytest.mark.parametrize("value", STANDARD, ids=lambda value: type(value).__name__)
def test_a_standard_value_is_restored_with_no_trust(value):
    assert_restored(value, "builtin")
    if not isinstance(value, io.BytesIO):
        assert_shown_as_before(value)


@pytest.mark.parametrize("value", OTHERS, ids=lambda value: type(value).__name__)
def test_a_value_of_a_loaded_class_is_restored_and_the_server_refuses_it(value):
    assert_restored(value)
    assert_restored(Box([value, {"a": value}]))
    assert_shown_as_before(value)
    with pytest.raises(RestoreError, match="not restored here"):
        decode(stored(value), trust="builtin")


KEYS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.text(st.characters(), max_size=4)),
    *(st.sampled_from(["1", "null", "each", "kind", *Size, *Tier, HTTPStatus.OK]), st.uuids()),
    *(st.binary(max_size=4), st.decimals(allow_nan=False), st.fractions(), st.complex_numbers()),
    *(st.dates(), st.timedeltas(), st.ip_addresses(), st.tuples(st.integers(), st.none())),
    st.datetimes(timezones=st.sampled_from([None, UTC, BERLIN])),
    st.times(timezones=st.sampled_from([None, UTC, BERLIN])),
)


def values(most_in_set):
    def containers(parts):
        lists, dicts = st.lists(parts, max_size=3), st.dictionaries(KEYS, parts, max_size=3)
        return st.one_of(
            *(lists, lists.map(tuple), lists.map(deque), lists.map(Rows), st.builds(Box, parts)),
            *(dicts, dicts.map(OrderedDict), st.builds(Point, parts, parts)),
            st.builds(Holder, content=parts),
        )

    return st.recursive(KEYS | st.sets(KEYS, max_size=most_in_set), containers, max_leaves=8)


@seeded
@given(values(most_in_set=4))
def test_any_nesting_is_restored(value):
    assert_restored(value)


@seeded
@given(values(most_in_set=1))
def test_the_view_is_what_a_record_without_types_holds(value):
    assert_shown_as_before(value)


@seeded
@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.array_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=2),
    )
)
def test_any_array_is_restored(value):
    assert_restored(value)


def test_a_day_later_across_the_clock_change_is_the_same_hour():
    restored = decode(stored(datetime(2026, 3, 28, 9, tzinfo=BERLIN)), trust="builtin")
    assert (restored + timedelta(days=1)).isoformat() == "2026-03-29T09:00:00+02:00"


def test_a_response_of_the_openai_sdk_is_restored():
    from openai.types.chat import ChatCompletion

    message = {"role": "assistant", "content": "hi", "reasoning": "hm"}
    value = ChatCompletion.construct(id="1", created="now", choices=[{"message": message}])
    value._request_id = "req_1"
    with warnings.catch_warnings(record=True, action="always") as warned:
        restored = decode(stored(value), trust="loaded")
    assert (restored, restored._request_id, warned) == (value, "req_1", [])
    assert restored.choices[0].message.reasoning == "hm"


def test_a_model_gains_a_new_fields_default_but_not_a_deleted_field():
    value = account()
    del value.opened
    assert decode(stored(value), trust="loaded") == value
    older = pydantic.create_model("Growing", a=(int, 1))
    encoded = stored(older())
    newer = pydantic.create_model("Growing", a=(int, 1), b=(int, 2))
    assert decode(encoded, trust="loaded") == newer()


def test_a_sentinel_is_restored_as_itself():
    assert decode(stored([dataclasses.MISSING]), trust="loaded") == [dataclasses.MISSING]


def test_a_defaultdict_needs_its_factory_only_for_a_missing_key():
    value, uses = defaultdict(lambda: 1, a=(2,)), []
    restored = decode(stored(value), trust="builtin", on_use=uses.append)
    assert (type(restored), restored, encode(restored)) == (defaultdict, value, encode(value))
    assert not uses
    with pytest.raises(RestoreError, match="lambda") as caught:
        restored["b"]
    assert uses == [caught.value]


def test_a_row_of_sqlite_is_restored():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    row = connection.execute("""SELECT 1 AS id, x'ff' AS 'a"b'""").fetchone()
    assert decode(stored(row), trust="loaded") == row


def test_neither_side_shares_anything_with_the_record():
    value = {"rows": [[1]], "box": Holder(content=[1]), "plain": Plain([1])}
    encoded = encode(value)
    before = repr(encoded)
    for side in (value, decode(encoded, trust="loaded")):
        for part in (side["rows"][0], side["box"].content, side["plain"].value):
            part.append(2)
    assert repr(encoded) == before


def test_the_sidecar_does_not_grow_with_a_uniform_collection():
    def rows(count):
        row = [Frozen(Decimal(count)), datetime(2026, 1, 1, tzinfo=BERLIN)]
        return [row] * count, dict.fromkeys(range(count), row)

    assert encode(rows(10)).types == encode(rows(1000)).types
    assert encode([{"role": "user", "content": "é", "n": [1.5, None]}]).types == PLAIN


def test_the_sidecar_holds_only_what_the_view_lacks_and_under_its_own_name():
    sidecar = encoding.encode(encode([account(), SecretStr("s3"), Box("shown")]).types).decode()
    assert '"password":"hunter2"' in sidecar
    assert '"password":"s3"' in sidecar
    assert "shown" not in sidecar
    assert "2026" not in sidecar
    assert "sk-abc" in encode(b"\xffsk-abc").json


def test_a_named_tuples_password_is_found_by_redaction():
    value = namedtuple("Login", "user password")("ann", "Hunter2")
    assert "Hunter2" not in repr(redact(dataclasses.astuple(stored(value))))
    assert_restored(value)


def test_a_secret_keeps_its_value():
    assert decode(stored(Holder(content=SecretStr("a"))), trust="loaded").content == SecretStr("a")


def test_views_and_sidecars_are_the_same_in_every_process():
    program = """
import httpx, pydantic
from minutebook.memory.decisions.codec import encode
class Tagged(pydantic.BaseModel):
    tags: dict[str, set[str]]
words = set("abcdefgh")
print(encode([words | {1, None, b"a"}, Tagged(tags={"a": words}), httpx.Client(), print]))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert b"'<httpx.Client>'" in first


@pytest.mark.parametrize("wrap", [list, Box, Plain, lambda part: Holder(content=[part])])
def test_an_iterator_is_left_unread(wrap):
    numbers = (number for number in range(3))
    encoded = encode([numbers] if wrap is list else wrap(numbers))
    assert list(numbers) == [0, 1, 2]
    assert unrestorable(encoded.types)


def test_a_computed_field_is_not_left_cached():
    class Cart(BaseModel):
        prices: list[int]

        @pydantic.computed_field
        @cached_property
        def total(self) -> int:
            return sum(self.prices)

    cart = Cart(prices=[1])
    assert encode(Holder(content=cart)).json == {"content": {"prices": [1], "total": 1}}
    cart.prices.append(2)
    assert cart.total == 3


def test_what_cannot_be_restored_is_named_with_its_place():
    encoded = stored({"items": [1, 2, SimpleNamespace(guard=threading.Lock())]})
    assert encoded.json == {"items": [1, 2, {"guard": "<threading.lock>"}]}
    assert unrestorable(encoded.types) == "a threading.lock at items[2].guard"
    with pytest.raises(RestoreError, match=r"a threading\.lock at items\[2\]\.guard"):
        decode(encoded, trust="import")


def nested(depth, wrap):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


def cycle():
    value = []
    value.append(value)
    return value


class Unreadable:
    def __getattribute__(self, name):
        raise RuntimeError(name)


@pytest.mark.parametrize(
    "make",
    [
        *(cycle, object, httpx.Client, lambda: 10**4300, lambda: {10**4300: 1}, lambda: len),
        *(lambda: Plain(threading.Lock()), lambda: defaultdict(int, a=len), lambda: Box),
        *(lambda: os.stat_result(range(10)), lambda: np.broadcast_to(0, (10**5, 10**5))),
        lambda: nested(DEEPEST + 1, lambda part: [part]),
        lambda: nested(DEEPEST, Box),
        lambda: nested(5000, lambda part: (part,)),
        lambda: nested(5000, lambda part: frozenset([part])),
        lambda: nested(150, lambda part: Holder(content=part)),
        lambda: Plain(nested(60, lambda part: [part, part])),
        lambda: [0] * (9 * 10**6),
    ],
)
def test_an_opaque_value_can_be_stored_and_is_not_restored(make):
    encoded = stored(make())
    assert "0x" not in repr(encoded)
    assert unrestorable(encoded.types)
    with pytest.raises(RestoreError):
        decode(encoded, trust="import")


def test_encoding_runs_none_of_an_objects_hooks():
    assert type(decode(stored(Unreadable()), trust="loaded")) is Unreadable


def test_plain_json_may_be_as_deep_as_an_event():
    assert stored(nested(DEEPEST, lambda part: [part])).types == PLAIN


def test_a_value_that_is_left_out_says_why():
    encoded = opaque([1], "over 16 MB")
    assert (encoded.json, unrestorable(encoded.types)) == ("<list>", "a list (over 16 MB)")


def test_same_types_minds_types_but_neither_key_order_nor_modules():
    def same(a, b):
        return same_types(encode(a).types, encode(b).types)

    moved = dataclasses.make_dataclass("Box", ["content"])
    assert same({"a": (1,), "b": {2}}, {"b": {2}, "a": (1,)})
    assert same([{"a": (), "b": ()}] * 2, [{"a": (), "b": ()}, {"b": (), "a": ()}])
    assert same(Box(1), moved(1))
    assert not same(Decimal("39.80"), "39.80")
    assert not same([1], (1,))
    assert not same({1: 1}, {"1": 1})
    assert not same(SecretStr("a"), SecretStr("b"))
