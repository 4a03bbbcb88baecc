"""An operator's own changes to memory. They are adopted at once."""

import re
from dataclasses import dataclass

from minutebook.daemon.service.control.steering import required
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.redaction import redact
from minutebook.events.types.control import ItemPinned, ItemUnpinned
from minutebook.memory.items import MACHINERY, NOTE, Item, Revision, item_key
from minutebook.projections import proposals
from minutebook.projections.memory import Memory

LONGEST_NAME = 256
LONGEST_TEXT = 1_000_000
_GATED = ("rule", "skill", "schema", "strategy")
_KIND = re.compile(r"[a-z][a-z0-9_-]{0,31}")


@dataclass(frozen=True, slots=True)
class ItemReport:
    version: int
    kind: str
    name: str
    changed: bool
    """False if memory already stood so."""


def remember(
    session: Session,
    agent: str,
    name: str,
    text: str,
    *,
    kind: str = NOTE,
    subject: str | None = None,
    reason: str = "",
) -> ItemReport:
    item = checked(Item(kind, redact(name), redact(text), subject=subject))
    with session.writing(agent, create=True) as tx:
        version = tx.version()
        if any(revision.item == item for revision in named(tx, version, item.name, kind, subject)):
            return ItemReport(version, kind, item.name, changed=False)
        revision = proposals.write(tx, item, cause=None)
        adoption = proposals.decree(tx, [revision.added()], reason, subject=subject)
    return ItemReport(adoption.event.version, kind, item.name, changed=True)


def retire(
    session: Session,
    agent: str,
    name: str,
    reason: str,
    *,
    kind: str | None = None,
    subject: str | None = None,
) -> ItemReport:
    """Take an item out of memory. Earlier versions keep it."""
    with session.writing(agent) as tx:
        revision = find(tx, tx.version(), name, kind, subject)
        adoption = proposals.decree(tx, [revision.removed()], required(reason), subject=subject)
    return ItemReport(adoption.event.version, revision.item.kind, name, changed=True)


def pin(
    session: Session,
    agent: str,
    name: str,
    *,
    pinned: bool = True,
    kind: str | None = None,
    subject: str | None = None,
    reason: str = "",
) -> ItemReport:
    """Put an item out of learning's reach, or back within it."""
    with session.writing(agent) as tx:
        revision = find(tx, tx.version(), name, kind, subject)
        changed = (revision.key in tx.restraints().pinned_keys) != pinned
        if changed:
            event = (ItemPinned if pinned else ItemUnpinned)(key=revision.key, reason=reason)
            tx.append(event, subject=subject)
        return ItemReport(tx.version(), revision.item.kind, name, changed)


def checked(item: Item) -> Item:
    if not _KIND.fullmatch(item.kind):
        raise MinutebookError(
            f"{item.kind!r} cannot be a kind. Use one lower-case word, like note."
        )
    if item.kind in MACHINERY:
        raise MinutebookError(f"The {item.kind} must pass its gates. Use `minutebook propose`.")
    if not item.name.strip() or len(item.name) > LONGEST_NAME:
        raise MinutebookError(f"An item's name must have from 1 to {LONGEST_NAME} characters.")
    if not item.text.strip():
        raise MinutebookError("The text is empty. To take an item out, use `minutebook retire`.")
    if len(item.text) > LONGEST_TEXT:
        raise MinutebookError(f"The text has over {LONGEST_TEXT:,} characters. Split it up.")
    if item.subject is not None:
        subjects.check(item.subject)
    return item


def require_ungated(kind: str) -> None:
    """Only an operator may put in bare text what has gates of its own."""
    if kind in _GATED:
        raise MinutebookError(
            f"A {kind} must pass gates of its own. Propose a rulebook or a skill, or use a note."
        )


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
