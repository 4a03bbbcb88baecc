"""Types of pydantic, the HTTP clients and the time zone libraries."""

import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from http.cookiejar import CookieJar
from typing import Any

from pydantic_core import MultiHostUrl, TzInfo, Url, to_jsonable_python

from minutebook.memory.decisions.codec.classes import instance
from minutebook.memory.decisions.codec.kinds.base import Kind, construct


def _secret(name: str) -> Kind:
    """Return the kind of a pydantic secret. Its value is stored under a key that is redacted."""
    return Kind(
        f"pydantic.types:{name}",
        lambda secret: to_jsonable_python(secret._display()),
        str,
        lambda cls, _, password=None: instance(cls, {"_secret_value": password}),
        lambda secret: {"password": secret.get_secret_value()},
        covers=("_secret_value",),
    )


def _url(parse: Any, text: str) -> Any:
    url = parse(text)
    return url if str(url) == text else parse(text, preserve_empty_path=True)


def _urls(core: type, wrapper: str) -> Iterator[Kind]:
    yield Kind(core, str, str, _url)
    yield Kind(
        f"pydantic.networks:{wrapper}",
        str,
        str,
        lambda cls, text: instance(cls, {"_url": _url(core, text)}),
        covers=("_url",),
    )


def _message(base: str, names: str, detach: Callable[[Any], None]) -> Kind:
    """Return the kind of an HTTP request or response, which is stored without its connection.

    `names` are the attributes to keep, and `detach` sets the others. A response whose body is
    still unread keeps its stream, which is opaque.
    """
    fields = {name.lstrip("_"): name for name in names.split()}

    def state(value: Any) -> dict[str, Any]:
        held = vars(value)
        found = {field: held[name] for field, name in fields.items() if name in held}
        if "extensions" in found:
            kept = ("http_version", "reason_phrase", "timeout")
            found["extensions"] = {k: v for k, v in found["extensions"].items() if k in kept}
        if "status_code" in found and found.get("content", False) is False:
            found |= {name: held[name] for name in ("stream", "raw") if name in held}
        return found

    def built(cls: type, found: dict[str, Any]) -> Any:
        value: Any = object.__new__(cls)
        detach(value)
        vars(value).update({fields.get(field, field): part for field, part in found.items()})
        return value

    return Kind(base, state, dict, built, covers=None)


def _httpx(module: str) -> Iterator[Kind]:
    def detach(value: Any) -> None:
        value.__setstate__({})

    def pairs(headers: Any) -> list[list[str]]:
        return [[part.decode(headers.encoding) for part in pair] for pair in headers.raw]

    yield Kind(f"{module}:URL", str, str, covers=None)
    yield Kind(
        f"{module}:Headers",
        pairs,
        list,
        lambda cls, state, encoding: construct(sys.modules[module].Headers, cls, state, encoding),
        lambda headers: {"encoding": headers.encoding},
        covers=None,
    )
    yield _message(f"{module}:Request", "method url headers _content extensions", detach)
    yield _message(
        f"{module}:Response",
        "status_code headers _content _request next_request history extensions _elapsed "
        "default_encoding is_closed is_stream_consumed _num_bytes_downloaded",
        detach,
    )


def _cookies(cls: type, cookies: list[Any]) -> Any:
    jar = construct(CookieJar, cls)
    for cookie in cookies:
        CookieJar.set_cookie(jar, cookie)
    return jar


def _pytz(_: type, name: str, period: list[Any]) -> Any:
    return sys.modules["pytz"].timezone(name)._tzinfos[tuple(period)]


def _zone_name(zone: Any) -> str:
    name: str = zone._filename.rpartition("zoneinfo/")[2]
    return _checked(name)


def _checked(zone_name: str) -> str:
    if zone_name.startswith(("/", ":")) or ".." in zone_name:
        raise ValueError(f"{zone_name!r} is not a time zone's name")
    return zone_name


def _dateutil(_: type, name: str) -> Any:
    if (zone := sys.modules["dateutil.tz"].gettz(_checked(name))) is None:
        raise ValueError(f"there is no time zone {name!r}")
    return zone


def _seconds(zone: Any) -> int:
    offset: timedelta = zone.utcoffset(None)
    return int(offset.total_seconds())


KINDS = (
    *map(_secret, ("Secret", "SecretStr", "SecretBytes")),
    *_urls(Url, "_BaseUrl"),
    *_urls(MultiHostUrl, "_BaseMultiHostUrl"),
    Kind(TzInfo, _seconds, int, builtin=True),
    *_httpx("httpx"),
    *_httpx("httpx2"),
    Kind("requests.structures:CaseInsensitiveDict", dict, dict, covers=("_store",)),
    _message(
        "requests:PreparedRequest",
        "method url headers body _cookies",
        lambda value: vars(value).update(hooks={"response": []}, _body_position=None),
    ),
    _message(
        "requests:Response",
        "status_code reason url headers _content _content_consumed encoding request _next history "
        "cookies elapsed",
        lambda value: vars(value).update(raw=None),
    ),
    Kind(CookieJar, list, list, _cookies, covers=None),
    Kind(
        "pytz.tzinfo:BaseTzInfo",
        lambda zone: zone.zone,
        str,
        lambda _, name: sys.modules["pytz"].timezone(name),
        family=True,
    ),
    Kind(
        "pytz.tzinfo:DstTzInfo",
        lambda zone: zone.zone,
        str,
        _pytz,
        lambda zone: {"period": [zone._utcoffset, zone._dst, zone._tzname]},
        family=True,
    ),
    Kind(
        "pytz:_FixedOffset",
        _seconds,
        int,
        lambda _, seconds: sys.modules["pytz"].FixedOffset(seconds // 60),
        family=True,
    ),
    Kind("dateutil.tz:tzfile", _zone_name, str, _dateutil, family=True),
)
