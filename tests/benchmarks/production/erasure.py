"""Erasing one subject as the number of subjects grows tenfold.

Each log is synthetic, and has a database to itself. Memory holds 100 general notes. Each subject
has a note of their own, and a decision with a tool call.
"""

import os
from contextlib import ExitStack
from random import Random

from minutebook.daemon.service.control import erasure
from minutebook.events.envelope import SALT_BYTES, subject_token
from minutebook.events.storage.tables import subjects
from minutebook.events.types.handling import CallMade, DecisionClosed, DecisionOpened
from minutebook.events.types.learning import AdoptionMade, Change, ProposalMade, RevisionWritten
from minutebook.memory.items import NOTE, item_key
from tests.benchmarks.support.bulk_log import bulk_log
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.lab import analyse
from tests.benchmarks.support.measuring import in_turns

AGENT, NOTES, TARGET = "support", 100, 1.5


class Customers:
    def __init__(self, session, count):
        self.session, self.version = session, 0
        self.names, rows = [f"customer-{number}" for number in range(count)], []
        family = session.store.find_or_create(AGENT, session.actor).family
        with bulk_log(session.store, AGENT) as log:
            for number in range(NOTES):
                self._remember(log, f"note-{number}", f"Refunds above {number} need a manager.")
            for name in self.names:
                token = subject_token(salt := os.urandom(SALT_BYTES), name)
                rows.append({"family": family, "token": token, "salt": salt, "name": name})
                self._remember(log, "email", f"Write to {name}@example.org.", name, [token])
                self._decide(log, name, [token])
        with session.store.transaction() as connection:
            connection.execute(subjects.insert(), rows)
        Random(0).shuffle(self.names)

    def erase_one(self):
        options = erasure.EraseOptions()
        assert erasure.erase_subject(self.session, AGENT, self.names.pop(), options).bodies == 5

    def _remember(self, log, name, text, subject=None, tokens=()):
        key = item_key(NOTE, name, *tokens)
        written = RevisionWritten(key=key, kind=NOTE, name=name, text=text, subject=subject)
        changes = [Change(key=key, kind=NOTE, revision=log.append(written, None, tokens))]
        proposal = log.append(ProposalMade(proposer="operator", base=self.version, changes=changes))
        self.version += 1
        log.append(
            AdoptionMade(version=self.version, changes=changes, verdicts=[]), proposal, tokens
        )

    def _decide(self, log, subject, tokens):
        opening = DecisionOpened(
            version=self.version, code=None, key_hash=None, subject=subject, input="A refund?"
        )
        opened = log.append(opening, None, tokens)
        order = {"order": f"W{opened:07}"}
        call = CallMade(decision=opened, ordinal=1, sort="tool", status="returned", reply=order)
        log.append(call, opened, tokens)
        log.append(DecisionClosed(failed=False, result="Escalated."), opened, tokens)


def run(lab):
    sizes, rivals = (lab.sized(5_000, 10), lab.sized(50_000, 20)), []
    with ExitStack() as stack:
        for size in sizes:
            url = stack.enter_context(lab.database())
            rivals.append(Customers(stack.enter_context(lab.session(url)), size).erase_one)
            analyse(url)
        few, many = in_turns(*rivals, rounds=lab.sized(40))
        what = f"`erase --subject`, among {sizes[1]:,}"
        yield Figure(what, many, "ms", f"among {sizes[0]:,}", few, at_most(TARGET))
