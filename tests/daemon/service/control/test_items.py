"""`remember` and `retire`, and writers that race."""

import sys
from contextlib import contextmanager
from dataclasses import replace
from subprocess import PIPE, Popen

import pytest

from minutebook.daemon.service.control import items
from minutebook.daemon.service.history import overview, snapshots
from minutebook.events.errors import MinutebookError
from minutebook.events.types.learning import ProposalMade, ProposalRejected
from minutebook.memory.gates import Verdict
from minutebook.projections import proposals
from minutebook.projections.store import Store


def test_an_initial_note_does_not_overwrite_a_write_that_races_it(session, agent, name):
    class Raced(Store):
        """A rival writes as soon as the first transaction has committed."""

        rivals = ["80"]

        @contextmanager
        def writing(self, *arguments):
            with super().writing(*arguments) as tx:
                yield tx
            if self.rivals:
                items.remember(session, name, "limit", self.rivals.pop())

    raced = replace(session, store=Raced(session.store.engine))
    items.remember(raced, name, "limit", "50", initial=True)
    assert [item.text for item in snapshots.show(session, name).items] == ["80"]


def test_a_bad_initial_note_creates_no_agent(session, name):
    with pytest.raises(MinutebookError, match="The text is empty"):
        items.remember(session, name, "limit", " ", initial=True)
    assert name not in overview.names(session)


def test_a_new_fact_retires_no_other(cli, name, texts):
    cli("remember", name, "goods", "The shop sells tea")
    cli("remember", name, "hours", "The shop opens at 9")
    assert texts() == {"goods": "The shop sells tea", "hours": "The shop opens at 9"}
    assert "reason" in cli.error("retire", name, "goods", "--reason", " ")


@pytest.mark.parametrize("added", ["new", "rule-0"])
def test_a_rule_added_during_a_slow_clean_up_survives_it(cli, session, name, texts, added):
    for number in range(5):
        cli("remember", name, f"rule-{number}", "Old.", "--kind", "rule")
    with session.writing(name) as tx:
        removals = tuple(revision.removed() for revision in tx.revisions(5))
        clean_up = tx.append(ProposalMade(proposer="model", base=5, changes=removals))

    assert cli("remember", name, added, "New.", "--kind", "rule")["version"] == 6
    with session.writing(name) as tx:
        settled = proposals.settle(tx, clean_up, [Verdict("replay", True, "It passes.")])

    assert texts()[added] == "New."
    assert isinstance(settled.event, ProposalRejected) == (added == "rule-0")


def test_two_processes_write_ten_items_each(cli, name, texts):
    script = (
        "import sys, minutebook\n"
        "agent = minutebook.connect().agent(sys.argv[1])\n"
        "print(flush=True), input()\n"
        "for number in range(10): agent.remember(f'{sys.argv[2]}-{number}', 'A note.')"
    )
    writers = [
        Popen([sys.executable, "-c", script, name, own], stdin=PIPE, stdout=PIPE) for own in "ab"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate()

    assert len(texts()) == cli("show", name)["version"] == 20
    assert cli("verify", name)["ok"]
    assert cli("rebuild", name, "--check")["ok"]
