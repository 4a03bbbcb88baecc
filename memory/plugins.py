"""Finds plug-ins by their entry points. The docstring of `daemon.plugins` lists the groups."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from minutebook.events.errors import MinutebookError

Group = Literal["environments", "gym_adapters", "recordings", "pictures", "families", "policies"]

INSTALL = (
    "Install the package that has it. For Minutebook's own, run `pip install '.[games]'` in its "
    "folder."
)
"""What to tell a user who needs a plug-in that is not registered."""


def names(group: Group) -> list[str]:
    """The names of a group's plug-ins, in order. This imports none of them."""
    return sorted(_registered(group))


def load(group: Group, name: str) -> Any:
    """Import one plug-in, and return the object that its entry point names."""
    entry = _registered(group)[name]
    try:
        return entry.load()
    except (ImportError, AttributeError) as error:
        raise MinutebookError(
            f"The plug-in {name!r} ({entry.value}) cannot be loaded: {error}. "
            "Install its package again, or uninstall it."
        ) from error


def load_all(group: Group) -> list[Any]:
    """Every plug-in of a group, in order of name."""
    return [load(group, name) for name in names(group)]


@cache
def _registered(group: Group) -> Mapping[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"minutebook.{group}")}
