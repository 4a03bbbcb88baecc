"""Reads and amends what operators have declared of an agent's world."""

import math
from collections.abc import Iterable, Mapping

from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.types.acting import WorldDeclared
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.projections.store import Transaction


def checked(
    ignore: Iterable[str] = (),
    tolerances: Mapping[str, float] | None = None,
    needs_approval: Iterable[str] = (),
) -> WorldDeclared:
    ignored = {name.strip() for names in ignore for name in str(names).split(",")}
    if any(not name.strip("*.") for name in ignored):
        raise MinutebookError("An ignored field needs a name, such as meta.request_id. Give one.")
    for name, amount in (tolerances or {}).items():
        if not (isinstance(amount, int | float) and 0 <= amount < math.inf):
            raise MinutebookError(
                f"The tolerance of {name} is {amount!r}. Give a number from 0 up."
            )
    return WorldDeclared(
        ignored=tuple(sorted(ignored)),
        tolerances={str(name): amount for name, amount in (tolerances or {}).items()},
        needs_approval=tuple(sorted(map(str, needs_approval))),
    )


def in_force(log: Log) -> WorldDeclared:
    latest = log.latest(WorldDeclared)
    return latest.event if latest else WorldDeclared()


def leniency(log: Log) -> Leniency:
    declared = in_force(log)
    return Leniency(declared.ignored, declared.tolerances)


def extend(tx: Transaction, more: WorldDeclared) -> WorldDeclared:
    """Add to the declarations. No event is appended if nothing is new."""
    old = in_force(tx.log)
    new = WorldDeclared(
        ignored=tuple(sorted({*old.ignored, *more.ignored})),
        tolerances=old.tolerances | more.tolerances,
        needs_approval=tuple(sorted({*old.needs_approval, *more.needs_approval})),
    )
    if new != old:
        tx.append(new)
    return new
