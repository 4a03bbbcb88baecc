"""Subjects: the people or accounts that bodies are about.

A subject's name is personal data too. It is stored once per family of agents, and bodies carry a
token for it, so erasing that one row leaves nothing that leads back to the name.
"""

import os
import unicodedata
from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa

from minutebook.events.encoding import encode
from minutebook.events.envelope import SALT_BYTES, subject_token
from minutebook.events.errors import MinutebookError
from minutebook.events.names import Subject, normal
from minutebook.events.storage.statements import Statement
from minutebook.events.storage.tables import subjects

_LONGEST = 512
_TOKENS = Statement("""
    SELECT token FROM minutebook.subjects
    WHERE family = :family AND minutebook.normal_name(name) = :name
""")
_TOKENS_BY_NAME = Statement("""
    SELECT wanted, token FROM unnest(CAST(:names AS text[])) AS wanted, LATERAL (
        SELECT family, token FROM minutebook.subjects
        WHERE minutebook.normal_name(name) = wanted OFFSET 0
    ) AS found
    WHERE family = :family ORDER BY token
""")
_NAMESAKES = Statement("""
    SELECT token FROM minutebook.subjects WHERE family = :family AND starts_with(name, :start)
""")
ADD = """
    INSERT INTO minutebook.subjects (family, token, salt, name)
    SELECT family, decode(token, 'hex'), decode(salt, 'hex'), name
    FROM head, json_to_recordset(CAST(:rows AS json))
        AS new (family uuid, token text, salt text, name text)
"""
_ADD = Statement(f"WITH head AS (SELECT) {ADD}")
CONVERSATION, _ROW = "conversation\x01", " (row "
_SAME_SUBJECTS = Statement("""
    SELECT other.token FROM minutebook.subjects AS one JOIN minutebook.subjects AS other
        ON minutebook.normal_name(other.name) = minutebook.normal_name(one.name)
    WHERE one.family = :family AND other.family = :family
        AND one.token = ANY(CAST(:tokens AS bytea[]))
""")


def check(subject: Subject) -> str:
    """Return the subject's normalised name, or raise if it is not a valid name."""
    if not (name := normal(subject)):
        raise MinutebookError("The subject is empty. Name the person or account that you mean.")
    if _is_too_long(name) or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
        raise MinutebookError(
            f"{name[:40]!r} cannot name a subject. Use up to {_LONGEST} printable characters."
        )
    return name


def conversation_label(name: Subject) -> str:
    """Return the name under which a conversation has a token, as a subject has."""
    return CONVERSATION + check_conversation(name)


def check_conversation(name: Subject) -> str:
    """Return a conversation's normalised name, or raise if it is not a valid name."""
    text = normal(name)
    if not can_name_conversation(text):
        raise MinutebookError(
            f"{text[:40]!r} cannot name a conversation. "
            f"Use 1 to {_LONGEST // 2} printable characters."
        )
    return text


def numbered(conversation: str, number: int) -> str:
    """Name one of several imported conversations that came with the same name."""
    return conversation if number == 1 else f"{conversation}{_ROW}{number})"


def can_name_conversation(value: object) -> bool:
    text = normal(value) if isinstance(value, str | int | UUID) else ""
    return 0 < len(text) <= _LONGEST // 2 and text.isprintable()


def _is_too_long(name: str) -> bool:
    """Count combining marks separately, since NFC splits some letters into several characters."""
    marks = sum(unicodedata.category(c).startswith("M") for c in name) if name[_LONGEST:] else 0
    return len(name) - marks > _LONGEST or marks > 2 * _LONGEST


def tokens(connection: sa.Connection, family: UUID, name: str) -> list[bytes]:
    """Return every token for a subject's name, however it was spelled when stored.

    There may be several, since forks that each saw the subject first made one each.
    """
    return sorted(token for (token,) in _TOKENS(connection, family=family, name=check(name)))


def tokens_by_name(
    connection: sa.Connection, family: UUID, names: Collection[str]
) -> dict[str, list[bytes]]:
    """Return the `tokens` of many subjects, with one query."""
    if len(names) <= 1:
        return {name: tokens(connection, family, name) for name in names}
    found: dict[str, list[bytes]] = {check(name): [] for name in names}
    for name, one in _TOKENS_BY_NAME(connection, family=family, names=list(found)):
        found[name].append(one)
    return {name: found[normal(name)] for name in names}


def tokens_to_erase(connection: sa.Connection, family: UUID, name: str) -> list[bytes]:
    """Return a name's tokens. A conversation's include those of its `numbered` namesakes."""
    start = name + _ROW if name.startswith(CONVERSATION) else None
    rows = _NAMESAKES(connection, family=family, start=start) if start else ()
    return [*tokens(connection, family, name), *(token for (token,) in rows)]


def names(connection: sa.Connection, family: UUID) -> dict[bytes, str]:
    """Return the normalised name behind each of a family's tokens. Some are conversations'."""
    query = sa.select(subjects.c.token, subjects.c.name).where(subjects.c.family == family)
    return {row.token: normal(row.name) for row in connection.execute(query)}


def describe(name: str) -> str:
    """Return a subject's name, or a conversation's label, as a phrase for a message."""
    sort = "conversation" if name.startswith(CONVERSATION) else "subject"
    return f"the {sort} {name.removeprefix(CONVERSATION)!r}"


def all_tokens(connection: sa.Connection, family: UUID, some: Collection[bytes]) -> set[bytes]:
    """Return these tokens, and every other token of the same subjects."""
    rows = _SAME_SUBJECTS(connection, family=family, tokens=list(some))
    return {*some, *(token for (token,) in rows)}


def token(connection: sa.Connection, family: UUID, name: str) -> bytes:
    """Return the token to write for a subject, and create one if it has none."""
    return tokens_to_write(connection, family, [name])[name]


def tokens_to_write(
    connection: sa.Connection, family: UUID, names: Collection[str]
) -> dict[str, bytes]:
    """Return the `token` of each of several different subjects."""
    chosen, rows = {}, []
    for name, known in tokens_by_name(connection, family, names).items():
        if known:
            chosen[name] = known[0]
        else:
            chosen[name], row = new(family, name)
            rows.append(row)
    if rows:
        _ADD(connection, rows=encode(rows).decode())
    return chosen


def new(family: UUID, name: str) -> tuple[bytes, dict[str, str]]:
    """Make a token for a subject. Return it, and the row for `ADD` to store."""
    salt = os.urandom(SALT_BYTES)
    made = subject_token(salt, normal(name))
    row = {"family": family.hex, "token": made.hex(), "salt": salt.hex(), "name": normal(name)}
    return made, row


def named(subject: str | None, conversation: str | None) -> list[str]:
    """Return the names whose tokens an event about this subject and conversation carries."""
    label = None if conversation is None else conversation_label(conversation)
    return [name for name in (subject, label) if name is not None]
