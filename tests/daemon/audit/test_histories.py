"""Any mix of writing, undoing, forking and erasing, against lists of dictionaries."""

import uuid
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from minutebook.daemon.service.control import erasure, items, undoing
from minutebook.daemon.service.history import snapshots
from minutebook.daemon.service.integrity import proofs, rebuilding
from minutebook.daemon.service.search.recall import recall
from minutebook.events.errors import CheckFailedError
from minutebook.projections.undo import RollbackScope

pytestmark = pytest.mark.usefixtures("full_text_only")

UNDO = undoing.UndoOptions("To see.")
NAMES, SUBJECTS = st.sampled_from(["a", "b"]), st.sampled_from([None, "ann", "bob"])
ANY = st.integers(0, 99)
"""Taken modulo the number of things to choose from."""


@dataclass(frozen=True)
class Slot:
    name: str
    subject: str | None
    era: int
    """How often its subject had been erased. One who comes back is a stranger."""


class Histories(RuleBasedStateMachine):
    """An agent is a list of versions, and a version maps slots to texts. No text is used twice."""

    def __init__(self, session):
        super().__init__()
        self.session, self.founder = session, f"agent-{uuid.uuid4().hex[:10]}"
        self.agents, self.erased = {self.founder: [{}]}, set()
        self.eras, self.numbers = dict.fromkeys([None, "ann", "bob"], 0), count()

    @initialize(slots=st.lists(st.tuples(NAMES, SUBJECTS), min_size=3, max_size=3))
    def begin(self, slots):
        for name, subject in slots:
            self.remember(0, name, subject)

    @rule(who=ANY, name=NAMES, subject=SUBJECTS)
    def remember(self, who, name, subject):
        agent, versions = self.choose(who)
        text = f"text {next(self.numbers)}"
        made = items.remember(self.session, agent, name, text, subject=subject)
        versions.append(versions[-1] | {Slot(name, subject, self.eras[subject]): text})
        assert made.version == len(versions) - 1

    @rule(who=ANY, to=ANY, everything=st.booleans())
    def rollback(self, who, to, everything):
        agent, versions = self.choose(who)
        to %= len(versions)
        made = undoing.rollback(self.session, agent, to, UNDO, RollbackScope(all=everything))
        assert made.version == len(versions)
        restored = self.surviving(versions[to])
        if not everything:
            theirs = {slot: text for slot, text in versions[-1].items() if slot.subject}
            restored = theirs | {slot: text for slot, text in restored.items() if not slot.subject}
        versions.append(restored)

    @rule(who=ANY, back=ANY, force=st.booleans())
    def revert(self, who, back, force):
        agent, versions = self.choose(who)
        target = len(versions) - 1 - back % (len(versions) - 1)
        before, after, now = versions[target - 1], versions[target], versions[-1]
        undone = {s for s in before | after if before.get(s) not in (after.get(s), now.get(s))}
        kept = {slot: text for slot, text in now.items() if slot not in undone}
        expected = kept | self.surviving({s: before[s] for s in undone if s in before})
        if not force and any(now.get(slot) != after.get(slot) for slot in undone):
            assert undoing.revert(self.session, agent, target, UNDO).conflicts
        elif expected == now:
            with pytest.raises(CheckFailedError, match="Nothing of version"):
                undoing.revert(self.session, agent, target, UNDO, force=force)
        else:
            made = undoing.revert(self.session, agent, target, UNDO, force=force)
            assert made.version == len(versions)
            versions.append(expected)

    @precondition(lambda self: len(self.agents) < 4)
    @rule(who=ANY, at=ANY)
    def fork(self, who, at):
        agent, versions = self.choose(who)
        at, name = 1 + at % (len(versions) - 1), f"{self.founder}-{len(self.agents)}"
        assert undoing.fork(self.session, agent, name, at).version == at
        self.agents[name] = versions[: at + 1]
        self.drop_erased()

    @rule(who=ANY, subject=st.sampled_from(["ann", "bob"]))
    def erase(self, who, subject):
        erasure.erase_subject(self.session, self.choose(who)[0], subject, erasure.EraseOptions())
        everything = (version for versions in self.agents.values() for version in versions)
        self.erased |= {t for one in everything for s, t in one.items() if s.subject == subject}
        self.eras[subject] += 1
        self.drop_erased()

    @rule(who=ANY)
    def rebuild(self, who):
        agent, _ = self.choose(who)
        assert rebuilding.rebuild(self.session, agent, check=True).ok
        rebuilding.rebuild(self.session, agent)

    @rule(who=ANY, at=ANY, subject=SUBJECTS)
    def recall(self, who, at, subject):
        agent, versions = self.choose(who)
        at %= len(versions)
        hits = recall(self.session, agent, "text", k=9, subject=subject, at=at).hits
        held = self.surviving(versions[at]).items()
        assert {hit.text for hit in hits} == {t for s, t in held if s.subject in (None, subject)}

    def teardown(self):
        for agent, versions in self.agents.items():
            assert snapshots.show(self.session, agent).version == len(versions) - 1
            for number, version in enumerate(versions):
                shown = snapshots.show(self.session, agent, number).items
                held = self.surviving(version).items()
                assert len(shown) == len(held)
                assert {(i.name, i.subject, i.text) for i in shown} == {
                    (slot.name, slot.subject, text) for slot, text in held
                }
            assert proofs.verify(self.session, agent).ok

    def choose(self, who):
        return list(self.agents.items())[who % len(self.agents)]

    def surviving(self, version):
        return {slot: text for slot, text in version.items() if text not in self.erased}

    def drop_erased(self):
        for versions in self.agents.values():
            if self.surviving(versions[-1]) != versions[-1]:
                versions.append(self.surviving(versions[-1]))


@pytest.mark.slow
def test_every_past_version_reads_back_right(session):
    budget = settings(max_examples=12, stateful_step_count=25)
    run_state_machine_as_test(lambda: Histories(session), settings=budget)
