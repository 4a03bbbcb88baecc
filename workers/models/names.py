"""From a model's name to the model."""

from pathlib import Path

from minutebook.events.errors import MinutebookError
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
    return ProviderModel(name, timeout=timeout)


def rates_of(name: str) -> Rates:
    """Return a model's prices and its longest reply, as far as they are known."""
    return Rates() if name.startswith(_RELAY) else listed_rates(name)


def check_model(name: str) -> str:
    """Check what can be checked offline, and return the name as any worker can open it."""
    name = name.strip()
    if name.startswith(_RELAY):
        folder = _folder(name)
        check_folder(folder)
        return f"{_RELAY}{folder}"
    check_provider(name)
    return name


def _folder(name: str) -> Path:
    if name == _RELAY:
        raise MinutebookError("The model 'relay:' names no folder. Write it as relay:DIR.")
    return Path(name.removeprefix(_RELAY)).expanduser().resolve()
