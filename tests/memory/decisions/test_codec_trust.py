import dataclasses
import json
import runpy
import subprocess
import sys
from collections import deque
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.memory.decisions.codec import (
    Encoded,
    RestoreError,
    decode,
    encode,
    same_types,
    unrestorable,
)
from minutebook.memory.decisions.codec.kinds import BY_NAME

SHOP = """
import dataclasses, json, sys
from minutebook.memory.decisions.codec import Encoded, decode, encode

@dataclasses.dataclass
class Order:
    number: int

if __name__ == "__main__":
    assert decode(Encoded(*json.loads(sys.argv[1])), trust="loaded") == Order(1)
    print(json.dumps(dataclasses.astuple(encode(Order(2)))))
"""


def naming(kind, module, name, view):
    return Encoded(view, {"kind": kind, "class": {"__module__": module, "name": name}})


def test_a_class_in_a_script_is_found_under_either_name(tmp_path):
    (script := tmp_path / "codec_shop.py").write_text(SHOP)
    order = runpy.run_path(script, run_name="codec_shop")["Order"]
    recorded = json.dumps(dataclasses.astuple(encode(order(1))))
    printed = subprocess.check_output([sys.executable, script, recorded])
    assert decode(Encoded(*json.loads(printed)), trust="loaded") == order(2)


def test_the_newest_class_of_a_function_is_used():
    def define():
        @dataclasses.dataclass(slots=True)
        class Local:
            number: int

        return Local

    older, newer = define(), define()
    assert decode(encode(older(1)), trust="loaded") == newer(1)


def test_a_module_is_imported_only_with_that_trust(tmp_path, monkeypatch):
    (tmp_path / "codec_depot.py").write_text(SHOP)
    monkeypatch.syspath_prepend(tmp_path)
    encoded = naming("dataclass", "codec_depot", "Order", {"number": 1})
    with pytest.raises(RestoreError, match=r"codec_depot\.Order is not loaded"):
        decode(encoded, trust="loaded")
    assert "codec_depot" not in sys.modules
    assert decode(encoded, trust="import") == sys.modules.pop("codec_depot").Order(1)


def test_the_server_restores_our_own_dataclasses():
    assert decode(encode(Encoded(1, (2,))), trust="builtin") == Encoded(1, (2,))


def test_a_class_with_a_finalizer_is_built_only_in_the_sandbox():
    class Lease:
        def __del__(self):
            pass

    with pytest.raises(RestoreError, match="__del__"):
        decode(encode(Lease()), trust="loaded")
    assert type(decode(encode(Lease()), trust="import")) is Lease


def test_none_of_a_classs_code_runs():
    calls = []

    class WatchedError(Exception):
        def __new__(cls):
            calls.append("new")
            return super().__new__(cls)

        def __setattr__(self, name, value):
            calls.append("set")

        def __str__(self):
            calls.append("str")
            return ""

    error = WatchedError()
    vars(error)["code"] = 1
    encoded = encode(error)
    calls.clear()
    assert (decode(encoded, trust="builtin").code, calls) == (1, [])


def amplified(depth):
    node = "plain"
    for _ in range(depth):
        node = {"patch": {"whole": [0] * 10}, "each": node}
    return Encoded(0, node)


def misplaced():
    encoded = encode(UnicodeDecodeError("utf-8", b"a", 5, 6, "bad"))
    encoded.types["patch"]["fields"]["fields"]["lost"]["start"] = -(10**12)
    return encoded


@pytest.mark.parametrize("trust", ["builtin", "loaded"])
@pytest.mark.parametrize(
    "encoded",
    [
        naming("object", "os", "system", {}),
        naming("object", "subprocess", "Popen", {}),
        naming("tuple", "io", "FileIO", ["a"]),
        naming("exception", "builtins", "dict", {"arguments": [], "fields": {}}),
        Encoded("eval", {"kind": "type"}),
        Encoded(10**12, {"kind": "bytes"}),
        Encoded("1e999999999", {"kind": "Fraction"}),
        Encoded("../../etc/hostname", {"kind": "ZoneInfo"}),
        Encoded([0, 10**12, 1], {"kind": "tuple", "of": {"kind": "range"}}),
        Encoded([number * (2**61 - 1) for number in range(1000)], {"kind": "set"}),
        Encoded(
            [],
            {
                "kind": "numpy:ndarray",
                "details": {"json": {"dtype": "U99999999", "shape": [9]}, "types": "plain"},
            },
        ),
        Encoded(1, {"from_a_newer_release": 1}),
        Encoded(1, None),
        amplified(30),
        misplaced(),
    ],
)
def test_a_malformed_record_is_refused(encoded, trust):
    with pytest.raises(RestoreError, match="cannot be restored"):
        decode(encoded, trust=trust)


SAMPLE = encode(
    [
        {1: Decimal(1), "1": deque([b"\xff"], 2), (1,): {datetime(2026, 1, 1, tzinfo=UTC)}},
        ExceptionGroup("some", [OSError(2, "gone", "a"), KeyError(Encoded(1, ()))]),
        pydantic.RootModel[list[int]]([1]),
        np.arange(2),
    ]
)
JUNK = st.recursive(
    st.none() | st.integers() | st.sampled_from(["plain", *BY_NAME]),
    lambda parts: (
        st.lists(parts, max_size=2)
        | st.dictionaries(st.sampled_from(["kind", "each", "of", "order", "variants"]), parts)
    ),
    max_leaves=3,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.data(), JUNK)
def test_any_damage_gives_a_value_or_a_one_line_error(data, junk):
    record = json.loads(json.dumps([SAMPLE.json, SAMPLE.types]))
    found = list(places(record))
    container, key = found[data.draw(st.integers(0, len(found) - 1))]
    container[key] = junk
    assert same_types(record[1], record[1])
    refusal = None
    try:
        decode(Encoded(*record), trust="loaded")
    except RestoreError as error:
        refusal = str(error)
    assert "\n" not in (refusal or "")
    assert refusal or not unrestorable(record[1])
