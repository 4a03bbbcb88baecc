"""From a model's name to the model."""

from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.memory.apis import APIS
from minutebook.memory.model import StreamingModel
from minutebook.workers.models.estimates import Rates
from minutebook.workers.models.provider import ProviderModel, check_provider, listed_rates
from minutebook.workers.models.relay import Relay, check_folder

_RELAY = "relay:"
_RELAY_SECONDS = 3600.0  # A person may be answering.


def open_model(name: str, *, timeout: float) -> StreamingModel:
    """Return a model that tries each request once. `timeout` is in seconds."""
    if name.startswith(_RELAY):
        return Relay(_folder(name), timeout=max(timeout, _RELAY_SECONDS))
    if _is_upstream(name):
        from minutebook.workers.models.upstream import UpstreamModel  # httpx is slow to import.

        return UpstreamModel(timeout=timeout)
    return ProviderModel(name, timeout=timeout)


def rates_of(name: str) -> Rates:
    """Return a model's prices and its longest reply, as far as they are known."""
    if name.startswith(_RELAY):
        return Rates(takes_images=True)
    return listed_rates(name.partition(":")[2] if _is_upstream(name) else name)


def check_model(name: str) -> str:
    """Check what can be checked offline, and return the name as any worker can open it."""
    name = name.strip()
    if name.startswith(_RELAY):
        folder = _folder(name)
        check_folder(folder)
        return f"{_RELAY}{folder}"
    if not _is_upstream(name):
        check_provider(name)
    return name


def _is_upstream(name: str) -> bool:
    """Whether it is "API:MODEL", under which a rerun repeats a proxied or wrapped call."""
    api, colon, _ = name.partition(":")
    return bool(colon) and api in APIS


def _folder(name: str) -> Path:
    if name == _RELAY:
        raise MinutebookError("The model 'relay:' names no folder. Write it as relay:DIR.")
    return Path(name.removeprefix(_RELAY)).expanduser().resolve()
