"""A transient failure excuses bad feedback, so an ordinary result must never pass for one."""

import errno
import http.client
import socket
import ssl
import urllib.error

import aiohttp
import httpx
import openai
import pydantic
import pytest
import requests

from minutebook.memory.decisions import codec
from minutebook.memory.decisions.decision import Call
from minutebook.memory.feedback.transient import is_transient

FAILURES = [
    "503 Service Unavailable",
    "HTTP/1.1 502",
    "Error: 429",
    {"status": 503},
    {"StatusCode": "429"},
    {"error": "upstream timed out"},
    {"error": {"code": 503}},
    {"error": "Oops", "code": 500},
    {"status": 529},
    {"status": "522 Connection timed out"},
    {"error": {"type": "overloaded_error"}},
    {"error": "getaddrinfo ENOTFOUND shop.test"},
    "HTTP 520",
]
RESULTS = [
    "500 points",
    "429 Main Street",
    {"sku": "lamp", "status": "unavailable"},
    {"status": "temporarily suspended"},
    {"code": 500, "name": "Gift card"},
    {"error": None, "status": 200},
    {"error": "No such order"},
    {"error": "No order 503. Try again with another.", "status": 404},
    {"error": "The limit is 500"},
    "512",
]


@pytest.mark.parametrize("reply", FAILURES + RESULTS, ids=str)
def test_a_tools_reply_is_transient_only_if_it_reports_one(reply):
    assert is_transient(Call(1, "tool", "look_up", {}, reply=reply)) == (reply in FAILURES)


URL = "http://127.0.0.1/orders/503"
REQUEST = httpx.Request("GET", URL)


class Shop(pydantic.BaseModel):
    timeout: int


class LineDownError(ConnectionError):
    pass


def caught(function, *arguments):
    with pytest.raises(Exception, match=r".") as raised:
        function(*arguments)
    return raised.value


def wrapping(cause):
    error = RuntimeError("The lookup failed.")
    error.__cause__ = cause
    return error


def answered(status):
    """What each HTTP client raises for a status."""
    response, old = httpx.Response(status, request=REQUEST), requests.Response()
    old.status_code, old.url, old.reason = status, URL, "Try again"
    return [
        caught(response.raise_for_status),
        httpx.HTTPStatusError("No.", request=REQUEST, response=response),
        caught(old.raise_for_status),
        urllib.error.HTTPError(URL, status, "Try again", {}, None),
        aiohttp.ClientResponseError(aiohttp.RequestInfo(URL, "GET", {}, URL), (), status=status),
        openai.APIStatusError("No.", response=response, body=None),
        RuntimeError(f"The shop returned {status}."),
        wrapping(wrapping(caught(response.raise_for_status))),
    ]


def judged(error):
    recorded = codec.encode(error)
    call = Call(1, "tool", "look_up", {}, "raised", recorded.json, reply_types=recorded.types)
    return is_transient(call)


@pytest.mark.parametrize("status", [400, 404, 422, 408, 429, 500, 507, 520, 522, 529, 599])
def test_an_http_error_is_judged_by_its_status(status):
    assert [judged(error) for error in answered(status)] == [status not in (400, 404, 422)] * 8


@pytest.mark.parametrize(
    "error",
    [
        socket.gaierror(-2, "Name or service not known"),
        OSError(errno.ENETUNREACH, "Network is unreachable"),
        BrokenPipeError(),
        TimeoutError(),
        LineDownError(),
        ssl.SSLEOFError(8, "EOF occurred in violation of protocol"),
        http.client.RemoteDisconnected("Remote end closed connection without response"),
        http.client.IncompleteRead(b"ab", 9),
        urllib.error.URLError(socket.gaierror(-2, "Name or service not known")),
        httpx.ConnectError(""),
        httpx.ReadError(""),
        httpx.PoolTimeout(""),
        httpx.RemoteProtocolError("peer closed connection"),
        requests.ConnectionError(),
        requests.exceptions.ChunkedEncodingError(),
        aiohttp.ServerDisconnectedError(),
        aiohttp.ClientPayloadError("Response payload is not completed"),
        openai.APIConnectionError(message="", request=REQUEST),
        wrapping(socket.gaierror(-3, "")),
    ],
    ids=repr,
)
def test_a_network_error_is_transient(error):
    assert judged(error)


@pytest.mark.parametrize(
    "error",
    [
        caught(Shop.model_validate, {"timeout": "503 seconds"}),
        ValueError("The timeout must be under 500."),
        KeyError("503"),
        RuntimeError("The limit is 500."),
        FileNotFoundError(errno.ENOENT, "No such file or directory"),
        httpx.UnsupportedProtocol("The URL has no scheme."),
        requests.exceptions.InvalidURL("No host supplied"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_mistake_in_the_call_is_not(error):
    assert not judged(error)


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("OverloadedError", {"status_code": 529}, True),
        ("APIConnectionError", {}, True),
        ("NotFoundError", {"status_code": 404}, False),
    ],
)
def test_an_error_from_a_library_that_is_not_imported_here(name, fields, expected):
    reply = {"type": f"anthropic:{name}", "message": "No.", "arguments": [], "fields": fields}
    assert is_transient(Call(1, "tool", "ask", {}, "raised", reply)) == expected
