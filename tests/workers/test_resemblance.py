import pytest

from minutebook.memory.items import NOTE, Item
from minutebook.projections import proposals
from minutebook.workers.resemblance import resembling
from tests.workers.note_pairs import ROWS


def note(written, **more):
    return Item(NOTE, *written.split(": ", 1), **more)


@pytest.fixture
def hold(session, agent):
    def put(*items):
        with session.writing(agent.name) as tx:
            changes = [proposals.write(tx, item, cause=None).added() for item in items]
            return proposals.adopt_as_operator(tx, changes).event.version

    return put


@pytest.fixture
def find(session, agent):
    def names(item, version, embedder="none"):
        return [r.item.name for r in resembling(session.store, agent, embedder, version, item)]

    return names


@pytest.mark.parametrize(
    ("embedder", "duplicates", "contradictions", "related"),
    [("minilm", 16, 15, 1), ("none", 11, 16, 3)],
)
def test_repeats_and_contradictions_are_found_and_related_notes_seldom(
    hold, find, embedder, duplicates, contradictions, related
):
    version = hold(*(note(row[0]) for row in ROWS))
    found = [
        sum(note(row[0]).name in find(note(row[column]), version, embedder) for row in ROWS)
        for column in (1, 2, 3)
    ]
    assert found == [duplicates, contradictions, related]


def test_only_other_items_of_the_kind_that_the_subject_may_see_at_that_version(hold, find):
    text = "The refund limit is 200 dollars."
    first = hold(Item(NOTE, "general", text), Item("rule", "rule", text))
    second = hold(*(Item(NOTE, f"{who}s", text, subject=who) for who in ("ann", "bob")))
    assert find(Item(NOTE, "new", text), second) == ["general"]
    assert find(Item(NOTE, "general", text), second) == []
    assert set(find(Item(NOTE, "new", text, subject="ann"), second)) == {"general", "anns"}
    assert find(Item(NOTE, "new", text, subject="ann"), first) == ["general"]
    assert find(Item(NOTE, "new", text), 0) == []


def test_words_are_compared_when_the_embedder_fails(hold, find):
    version = hold(note(ROWS[0][0]), note(ROWS[1][0]))
    assert find(note(ROWS[0][2]), version, "no-such-embedder") == ["refund-limit"]
