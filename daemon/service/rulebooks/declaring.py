"""What operators declare of a world: ignored fields, tolerances, actions that need approval."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.events.types.acting import WorldDeclared
from minutebook.projections.rulebook import declarations


@dataclass(frozen=True, slots=True)
class Declared:
    ignored: tuple[str, ...]
    tolerances: dict[str, float]
    needs_approval: tuple[str, ...]


def declare(
    session: Session,
    agent: str,
    ignore: Iterable[str] = (),
    tolerances: Mapping[str, float] | None = None,
    needs_approval: Iterable[str] = (),
    *,
    replace: bool = False,
) -> Declared:
    """Add to what is declared, or replace it."""
    more = declarations.checked(ignore, tolerances, needs_approval)
    with session.writing(agent, create=more != WorldDeclared()) as tx:
        now = tx.append(more).event if replace else declarations.extend(tx, more)
    return Declared(now.ignored, now.tolerances, now.needs_approval)
