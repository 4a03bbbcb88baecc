import pytest

import minutebook


@pytest.fixture
def book(installation, name):
    with minutebook.connect() as client:
        yield client.agent(name)


def test_an_operator_lists_retires_undoes_and_erases(book):
    book.remember("limit", "Refund up to 50.")
    book.remember("seat", "An aisle seat.", subject=41)
    assert [item.name for item in book.items(41)] == ["seat"]
    retired = book.retire("limit", "Wrong.")
    assert book.revert(retired.version, "It was right.").done
    assert [item.name for item in book.items()] == ["limit", "seat"]
    assert book.rollback(0, "Afresh.").kept == 1
    assert book.erase(41).bodies
    assert (book.items(), [item.name for item in book.items(at=2)]) == ([], ["limit"])
    with pytest.raises(minutebook.MinutebookError, match="Give a subject"):
        book.erase()


def test_a_handler_lists_its_subjects_items_and_may_not_operate(book):
    for number in range(8):
        book.remember(f"fact-{number}", "Something.", subject="ann")
    book.remember("other", "Something.", subject="bob")

    @book.decides
    def handle(d, conversation=None):
        with pytest.raises(minutebook.MinutebookError, match="Only an operator"):
            book.erase("bob")
        return len(d.items()), conversation

    decision = handle(subject="ann", conversation="chat-7")
    assert (decision.result, handle().result) == ((8, "chat-7"), (0, None))
    assert book.replay(decision.id).identical
    assert book.whatif(3, decision.id).changed == 1
    assert [view.id for view in book.decisions(conversation="chat-7")] == [decision.id]
    transcript = "user: Hi\nbot: Hello"
    assert handle(conversation=transcript).result[1] == transcript


def test_a_subjects_items_are_not_crowded_out_and_skills_give_way(book, cli, name):
    cli("skills", "starters", name)
    query = "calculate the days between two dates"
    assert book.recall(query, 2)[0].kind == "skill"
    for number in range(4):
        book.remember(f"rule-{number}", f"Count the days between dates, by rule {number}.")
    book.remember("diet", "She is a vegan.", subject="ann")
    assert [hit.kind for hit in book.recall(query, 4)] == ["note"] * 4
    assert "diet" in [hit.name for hit in book.recall(query, 2, subject="ann")]
    assert book.recall(query, 1, kind="skill")[0].kind == "skill"
