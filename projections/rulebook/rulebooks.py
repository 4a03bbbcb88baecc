"""Reads the rulebook of a version or a proposal, and writes the rules of a new one."""

from collections.abc import Iterable
from dataclasses import dataclass

from minutebook.events.records import Record
from minutebook.events.types.learning import ProposalMade
from minutebook.memory.items import Item, Revision
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.population import RIVAL
from minutebook.memory.rulebook.proposer import EXECUTABLE, RULE, Rulebook
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import tools
from minutebook.projections.store import Transaction

EXECUTABLE_KEY = population.executable_key(1)


@dataclass(frozen=True, slots=True)
class StoredRulebook:
    """A rulebook, with the revisions that it is made of."""

    rules: tuple[Revision, ...] = ()
    executable: Revision | None = None

    @property
    def source(self) -> str | None:
        return self.executable.item.text if self.executable else None

    @property
    def rulebook(self) -> Rulebook:
        return Rulebook(tuple(population.plain(rule.item) for rule in self.rules), self.source)

    @property
    def keys(self) -> dict[str, str]:
        """The rules' keys, by the names that the executable gives them."""
        return {population.plain(rule.item).name: rule.key for rule in self.rules}

    @property
    def revisions(self) -> list[Revision]:
        return [revision for revision in (*self.rules, self.executable) if revision]


def at(memory: Memory, version: int, member: int = 1) -> StoredRulebook:
    held = memory.revisions(version, population.rule_kind(member))
    rules = [r for r in held if r.item.subject is None and population.owner(r.item) == member]
    executable = memory.revision(version, population.executable_key(member))
    compiled = [r for r in rules if executable and r.position in executable.derived_from]
    # An agent with tools may keep rules of its own, for its prompts. Those say nothing of tools.
    return StoredRulebook(
        tuple(compiled if compiled != rules and tools.is_world(memory) else rules), executable
    )


def drafted(
    memory: Memory, rules: tuple[int, ...], executable: int | None = None
) -> StoredRulebook:
    """Read a rulebook from its revisions' positions, whether or not it was ever adopted."""
    ordered = sorted(memory.written(rules), key=lambda rule: rule.item.name)
    return StoredRulebook(tuple(ordered), *memory.written([executable] if executable else []))


def proposed(memory: Memory, proposal: ProposalMade) -> StoredRulebook:
    """Return the rulebook that adopting a proposal would put in force."""
    base, kinds = at(memory, proposal.base, proposal.member), (RULE, RIVAL, EXECUTABLE)
    held: dict[str, int | None] = {r.key: r.position for r in base.revisions}
    held.update((c.key, c.revision) for c in proposal.changes if c.kind in kinds)
    executable = held.pop(population.executable_key(proposal.member), None)
    return drafted(memory, tuple(filter(None, held.values())), executable)


def is_rulebook(proposal: ProposalMade) -> bool:
    return any(
        change.key == population.executable_key(proposal.member) for change in proposal.changes
    )


def waiting(memory: Memory, member: int = 1) -> list[Record[ProposalMade]]:
    """Return the proposed rulebooks that wait for a reviewer, oldest first."""
    found = proposals.waiting(memory)
    return [
        record for record in found if is_rulebook(record.event) and record.event.member == member
    ]


def write_rules(
    tx: Transaction, rules: Iterable[Item], edition: StoredRulebook, cause: int | None
) -> list[Revision]:
    """Record the rules that `edition` lacks. Return the revisions of all."""
    held = {rule.item.name: rule for rule in edition.rules}
    return [
        old
        if (old := held.get(rule.name)) and old.item == rule
        else proposals.write(tx, rule, cause=cause)
        for rule in rules
    ]
