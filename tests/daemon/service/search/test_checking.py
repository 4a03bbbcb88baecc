"""The index is not trusted: hits are checked on use, and a rebuild mends it."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from minutebook.daemon.service.integrity.rebuilding import rebuild
from minutebook.daemon.service.search.dispatch import search
from minutebook.daemon.service.search.reindex import reindex
from minutebook.memory.decisions.sources import Query
from minutebook.memory.skills.skill import File, Skill
from minutebook.projections import proposals
from minutebook.projections.search.tables import spaces

TERMS, VECTORS = "search_terms", "search_vectors"
OWN = {
    TERMS: "agent = :agent",
    VECTORS: "space IN (SELECT id FROM minutebook.search_spaces WHERE agent = :agent)",
    "search_spaces": "agent = :agent",
}


def edit(shelf, table, statement):
    """Run a statement on the agent's rows, as the application's role, and have caches dropped."""
    text = sa.text(statement.format(table=f"minutebook.{table}", own=OWN[table]))
    with shelf.session.reading(shelf.name) as memory:
        assert memory.connection.execute(text, {"agent": memory.agent.id}).rowcount
        own = spaces.update().where(spaces.c.agent == memory.agent.id)
        memory.connection.execute(own.values(repairs=spaces.c.repairs + 1))


def differences(shelf):
    return rebuild(shelf.session, shelf.name, check=True).differences


@pytest.fixture
def indexed(scripted):
    scripted.remember("returns", "A parcel may be returned.")
    scripted.remember("address", "Ann's parcel goes to Leeds.", subject="ann")
    assert len(scripted.names("parcel", subject="ann")) == 2
    assert differences(scripted) == {}
    return scripted


def test_an_edited_index_shows_nobody_anothers_note_or_another_kind(indexed):
    for table in (TERMS, VECTORS):
        edit(indexed, table, "UPDATE {table} SET subject = '' WHERE {own}")
    for subject in ("bob", None):
        assert indexed.names("Ann's parcel goes to Leeds", k=1, subject=subject) == ["returns"]
    for table in (TERMS, VECTORS):
        edit(indexed, table, "UPDATE {table} SET kind = 'rule' WHERE {own}")
    assert indexed.names("parcel", kind="rule") == []


def test_an_edited_index_routes_nobody_to_anothers_skill(using):
    shelf = using("none")
    text = "---\nname: ship\ndescription: Ships a parcel to Leeds.\n---\nShip it."
    with shelf.session.writing(shelf.name, create=True) as tx:
        item = replace(Skill.from_files({"SKILL.md": File(text.encode())}).item(), subject="ann")
        proposals.adopt_as_operator(tx, [proposals.write(tx, item, cause=None).added()])

    def routed(subject):
        query = Query("ship: Ships a parcel to Leeds.", 3, by="router")
        return [hit.name for hit in search(shelf.session, shelf.name, query, subject).hits]

    assert routed("ann") == ["ship"]
    assert differences(shelf) == {}
    edit(shelf, VECTORS, "UPDATE {table} SET subject = '' WHERE {own}")
    assert routed("bob") == []
    assert differences(shelf) == {VECTORS: 1}
    rebuild(shelf.session, shelf.name)
    assert (routed("ann"), differences(shelf)) == (["ship"], {})


@pytest.mark.parametrize(
    ("table", "statement", "wrong"),
    [
        (TERMS, "UPDATE {table} SET subject = '' WHERE {own}", 1),
        (TERMS, "UPDATE {table} SET terms = 'other' WHERE {own}", 2),
        (TERMS, "UPDATE {table} SET revision = revision + 1000 WHERE {own}", 4),
        (TERMS, "DELETE FROM {table} WHERE {own} AND subject = ''", 1),
        (VECTORS, "UPDATE {table} SET subject = '' WHERE {own}", 1),
        (VECTORS, "UPDATE {table} SET kind = 'rule' WHERE {own}", 2),
        (VECTORS, "DELETE FROM {table} WHERE {own}", 2),
        ("search_spaces", "UPDATE {table} SET version = 99 WHERE {own}", 2),
    ],
)
def test_a_rebuild_finds_and_mends_an_edit_with_no_model(indexed, model, table, statement, wrong):
    before = indexed.recall("parcel", subject="ann")
    edit(indexed, table, statement)
    indexed.recall("parcel", subject="ann")  # The wrong rows are now cached too.
    embedded = len(model.embedded)

    assert differences(indexed) == {table: wrong}
    rebuild(indexed.session, indexed.name)
    assert differences(indexed) == {}
    assert len(model.embedded) == embedded
    assert indexed.recall("parcel", subject="ann") == before


def test_reindexing_mends_it_too(using):
    shelf = using("none")
    shelf.remember("returns", "A parcel may be returned.")
    assert shelf.names("parcel") == ["returns"]
    edit(shelf, TERMS, "DELETE FROM {table} WHERE {own}")
    reindex(shelf.session, shelf.name)
    assert shelf.names("parcel") == ["returns"]
