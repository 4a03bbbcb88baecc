"""Reading and undoing as the log grows tenfold.

Each log is synthetic, and has a database to itself. Memory holds 100 notes. In every 100 events,
one note is rewritten and a handler makes 24 decisions, each of which recalls three notes. The
commands' service functions are timed, on versions and decisions drawn from the whole history.
"""

from contextlib import ExitStack
from functools import partial
from random import Random

from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.decisions import listing
from minutebook.daemon.service.history import snapshots
from minutebook.daemon.session import Session
from minutebook.events.types.handling import CallMade, DecisionClosed, DecisionOpened
from minutebook.events.types.learning import (
    AdoptionMade,
    Change,
    ProposalMade,
    RevisionWritten,
    VerdictGiven,
)
from minutebook.memory.items import NOTE, item_key
from minutebook.projections.decisions import decision_id
from tests.benchmarks.support.bulk_log import bulk_log
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.lab import ACTOR, analyse
from tests.benchmarks.support.measuring import in_turns

AGENT = "support"
NOTES, DECISIONS_PER_VERSION, RECALLED = 100, 24, 3
TARGET = 1.5


class History:
    def __init__(self, store, size):
        self.session = Session(store, ACTOR, facilities=None)
        self.random, self.version = Random(0), 0
        self.revisions, self.times, self.decisions = {}, [], []
        with bulk_log(store, AGENT) as log:
            self._write(log, range(NOTES))
            while log.size < size:
                self._write(log, [self.random.randrange(NOTES)])
                for _ in range(DECISIONS_PER_VERSION):
                    self._decide(log)

    def show_version(self):
        shown = snapshots.show(self.session, AGENT, self.random.randint(1, self.version))
        assert len(shown.items) == NOTES

    def show_time(self):
        assert (
            len(snapshots.show(self.session, AGENT, self.random.choice(self.times)).items) == NOTES
        )

    def why(self):
        story = listing.why(self.session, AGENT, decision_id(self.random.choice(self.decisions)))
        assert len(story.items) == RECALLED

    def roll_back(self):
        done = undoing.rollback(
            self.session, AGENT, self.version - 1, undoing.UndoOptions("Wrong.")
        )
        assert len(done.changes) == 1
        self.version = done.version

    def _write(self, log, numbers):
        changes = []
        for number in numbers:
            name, text = f"note-{number}", f"Refunds above {log.size} need a manager."
            key = item_key(NOTE, name)
            position = log.append(RevisionWritten(key=key, kind=NOTE, name=name, text=text))
            self.revisions[number] = position
            changes.append(Change(key=key, kind=NOTE, revision=position))
        proposal = log.append(ProposalMade(proposer="operator", base=self.version, changes=changes))
        verdict = log.append(VerdictGiven(gate="operator", passed=True), proposal)
        self.version += 1
        log.append(
            AdoptionMade(version=self.version, changes=changes, verdicts=[verdict]), proposal
        )
        self.times.append(log.time)

    def _open(self, log):
        """Open a decision. Return its position, and the tokens that its events carry."""
        return log.append(self._opening()), ()

    def _opening(self, **about):
        fixed = {"code": None, "key_hash": None, "input": "A refund?"}
        return DecisionOpened(version=self.version, **fixed, **about)

    def _decide(self, log):
        used = [self.revisions[number] for number in self.random.sample(range(NOTES), RECALLED)]
        opened, tokens = self._open(log)
        call = partial(CallMade, decision=opened, status="returned")
        for event in (
            call(ordinal=1, sort="recall", used=used, reply=used),
            call(ordinal=2, sort="tool", name="get_order", reply={"total": 80}),
            DecisionClosed(failed=False, result="Escalated."),
        ):
            log.append(event, opened, tokens)
        self.decisions.append(opened)


COMMANDS = {
    "`show --at` a version": History.show_version,
    "`show --at` a time": History.show_time,
    "`why`": History.why,
    "`rollback` of one item": History.roll_back,
}


def run(lab):
    sizes, histories = (lab.sized(100_000, 300), lab.sized(1_000_000, 600)), []
    with ExitStack() as stack:
        for size in sizes:
            url = stack.enter_context(lab.database())
            histories.append(History(stack.enter_context(lab.session(url)).store, size))
            analyse(url)
        for label, command in COMMANDS.items():
            rivals = (partial(command, one) for one in histories)
            short, long = in_turns(*rivals, rounds=lab.sized(200))
            what = f"{label}, {sizes[1]:,} events"
            yield Figure(what, long, "ms", f"at {sizes[0]:,}", short, at_most(TARGET))
