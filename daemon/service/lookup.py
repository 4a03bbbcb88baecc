"""Finding an item by the name that a user gives it."""

from minutebook.events.errors import ConflictError, MinutebookError, NotFoundError
from minutebook.events.names import normal, normal_or_none
from minutebook.memory.items import Identity, Revision
from minutebook.projections import spellings
from minutebook.projections.memory import Memory

ABSENT = 0
"""The revision to `expect` of an item that memory does not hold."""


def named(
    memory: Memory, version: int, name: str, kind: str | None, subject: str | None
) -> list[Revision]:
    """Return a version's items with this name and subject, and any `kind`, newest first."""
    return spellings.held(memory, version, _identities(memory, name, kind, subject))


def keys(memory: Memory, name: str, kind: str | None, subject: str | None) -> set[str]:
    """Return every key that an item with this name and subject may have."""
    return spellings.keys(memory, _identities(memory, name, kind, subject))


def find(
    memory: Memory,
    version: int,
    name: str,
    kind: str | None,
    subject: str | None,
    *,
    expect: int | None = None,
) -> list[Revision]:
    """Like `named`, but raise unless the name means exactly one item, with the revision `expect`.

    The first revision takes effect. Any others are older spellings of the same name.
    """
    found = named(memory, version, name, kind, subject)
    require_revision(found, expect)
    if not found:
        hint = "" if subject else " An item with a subject needs --subject."
        raise NotFoundError(
            f"Version {version} has no item named {name!r}. "
            f"`minutebook show {memory.agent.name}` lists them.{hint}"
        )
    if len(kinds := sorted({revision.item.kind for revision in found})) > 1:
        raise MinutebookError(f"{name!r} names a {' and a '.join(kinds)}. Choose with --kind.")
    return found


def require_revision(found: list[Revision], expect: int | None) -> None:
    """Raise if the item that `named` found is not the revision that the caller last saw."""
    if expect in (None, found[0].position if found else ABSENT):
        return
    if expect == ABSENT:
        cause = "An item of that name already exists"
    else:
        cause = f"The item has {'changed' if found else 'left memory'} since you read it"
    raise ConflictError(f"{cause}, so nothing was done. Look at it again.")


def _identities(memory: Memory, name: str, kind: str | None, subject: str | None) -> list[Identity]:
    kinds = memory.kinds() if kind is None else [kind]
    return [Identity(one, normal(name), normal_or_none(subject)) for one in kinds]
