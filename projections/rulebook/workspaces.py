"""Reads what a policy and a team use from one version: rulebooks, strategies and notes."""

from dataclasses import dataclass

from minutebook.events.encoding import Json
from minutebook.events.types.acting import RunStarted
from minutebook.memory.items import NOTE, Revision
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.team import workspace
from minutebook.memory.rulebook.team.workspace import STRATEGY, Library
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import evidence

MAX_NOTES = 40
MAX_STRATEGIES = 12


@dataclass(frozen=True, slots=True)
class PolicyPrograms:
    """The programs that a run's policy is loaded with."""

    loaded: Json = None
    """The programs' sources, in the form that the policy takes."""
    used: tuple[int, ...] = ()
    erased: bool = False
    malformed: tuple[str, ...] = ()
    """The names of the strategies whose code cannot be found."""


def policy_programs(memory: Memory, version: int, run: RunStarted) -> PolicyPrograms:
    keys = [population.executable_key(member) for member in range(1, run.population + 1)]
    held = memory.states(version, keys)
    found = {revision.key: revision for revision in memory.contents(held.values())}
    sources = [found[key].item.text if key in found else None for key in keys]
    strategies = _latest(memory, version, STRATEGY, MAX_STRATEGIES) if run.team else []
    programs = workspace.programs(revision.item for revision in strategies)
    alone = run.population == 1 and not run.team
    return PolicyPrograms(
        sources[0] if alone else {"executables": sources, "strategies": programs},
        tuple(revision.position for revision in (*found.values(), *strategies)),
        erased=len(found) < len(held),
        malformed=tuple(s.item.name for s in strategies if workspace.is_malformed(s.item)),
    )


def library(memory: Memory, version: int) -> Library:
    notes = _latest(memory, version, NOTE, MAX_NOTES)
    strategies = _latest(memory, version, STRATEGY, MAX_STRATEGIES)
    epoch = evidence.epoch_start(memory.log, memory.log.size())
    return Library(
        notes=tuple(note.item for note in notes),
        strategies=tuple(strategy.item for strategy in strategies),
        positions=tuple(revision.position for revision in (*notes, *strategies)),
        inherited=frozenset(note.item.name for note in notes if note.position < epoch),
    )


def _latest(memory: Memory, version: int, kind: str, most: int) -> list[Revision]:
    general = (r for r in memory.revisions(version, kind) if r.item.subject is None)
    return sorted(general, key=lambda revision: revision.position)[-most:]
