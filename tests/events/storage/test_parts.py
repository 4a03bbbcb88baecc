"""Large bodies share their repeated parts."""

import random

import psycopg
import pytest

from minutebook.daemon.service.decisions import recording
from minutebook.daemon.service.decisions.recording import Opening


def history(turns):
    source = random.Random(0)
    return [{"role": "user", "content": source.randbytes(120).hex()} for _ in range(turns)]


def converse(session, name, turns, subject="ada"):
    """Each turn sends the whole history. Return the last decision's id."""
    messages = history(turns)
    for turn in range(1, turns + 1):
        record = recording.open_decision(session, name, Opening(messages[:turn], subject=subject))
    return record.id


def stored(owner, agent, *tables):
    query = "SELECT coalesce(sum(pg_column_size(t.*)), 0) FROM {} AS t WHERE agent = %s"
    return sum(owner.execute(query.format(table), [agent.id]).fetchone()[0] for table in tables)


@pytest.mark.slow
def test_a_conversation_twice_as_long_takes_about_twice_the_bytes(session, owner, name, cli):
    sizes = []
    for turns in (200, 400):
        last = converse(session, f"{name}-{turns}", turns)
        agent = session.store.find(f"{name}-{turns}")
        sizes.append(stored(owner, agent, "events", "bodies", "parts", "assemblies"))
    assert sizes[1] / sizes[0] < 2.5
    assert recording.decision_record(session, agent.name, last).input == history(400)
    assert cli("verify", agent.name)["ok"]


def test_subjects_share_nothing_and_erasure_takes_the_parts(session, owner, agent, name, cli):
    kept = converse(session, name, 30, "ada")
    alone = stored(owner, agent, "parts")
    converse(session, name, 30, "bob")
    assert stored(owner, agent, "parts") == 2 * alone > 0

    cli("erase", name, "--subject", "bob")
    assert stored(owner, agent, "parts") == alone
    assert recording.decision_record(session, name, kept).input == history(30)
    assert cli("verify", name)["ok"]


def test_a_changed_part_is_refused_or_else_caught(session, installation, owner, agent, name, cli):
    converse(session, name, 30)
    change = "UPDATE minutebook.parts SET data = set_byte(data, 20, ~get_byte(data, 20) & 255)"
    with (
        psycopg.connect(installation.database_url()) as guarded,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        guarded.execute(change)
    owner.execute(f"{change} WHERE agent = %s", [agent.id])
    assert "position" in cli.run("verify", name).out.lower()
    assert not cli("verify", name, status=1)["ok"]
