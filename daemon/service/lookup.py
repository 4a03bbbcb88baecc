"""Finding an item by the name that a user gives it."""

from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.names import normal, normal_or_none
from minutebook.memory.items import Identity, Revision
from minutebook.projections import spellings
from minutebook.projections.memory import Memory


def named(
    memory: Memory, version: int, name: str, kind: str | None, subject: str | None
) -> list[Revision]:
    """Return a version's items with this name and subject, and any `kind`, newest first."""
    return spellings.held(memory, version, _identities(memory, name, kind, subject))


def keys(memory: Memory, name: str, kind: str | None, subject: str | None) -> set[str]:
    """Return every key that an item with this name and subject may have."""
    return spellings.keys(memory, _identities(memory, name, kind, subject))


def find(
    memory: Memory, version: int, name: str, kind: str | None, subject: str | None
) -> Revision:
    """Return the one item that a name means. Raise if there is none, or it needs a kind."""
    found = named(memory, version, name, kind, subject)
    if not found:
        hint = "" if subject else " An item with a subject needs --subject."
        raise NotFoundError(
            f"Version {version} has no item named {name!r}. "
            f"`minutebook show {memory.agent.name}` lists them.{hint}"
        )
    if len(kinds := sorted({revision.item.kind for revision in found})) > 1:
        raise MinutebookError(f"{name!r} names a {' and a '.join(kinds)}. Choose with --kind.")
    return found[0]


def _identities(memory: Memory, name: str, kind: str | None, subject: str | None) -> list[Identity]:
    kinds = memory.kinds() if kind is None else [kind]
    return [Identity(one, normal(name), normal_or_none(subject)) for one in kinds]
