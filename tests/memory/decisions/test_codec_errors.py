import asyncio
import dataclasses
import json
import sqlite3
import subprocess
import threading
import traceback
import urllib.error
import urllib.request
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pydantic
import pytest
import requests
from pydantic_core import PydanticCustomError

from minutebook.events import encoding
from minutebook.memory.decisions.codec import (
    Encoded,
    RestoreError,
    decode,
    encode,
    opaque,
    same_types,
    unrestorable,
)
from minutebook.memory.model import ModelError


class OddError(Exception):
    __slots__ = ("order",)

    def __new__(cls, order, *, amount):
        return super().__new__(cls)

    def __init__(self, order, *, amount):
        super().__init__(f"order {order}")
        self.order, self.amount = order, amount


@dataclasses.dataclass(frozen=True)
class DeclinedError(Exception):
    amount: Decimal


class MixedError(ValueError, OSError):
    pass


class Signup(pydantic.BaseModel):
    age: int = pydantic.Field(gt=0)
    tags: list[str]
    name: str
    password: str

    @pydantic.field_validator("name")
    @classmethod
    def known(cls, name):
        raise ValueError(f"who is {name}?")

    @pydantic.field_validator("password")
    @classmethod
    def strong(cls, password):
        raise PydanticCustomError("weak", "Under {least} letters", {"least": 8})


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        body = b'{"error": {"message": "slow down", "code": "rate"}}'
        self.send_response(302 if self.path == "/old" else 429)
        for header in ("Location", "/new"), ("Retry-After", "7"), ("Set-Cookie", "a=b"):
            self.send_header(*header)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def url():
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def raised(function, *args, **kwargs):
    with pytest.raises(BaseException) as caught:  # noqa: PT011
        function(*args, **kwargs)
    return caught.value


def restored(error, trust="loaded", exact=True, on_use=None):
    """Also checks what holds of every exception."""
    encoded = encode(error)
    assert encoding.encode(encoded.json) == encoding.encode(plain_error(error))
    assert unrestorable(encoded.types) is None
    stored = Encoded(*encoding.decode(encoding.encode([encoded.json, encoded.types])))
    uses = []
    copy = decode(stored, trust=trust, on_use=on_use or uses.append)
    assert (type(copy) if exact else type(copy).__base__) is type(error)
    assert str(copy) == str(error)
    again = encode(copy)
    assert (again.json, uses) == (encoded.json, [])
    assert same_types(again.types, encoded.types)
    return copy


