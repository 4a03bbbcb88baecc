"""Finds items by their normalised names. If two items share one, the newer takes effect.

An item's key is a hash of its name, and release 0.1.0 hashed names as they were typed. `aliases`
leads from the key of the normal form to each such key. The fold reads no names, so an agent's
aliases are worked out when they are first needed. No later write adds one.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

import sqlalchemy as sa

from minutebook.events import names, subjects
from minutebook.events.storage.statements import Statement
from minutebook.events.types.learning import Change, RevisionWritten
from minutebook.memory.items import Identity, Revision, item_key
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.projections.tables import aliases

_COMPLETE = ""
"""A row with this for both keys says that the agent's aliases have been worked out."""

_ALIASES = Statement("""
    SELECT normal_key, key FROM minutebook.aliases
    WHERE agent = :agent AND normal_key = ANY(CAST(:keys AS text[]))
""")
_ADD = Statement("""
    INSERT INTO minutebook.aliases
    SELECT :agent, * FROM unnest(CAST(:normal_keys AS text[]), CAST(:keys AS text[]))
    ON CONFLICT DO NOTHING
""")


def keys(memory: Memory, identities: Collection[Identity]) -> set[str]:
    """Return every key that these items may be stored under."""
    whose = {i.subject for i in identities if i.subject is not None}
    tokens: dict[str | None, list[bytes]] = {None: [b""]}
    tokens.update(subjects.tokens_by_name(memory.connection, memory.agent.family, whose).items())
    normal = {item_key(i.kind, i.name, token) for i in identities for token in tokens[i.subject]}
    rows = _ALIASES(memory.connection, agent=memory.agent.id, keys=[_COMPLETE, *normal])
    known = {(normal_key, key) for normal_key, key in rows}
    if (_COMPLETE, _COMPLETE) not in known:
        known = _compute_aliases(memory)
    return normal | {key for normal_key, key in known if normal_key in normal}


def held(memory: Memory, version: int, identities: Collection[Identity]) -> list[Revision]:
    """Return a version's revisions of these items, in any spelling, newest first."""
    found = memory.contents(memory.states(version, keys(memory, identities)).values())
    return [revision for revision in reversed(found) if revision.item.identity in identities]


def key_in_use(memory: Memory, identity: Identity) -> str | None:
    """Return the key that an item has now, if it may be stored under several."""
    if len(keys(memory, [identity])) == 1:
        return None
    return next((revision.key for revision in held(memory, memory.version(), [identity])), None)


def newest(revisions: Iterable[Revision]) -> set[int]:
    """Return the position of the newest revision of each item."""
    in_order = sorted(revisions, key=lambda revision: revision.position)
    return set({revision.item.identity: revision.position for revision in in_order}.values())


def effective(
    memory: Memory, version: int, revisions: Collection[Revision], supposing: Iterable[Change] = ()
) -> set[int]:
    """Return which of these revisions take effect in a version, with `supposing` applied."""
    if not revisions:
        return set()
    possible = keys(memory, {revision.item.identity for revision in revisions})
    states = memory.states(version, possible.union(revision.key for revision in revisions))
    states |= {change.key: change for change in supposing}
    in_force = {state.revision for state in states.values() if state.revision}
    given = {revision.position: revision for revision in revisions if revision.position in in_force}
    return newest([*given.values(), *memory.written(in_force - given.keys())]) & given.keys()


def prepare(memory: Memory) -> None:
    """Work out the agent's aliases if need be. Call it before a snapshot, which must not write."""
    keys(memory, [])


def rebuild(tx: Transaction) -> None:
    tx.connection.execute(aliases.delete().where(aliases.c.agent == tx.agent.id))
    _compute_aliases(tx)


def differences(memory: Memory) -> dict[str, int]:
    """Count the missing aliases. An extra one is harmless, since names are compared on use."""
    query = sa.select(aliases.c.normal_key, aliases.c.key).where(aliases.c.agent == memory.agent.id)
    stored = {(row.normal_key, row.key) for row in memory.connection.execute(query)}
    if (_COMPLETE, _COMPLETE) not in stored:
        return {}
    written = (record.event for record in memory.log.scan(RevisionWritten))
    missing = set(_aliases(memory, (w for w in written if w.name != names.normal(w.name)))) - stored
    return {aliases.name: len(missing)} if missing else {}


def _tokens(memory: Memory, subject: str | None) -> list[bytes]:
    if subject is None:
        return [b""]
    return subjects.tokens(memory.connection, memory.agent.family, subject)


def _compute_aliases(memory: Memory) -> set[tuple[str, str]]:
    written = (record.event for record in memory.log.scan(RevisionWritten) if not record.erased)
    found = {(_COMPLETE, _COMPLETE), *_aliases(memory, written)}
    normal_keys, stored_keys = map(list, zip(*sorted(found), strict=True))
    _ADD(memory.connection, agent=memory.agent.id, normal_keys=normal_keys, keys=stored_keys)
    return found


def _aliases(memory: Memory, written: Iterable[RevisionWritten]) -> Iterator[tuple[str, str]]:
    tokens = cache(partial(_tokens, memory))
    for one in written:
        normal = [item_key(one.kind, one.name, token) for token in tokens(one.subject)]
        if one.key not in normal:
            yield from ((normal_key, one.key) for normal_key in normal)
