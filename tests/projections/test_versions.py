"""Any version can be read back, and the tables that say so are a pure fold of the log."""

import uuid
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.history import snapshots, versions
from minutebook.daemon.service.integrity import rebuilding
from minutebook.events.types import Event
from minutebook.events.types.learning import ModelCalled
from minutebook.memory.items import Item
from minutebook.projections import proposals
from minutebook.projections.tables import PROJECTED
from tests.support.corridor import SOURCE

NAMES = st.sampled_from("abc")
STEPS = st.one_of(
    st.tuples(st.just("write"), NAMES),
    st.tuples(st.just("remove"), NAMES),
    st.tuples(st.just("rollback"), st.integers(0, 10)),
)


def texts(cli, name, *options):
    return [item["text"] for item in cli("show", name, *options)["items"]]


@settings(max_examples=10)
@given(st.lists(STEPS, min_size=4, max_size=10))
def test_every_version_reads_as_a_list_of_dictionaries_would(session, steps):
    name = session.store.find_or_create(f"agent-{uuid.uuid4().hex}", session.actor).name
    expected = [{}]
    for verb, target in steps:
        if verb == "rollback":
            undoing.rollback(session, name, target % len(expected), undoing.UndoOptions("To test."))
            expected.append(expected[target % len(expected)])
            continue
        text, rest = f"Text {len(expected)}", {k: v for k, v in expected[-1].items() if k != target}
        with session.writing(name) as tx:
            revision = proposals.write(tx, Item("note", target, text), cause=None)
            proposals.adopt_as_operator(
                tx, [revision.added() if verb == "write" else revision.removed()]
            )
        expected.append(rest | {target: text} if verb == "write" else rest)
    for version, content in enumerate(expected):
        assert {i.name: i.text for i in snapshots.show(session, name, version).items} == content
    assert rebuilding.rebuild(session, name, check=True).ok


def test_a_time_names_the_version_that_was_then_in_force(cli, session, name):
    for text in ("Tea.", "Coffee."):
        cli("remember", name, "stock", text)
    _, first, second = (version.time for version in versions.versions(session, name).versions)
    tick, age = timedelta(microseconds=1), timedelta(days=9999)
    times = first - age, first - tick, first, second - tick, second, second + age
    found = [texts(cli, name, "--at", time.isoformat()) for time in times]
    assert found == [[], [], ["Tea."], ["Tea."], ["Coffee."], ["Coffee."]]


def test_the_digest_is_of_content_alone(cli, name):
    for agent, notes in ((name, "ab"), (f"{name}-2", "bab")):
        for note in notes:
            cli("remember", agent, note, f"Note {note}.")
    assert cli("show", name)["digest"] == cli("show", f"{name}-2")["digest"]
    assert cli("show", name)["digest"] != cli("show", name, "--at", 1)["digest"]


@pytest.mark.parametrize("table", [table.name for table in PROJECTED])
def test_a_check_notices_lost_rows_and_a_rebuild_restores_them(cli, pupil, name, owner, table):
    with pupil.writing() as tx:
        tx.append(ModelCalled(purpose="reflect", finish="stop", seconds=1, input_tokens=3))
    pupil.believes(SOURCE)
    pupil.walks()
    cli("pause", name)
    before = cli("show", name), cli("versions", name), pupil.records(Event)

    owner.execute(f"DELETE FROM {table} WHERE agent = %s", [pupil.agent.id])
    for _ in range(2):  # A check mends nothing.
        assert list(cli("rebuild", name, "--check", status=1)["differences"]) == [table]
    cli("rebuild", name)

    assert cli("rebuild", name, "--check")["ok"]
    assert (cli("show", name), cli("versions", name), pupil.records(Event)) == before


def test_a_check_notices_a_row_that_points_at_other_content(cli, pupil, name, owner):
    for text in ("Tea.", "Coffee."):
        cli("remember", name, "stock", text)
    tea = cli("show", name, "--at", 1)["items"][0]["revision"]
    owner.execute("UPDATE spans SET revision = %s WHERE agent = %s", [tea, pupil.agent.id])
    assert texts(cli, name) == ["Tea."]
    assert "spans differs from the log" in cli.text("rebuild", name, "--check", status=1)
    cli("rebuild", name)
    assert texts(cli, name) == ["Coffee."]