@pytest.mark.parametrize("trust", ["builtin", "loaded"])
@pytest.mark.parametrize(
    ("error", "names"),
    [
        (raised(open, "/no/such/file"), "errno strerror filename filename2"),
        (OSError("no number"), "errno"),
        (BlockingIOError(11, "busy", 3), "characters_written"),
        (KeyError((1, 2)), ""),
        (raised(b"\xff".decode), "encoding object start end reason"),
        (raised("\ud800".encode), "object start"),
        (raised(json.loads, "{"), "msg doc pos lineno"),
        (raised(compile, "a b", "f.py", "exec"), "lineno text offset"),
        (raised(__import__, "no_such_module"), "name"),
        (subprocess.CalledProcessError(2, ["ls"], b"\xff"), "returncode cmd stdout stderr"),
        (StopIteration({1}), "value"),
        (SystemExit(3), "code"),
        (asyncio.CancelledError("stop"), ""),
        (
            ExceptionGroup("both", [KeyError(1), ExceptionGroup("one", (OSError(2, "x"),))]),
            "message exceptions",
        ),
        (OddError(7, amount=Decimal(1)), "order amount"),
        (DeclinedError(Decimal(1)), "amount"),
        (MixedError("a"), "errno"),
        (raised(sqlite3.connect(":memory:").execute, "nonsense"), "sqlite_errorcode"),
        (ModelError("busy", transient=True, wait=1.5), "transient wait busy"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_exception_keeps_its_class_arguments_and_attributes(error, names, trust):
    copy = restored(error, trust)
    for name in ("args", *names.split()):
        assert repr(getattr(copy, name)) == repr(getattr(error, name))


def test_notes_and_the_cause_are_kept():
    error = RuntimeError("outer")
    error.add_note("try later")
    error.__cause__ = KeyError("inner")
    copy = restored(error)
    assert (copy.__notes__, repr(copy.__cause__)) == (["try later"], "KeyError('inner')")


@pytest.mark.parametrize("as_json", [False, True])
def test_a_validation_error_keeps_its_lines(as_json):
    given = {"age": 0, "tags": 1, "name": "Bo", "password": "abc"}
    if as_json:
        error = raised(Signup.model_validate_json, json.dumps(given))
    else:
        error = raised(Signup, **given)
    assert repr(restored(error).errors()) == repr(error.errors())
    assert b'{"password":"abc"}' in encoding.encode(encode(error).types)


@pytest.mark.parametrize("library", ["httpx", "requests"])
def test_an_http_error_keeps_its_response_and_request(url, library):
    headers = {"Authorization": "Basic abc"}
    if library == "httpx":
        response = httpx.get(f"{url}/old", headers=headers, follow_redirects=True, trust_env=False)
    else:
        with requests.Session() as session:
            session.trust_env = False
            response = session.get(f"{url}/old", headers=headers)
    error = raised(response.raise_for_status)
    copy = restored(error)
    assert copy.request.url == f"{url}/new"
    for answer in (copy.response, decode(encode(response), trust="loaded")):
        assert type(answer) is type(response)
        for name in ("status_code", "headers", "text", "url", "elapsed", "encoding"):
            assert getattr(answer, name) == getattr(response, name)
        assert (answer.json(), answer.cookies["a"]) == (response.json(), "b")
        assert answer.history[0].status_code == 302
        assert str(raised(answer.raise_for_status)) == str(error)
        answer.close()
    sidecar = encoding.encode(encode(error).types)
    assert b'["Authorization","Basic abc"]' in sidecar or b'"Authorization":"Basic abc"' in sidecar


def test_a_streamed_response_is_left_unread(url):
    with httpx.stream("GET", url, trust_env=False) as response:
        assert unrestorable(encode(response).types)
        copy = restored(raised(response.raise_for_status))
        assert b"slow down" in response.read()
    assert copy.response.status_code == 429
    with pytest.raises(RestoreError):
        copy.response.read()


def test_an_error_of_urllib_keeps_all_but_its_unread_body(url):
    error = raised(urllib.request.build_opener(urllib.request.ProxyHandler({})).open, url)
    copy = restored(error)
    assert (copy.code, copy.status, copy.reason) == (429, 429, "Too Many Requests")
    assert copy.headers["retry-after"] == "7"
    assert b"slow down" in error.read()
    with pytest.raises(RestoreError):
        copy.read()


def test_an_error_of_the_openai_sdk_keeps_its_response(url):
    import openai

    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=url, api_key="none", max_retries=0, http_client=http) as client:
        copy = restored(raised(client.models.list))
    assert type(copy) is openai.RateLimitError
    assert (copy.status_code, copy.code, copy.body["message"]) == (429, "rate", "slow down")
    assert copy.response.headers["retry-after"] == "7"


def test_an_error_of_psycopg_keeps_its_diagnostics(owner):
    error = raised(owner.execute, "select 1 / 0")
    copy = restored(error)
    assert (copy.sqlstate, copy.diag.message_primary) == ("22012", "division by zero")
    assert error.pgresult is not None


@pytest.mark.parametrize(
    "use",
    [bool, str, repr, len, hash, json.dumps, lambda part: part.locked(), lambda part: part == 1],
)
def test_only_using_an_unrestorable_attribute_fails_and_is_reported(use):
    error = RuntimeError("stuck")
    error.code, error.guard = 7, threading.Lock()
    uses = []
    copy = restored(error, on_use=uses.append)
    assert (copy.code, uses) == (7, [])
    with pytest.raises(RestoreError, match=r"threading\.lock") as caught:
        use(copy.guard)
    assert uses[-1] is caught.value


def test_a_message_that_shows_an_unrestorable_argument_is_kept():
    restored(ValueError(threading.Lock()))
    copy = restored(ValueError({"code": 7, "guard": threading.Lock()}), exact=False)
    assert copy.args[0]["code"] == 7


def test_a_cause_of_a_missing_class_can_be_printed_but_not_used():
    error = RuntimeError("outer")
    error.__cause__ = OddError(1, amount=2)
    encoded = encode(error)
    types = json.loads(json.dumps(encoded.types).replace('"OddError"', '"GoneError"'))
    uses = []
    copy = decode(Encoded(encoded.json, types), trust="loaded", on_use=uses.append)
    assert "order 1" in "".join(traceback.format_exception(copy))
    assert not uses
    with pytest.raises(RestoreError, match="GoneError is not loaded"):
        isinstance(copy.__cause__, KeyError)


def test_an_exception_that_holds_itself_is_restored():
    error = RuntimeError("loop")
    error.__cause__ = error.origin = error
    assert restored(error).args == ("loop",)


def test_an_exception_that_is_left_out_keeps_the_start_of_its_view():
    view = opaque(ValueError("a" * 10**6), "too large").json
    assert view["type"] == "builtins:ValueError"
    assert view["message"].startswith("aaa")
    assert len(encoding.encode(view)) < 10_000


def plain_error(error):
    """An exception as version 0.1 recorded it."""
    kind, scalar = type(error), bool | int | float | str | None
    return {
        "type": f"{kind.__module__}:{kind.__qualname__}",
        "message": str(error),
        "arguments": [value if isinstance(value, scalar) else str(value) for value in error.args],
        "fields": {name: v for name, v in vars(error).items() if isinstance(v, scalar)},
    }
