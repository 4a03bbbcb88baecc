"""Our Celery app. Its URL alone configures it, so that it can live beside a user's own app."""

import re
from itertools import repeat
from typing import Any
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from celery.loaders.app import AppLoader
from kombu import Connection, pools

# A partition closes no socket, so every wait needs a limit, in seconds.
_TIMEOUTS = {"socket_connect_timeout": 5, "socket_timeout": 5, "health_check_interval": 5}
_OUR_OPTIONS = ("ssl_", "master_name", "sentinel_password")


class _Loader(AppLoader):
    def read_configuration(self, env: str = "") -> dict[str, Any]:
        return {}  # CELERY_CONFIG_MODULE is the user's.


class App(Celery):
    """A Celery app that ignores CELERY_BROKER_URL and the like, which a plain one prefers."""

    backend_cls = "disabled"

    def __init__(self, url: str) -> None:
        # The one built-in fixup would load the user's Django project, and make us its default app.
        super().__init__("minutebook", loader=_Loader, fixups=[], set_as_current=False)
        self.conf.update(_connection_settings(url))

    def connection_for_write(self, url: str | None = None, **options: Any) -> Connection:
        return super().connection_for_write(self.conf["broker_url"], **options)

    connection_for_read = connection_for_write

    @property
    def pool(self) -> Any:
        """Keep kombu's pool limit, which Celery would otherwise change for every app."""
        self.conf.broker_pool_limit = pools.get_limit()
        return super().pool


def _connection_settings(url: str) -> dict[str, Any]:
    """Move the options for TLS and Sentinel from the URL to where Celery wants them."""
    nodes = []
    options: dict[str, str] = {}
    for node in url.split(";"):
        # Valkey speaks Redis's protocol, and kombu knows it only by that name.
        address, _, query = re.sub("^valkey", "redis", node).partition("?")
        given = dict(parse_qsl(query))
        options |= {name: given.pop(name) for name in [*given] if name.startswith(_OUR_OPTIONS)}
        nodes.append(f"{address}?{urlencode(given)}".removesuffix("?"))
    tls = _tls(options, wanted=nodes[0].startswith("rediss:"))
    settings = {
        "broker_url": ";".join(nodes),
        "broker_use_ssl": tls,
        "broker_transport_options": _TIMEOUTS,
    }
    if not url.startswith("sentinel:"):
        return settings
    sentinel = {"password": options.get("sentinel_password"), "ssl": bool(tls), **tls, **_TIMEOUTS}
    master = {"master_name": options.get("master_name", "mymaster"), "sentinel_kwargs": sentinel}
    return settings | {
        "broker_transport_options": _TIMEOUTS | master,
        # Every sentinel is asked anyway, and the first URL has the master's password and database.
        "broker_failover_strategy": lambda urls: repeat(urls[0]),
    }


def _tls(options: dict[str, str], *, wanted: bool) -> dict[str, Any]:
    """Verify the certificate and the host name, unless told not to. kombu would verify neither."""
    given = {name: value for name, value in options.items() if name.startswith("ssl_")}
    if not (wanted or given):
        return {}
    certificate = given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    host_name = certificate != "none" and given.get("ssl_check_hostname", "").lower() != "false"
    return given | {"ssl_cert_reqs": certificate, "ssl_check_hostname": host_name}
