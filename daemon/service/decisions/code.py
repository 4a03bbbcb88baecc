"""Storing and reading the code that makes decisions. It is only kept here, and never run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from minutebook.daemon.service.decisions import trust
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.limits import check_value
from minutebook.memory.decisions.code.snapshot import Snapshot
from minutebook.projections import code, decisions


def store_snapshot(
    session: Session, agent: str, snapshot: Snapshot, known: Sequence[str] = ()
) -> int:
    """Keep a project's code, and return the position that a decision's `code` names.

    `known` are secrets in it that only the caller knows to be such. What an operator stores,
    a worker may run for a server.
    """
    if snapshot.redacted:
        raise MinutebookError("The code is redacted, so it could never run. Store its true text.")
    for name, value in asdict(snapshot).items():
        check_value(value, f"The code's {name!r}")
    snapshot.check_paths()
    files = code.sealed_files(snapshot, session.keyring, known)
    with session.writing(agent, create=True) as tx:
        position = code.store_snapshot(tx, snapshot, files, session.keyring, known)
        if session.role == "operator":
            trust.add(tx.log, position)
        return position


def stored_snapshot(session: Session, agent: str, identifier: str) -> Snapshot:
    """The code that made a decision, to run it again. Only an operator gets its secrets."""
    return _read(session, agent, identifier, unseal=session.role == "operator")


def store_code(session: Session, agent: str, modules: Mapping[str, str]) -> int:
    """Keep a handler's source, by the name of each module."""
    return store_snapshot(session, agent, Snapshot(dict(modules)))


def stored_code(session: Session, agent: str, identifier: str) -> dict[str, str]:
    """The source that made a decision, by the name of each module. Secrets are redacted."""
    return _read(session, agent, identifier, unseal=False).modules


def _read(session: Session, agent: str, identifier: str, *, unseal: bool) -> Snapshot:
    with session.reading(agent) as memory:
        opened = decisions.find_handled(memory.log, identifier, facts_only=True)
        if position := code.position_for(memory.log, opened):
            return code.snapshot_at(memory.log, position, session.keyring if unseal else None)
    return Snapshot({})
