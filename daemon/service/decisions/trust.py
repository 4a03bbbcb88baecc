"""Which code a worker may run for a server: only what an operator has stored.

Any key that records decisions chooses their snapshot and their handler's name, and a rerun can read
all that the worker can. So a decision's snapshot only selects a trusted one, which runs in its
place, with its own paths and folders.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.daemon.session import Session
from minutebook.daemon.tables import trusted_code
from minutebook.events.errors import MinutebookError, SealedError
from minutebook.events.log import Log
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Handler
from minutebook.projections import code


class UntrustedError(MinutebookError):
    """A decision names code that a worker may not run for a server."""


def add(log: Log, position: int) -> None:
    """Trust the snapshot at a position, in this agent and in the forks that share it."""
    row = insert(trusted_code).values(agent=log.agent.id, position=position)
    log.connection.execute(row.on_conflict_do_nothing())


def recorded_code(
    session: Session, agent: str, record: DecisionRecord, claimed: Snapshot
) -> Snapshot:
    """Return a trusted snapshot that has the same code as a decision's own, and its handler."""
    if record.handler.partition(":")[0] not in claimed.modules:
        raise UntrustedError(
            "Its handler is in no module of its recorded code, as for one in a notebook, "
            "so a worker does not load it. Use agent.replay() where the handler exists."
        )
    with session.reading(agent) as memory:
        positions = _positions(memory.log)
        for position in sorted(positions, key=lambda p: (p != record.code_position, -p)):
            with suppress(SealedError):
                found = code.snapshot_at(memory.log, position, session.keyring)
                if same_code(found, claimed):
                    return found
    raise UntrustedError(
        "A worker runs only code that an operator has stored or a worker has loaded, and this "
        "decision's is neither. If you trust that version of the code, "
        + advice(record.handler, "once on it, or replay from the command line")
    )


def current_code(loaded: Mapping[str, Handler], agent: str, record: DecisionRecord) -> Snapshot:
    """Return the code of a decision's handler, if it is among those that a worker has loaded."""
    handler = loaded.get(record.handler)
    if handler is None or handler.agent != agent:
        raise UntrustedError(
            "The worker has not loaded its handler for this agent. If you trust that handler, "
            + advice(record.handler, "in its project, or replay from the command line")
        )
    return handler.tracker.snapshot()


def same_code(one: Snapshot, other: Snapshot) -> bool:
    """Whether their modules and declared files read the same, wherever each project was kept."""
    return (
        one.modules == other.modules
        and _by_name(one.files) == _by_name(other.files)
        and _by_name(one.at_load().files) == _by_name(other.at_load().files)
    )


def advice(handler: str, rest: str) -> str:
    """End a sentence with the way to rerun a handler. `rest` follows the command for a worker."""
    module, _, name = handler.partition(":")
    if module == "__main__" or "<locals>" in name:
        return (
            "use agent.replay() where the handler exists. It is defined inside a function or a "
            "notebook, and a worker has only the handlers that importing a module defines."
        )
    # A client chose the name, and someone may paste the command into a shell.
    plain = all(part.isidentifier() for part in module.split("."))
    return f"start `minutebook worker --handlers {module if plain else 'MODULE'}` {rest}."


def _positions(log: Log) -> list[int]:
    # A fork's own row may name a position that it has inherited.
    own = (trusted_code.c.agent == log.agent.id) | log.owns_row(trusted_code)
    return log.unerased(log.connection.scalars(sa.select(trusted_code.c.position).where(own)).all())


def _by_name(files: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted((PurePath(path).name, text) for path, text in files.items())
