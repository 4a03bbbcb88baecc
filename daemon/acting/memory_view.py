"""The parts of an agent's memory that the loop acts on, kept up to date during a run."""

import logging

from minutebook.events.agents import Agent
from minutebook.events.types.acting import RunStarted, WorldDeclared
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.policy_client import Choice
from minutebook.projections.rulebook import declarations, rulebooks, workspaces
from minutebook.projections.store import Store

_MALFORMED = (
    "The strategy %r is taken as advice, and is not run. To have it run, end its text with a "
    "```python block, and use Unix line ends."
)
_logger = logging.getLogger(__name__)


class MemoryView:
    def __init__(self, store: Store, agent: Agent, run: RunStarted) -> None:
        self._store, self._agent, self._run = store, agent, run
        self.version = -1
        self.programs = workspaces.PolicyPrograms()
        self.declared = WorldDeclared()
        self._rule_keys: list[dict[str, str]] = []
        """For each member of the population, the keys of its rules by name."""

    @property
    def leniency(self) -> Leniency:
        return Leniency(self.declared.ignored, self.declared.tolerances)

    def refresh(self) -> None:
        """Read the declarations again, and the programs too if memory has a new version."""
        with self._store.reading(self._agent) as memory:
            self.declared = declarations.in_force(memory.log)
            if (version := memory.version()) == self.version:
                return
            self.version, warned = version, self.programs.malformed
            self.programs = workspaces.policy_programs(memory, version, self._run)
            members = range(1, self._run.population + 1)
            self._rule_keys = [rulebooks.at(memory, version, member).keys for member in members]
        for name in self.programs.malformed:
            if name not in warned:
                _logger.warning(_MALFORMED, name)

    def keys_tested_by(self, choice: Choice) -> tuple[str, ...]:
        """Return the keys of the rules that a choice's prediction rests on."""
        keys = self._rule_keys[choice.member - 1]
        return tuple(key for name, key in keys.items() if name in choice.rules)
