"""Finding an item by the name that a user gives it."""

from minutebook.events import subjects
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.memory.items import Revision, item_key
from minutebook.projections.memory import Memory


def named(
    memory: Memory, version: int, name: str, kind: str | None, subject: str | None
) -> list[Revision]:
    """The items of a version with this name and subject, of one kind or of any."""
    return memory.contents(memory.states(version, keys(memory, name, kind, subject)).values())


def keys(memory: Memory, name: str, kind: str | None, subject: str | None) -> list[str]:
    """Every key that an item with this name and subject may have."""
    family = memory.agent.family
    tokens = [b""] if subject is None else subjects.tokens(memory.connection, family, subject)
    kinds = memory.kinds() if kind is None else [kind]
    return [item_key(one, name, token) for one in kinds for token in tokens]


def find(
    memory: Memory, version: int, name: str, kind: str | None, subject: str | None
) -> Revision:
    """The one item that a name means. Raises if there is none, or if it needs a kind."""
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
