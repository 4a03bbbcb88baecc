"""The modules that commands call. Each is imported on first use, so that `--help` stays quick."""

# mypy: implicit-reexport
# ruff: noqa: F401

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minutebook.daemon.audit import bisection, comparisons
    from minutebook.daemon.service import keys
    from minutebook.daemon.service.control import budget, erasure, holds, items, steering, undoing
    from minutebook.daemon.service.decisions import listing, reruns
    from minutebook.daemon.service.history import (
        investigation,
        overview,
        snapshots,
        timeline,
        versions,
    )
    from minutebook.daemon.service.integrity import bundles, losses, proofs, rebuilding
    from minutebook.daemon.service.rulebooks import detached
    from minutebook.daemon.service.search import recall, reindex
    from minutebook.events.proofs import signing

_SERVICES = ("control", "decisions", "history", "integrity", "rulebooks", "search")
_PACKAGES = ["daemon.audit", "daemon.service", "events.proofs"]
_PACKAGES += [f"daemon.service.{name}" for name in _SERVICES]


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        return getattr(import_module(self._name), attribute)


def __getattr__(name: str) -> _Module:
    for package in _PACKAGES:
        if find_spec(module := f"minutebook.{package}.{name}"):
            return _Module(module)
    raise AttributeError(name)
