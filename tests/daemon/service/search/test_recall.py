import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.daemon.service.control import items, undoing
from minutebook.memory.items import Item, item_key
from minutebook.projections import proposals
from tests.support.recalling import Shelf

POLICIES = {
    "p1": "Refunds above 50 need a manager.",
    "p2": "The shop opens at 9 and closes at 17.",
    "p3": "Dogs are welcome if they are on a lead.",
    "p4": "Parcels leave the warehouse within two days.",
    "p5": "Money in the till is counted every evening.",
}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("who must approve a large reimbursement?", "p1"),
        ("business hours", "p2"),
        ("can I bring my puppy", "p3"),
        ("how fast is shipping", "p4"),
        ("can I bring my puppy this evening", "p3"),
    ],
)
def test_a_paraphrase_is_found(using, query, expected):
    shelf = using("minilm")
    shelf.stock(POLICIES)
    assert shelf.names(query, k=1) == [expected]


@pytest.mark.parametrize(
    "identifiers",
    [
        ["ERR-4471", "ERR-4417", "ERR-44710", "ERR-4471-B", "WARN-4471", "ERR_4471"],
        ["SKU_99/B", "SKU_99/A", "SKU_99", "SKU_9/B", "SKU_99/BB"],
        ["ann.lee@example.com", "ann.lee@example.org", "lee.ann@example.com", "lee@example.com"],
        ["1.2.3", "1.3.2", "1.2.30", "3.2.1"],
        ["A12", "A21", "B12"],
    ],
)
def test_the_exact_identifier_comes_first(shelf, identifiers):
    shelf.stock({f"n{i}": f"We have a record of ({one})." for i, one in enumerate(identifiers)})
    shelf.remember("bait", "What to do about an error: see the manual.")
    for i, one in enumerate(identifiers):
        assert shelf.names(one, k=1) == [f"n{i}"]
        assert shelf.names(f"what to do about error {one.lower()}?", k=1) == [f"n{i}"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Refunding takes a week.", "refunds"),
        ("Meet at the Café Über.", "CAFE uber"),
        ("退款超过五十元需要经理批准", "经理"),
        ("Пароль хранится в сейфе.", "пароль"),
        ("Use <marmot> as the tag.", "marmot"),
        ("Before\0after \ud83d the break.", "break"),
    ],
)
def test_words_are_found_in_any_form(shelf, text, query):
    shelf.stock(POLICIES | {"p1": "Nothing here.", "wanted": text})
    assert shelf.texts(query, k=1) == [text]


def test_an_item_is_found_by_its_name(shelf):
    shelf.stock(POLICIES | {"escalation-path": "Ask Maria, then Tom."})
    assert shelf.names("escalation-path", k=1) == ["escalation-path"]


def test_a_long_item_is_found_by_its_last_words(shelf):
    filler = " ".join(f"w{number}" for number in range(120_000))
    shelf.stock(POLICIES | {"long": f"{filler} The word is marmot.", "near": "Squirrels dig."})
    assert shelf.names("marmot", k=1) == ["long"]


def test_a_long_item_is_found_by_the_meaning_of_a_late_passage(using):
    shelf = using("minilm")
    filler = "Quarterly figures are reconciled against the ledger. " * 120
    late = "A volcano erupts when magma rises, and throws out lava and ash. " * 8
    shelf.stock(POLICIES | {"long": filler + late, "near": "The mountain path is steep."})
    assert shelf.names("Vesuvius and molten rock", k=1) == ["long"]


def test_common_words_rank_the_item_that_has_them_all(using):
    shelf = using("none")
    shelf.stock({"wanted": "red shirt", "odd": "a teal hat"})
    shelf.stock({f"n{i}": "red hat" if i % 2 else "blue shirt" for i in range(900)})
    assert shelf.names("red shirt", k=1) == ["wanted"]
    assert shelf.names("teal shirt", k=1) == ["odd"]
    assert len(shelf.names("red", k=1000)) == 451


def test_an_item_with_a_subject_is_recalled_for_that_subject_alone(shelf):
    version = shelf.remember("place", "locker 12", subject="A")
    shelf.remember("place", "locker 40", subject="B")
    for at in (None, version):
        assert shelf.texts("locker", at=at) == shelf.texts("locker", subject="C", at=at) == []
        assert shelf.texts("locker", subject="A", at=at) == ["locker 12"]
    assert shelf.texts("locker", subject="B", at=version) == []
    shelf.remember("rule", "A locker costs 2.")
    assert {hit.subject for hit in shelf.recall("locker", subject="B").hits} == {"B", None}


def test_one_subjects_items_leave_anothers_scores_alone(shelf):
    shelf.remember("place", "locker 12", subject="A")
    before = shelf.recall("locker key", subject="A").hits
    shelf.remember("place", "locker 40", subject="B")
    assert shelf.recall("locker key", subject="A").hits == before


def test_kinds_filter_and_executables_must_be_asked_for(shelf):
    for kind in ("note", "rule", "skill", "executable"):
        shelf.stock({kind: "open the door"}, kind)
    assert sorted(shelf.names("door")) == ["note", "rule", "skill"]
    for kind in ("rule", "executable"):
        assert shelf.names("door", kind=kind) == [kind]
    assert shelf.names("door", kind="schema") == []


def test_the_past_is_recalled_as_it_was_then(shelf):
    version = shelf.stock(POLICIES)
    then = shelf.recall("refunds by a manager")
    shelf.remember("p1", "Refunds above 80 need a manager.")
    shelf.remember("more", "A manager signs all refunds.")
    items.retire(shelf.session, shelf.name, "p3", "No dogs.")
    assert POLICIES["p1"] not in shelf.texts("refunds")
    assert "p3" not in shelf.names("dogs")
    with shelf.session.reading(shelf.name) as memory:
        time = memory.version_event(version).time
    assert shelf.recall("refunds by a manager", at=version) == then
    assert shelf.recall("refunds by a manager", at=time) == then
    assert shelf.names("refunds", at=0) == []
    undoing.rollback(shelf.session, shelf.name, version, undoing.UndoOptions("Back."))
    assert shelf.recall("refunds by a manager").hits == then.hits
    assert shelf.unindexed() == 0


def test_forks_each_recall_their_own(shelf):
    shelf.remember("base", "The colour chart hangs in the hall.")
    forks = {colour: Shelf(shelf.session, f"{shelf.name}-{colour}") for colour in ("red", "blue")}
    for colour, fork in forks.items():
        undoing.fork(shelf.session, shelf.name, fork.name)
        fork.remember("colour", colour)
    shelf.remember("colour", "green")
    for colour, fork in forks.items():
        assert set(fork.texts("colour")) == {colour, "The colour chart hangs in the hall."}


def test_supposed_changes_score_as_they_do_once_adopted(shelf):
    shelf.stock({"limit": "Refunds above 50 need a manager.", "old": "Refunds are by cheque."})
    with shelf.session.writing(shelf.name) as tx:
        drafts = Item("note", "limit", "Refunds above 80 need a manager."), Item("note", "x", "Hi.")
        changes = [proposals.write(tx, item, cause=None).added() for item in drafts]
        changes.append(tx.revision(1, item_key("note", "old")).removed())
    before = shelf.recall("refunds, hi").hits

    supposed = shelf.recall("refunds, hi", supposing=changes).hits

    assert {hit.text for hit in supposed} == {item.text for item in drafts}
    assert shelf.recall("refunds, hi").hits == before
    with shelf.session.writing(shelf.name) as tx:
        proposals.adopt_as_operator(tx, changes)
    assert shelf.recall("refunds, hi").hits == supposed
    assert shelf.unindexed() == 0


def test_ties_go_to_the_newer_item(using):
    shelf = using("none")
    shelf.stock({f"n{i}": "the same words" for i in range(40)})
    assert shelf.names("words", k=3) == ["n39", "n38", "n37"]


def test_any_text_is_a_query_and_none_is_recorded(shelf, cli):
    shelf.stock(POLICIES)
    events = len(cli.log(shelf.name))
    odd = ["\0", "\ud83d", "' & | ! <-> (:*", "\\", "%s :agent", "x" * 10**6, "a-" * 10**5]
    for query in [*odd, " ".join(f"q{number}" for number in range(50_000))]:
        assert shelf.recall(query).warnings == []
        assert shelf.names(f"dogs lead {query[:50]}", k=1) == ["p3"]

    @settings(max_examples=50)
    @given(st.text(st.characters(exclude_categories=()), min_size=1).filter(str.strip))
    def answers(query):
        assert set(shelf.names(query, k=10**30)) <= set(POLICIES)

    answers()
    assert len(cli.log(shelf.name)) == events


def test_the_command_prints_hits_for_people_and_programs(shelf, cli):
    shelf.stock(POLICIES | {"loud": "[bold]dogs\x1b[2J"})
    (hit,) = cli("recall", shelf.name, "refunds", "-k", 1, "--at", 1)["hits"]
    assert (hit["kind"], hit["name"], hit["text"]) == ("note", "p1", POLICIES["p1"])
    assert hit["score"] > 0
    assert "[bold]dogs\\x1b[2J" in cli.text("recall", shelf.name, "dogs")
    assert "Nothing" in cli.text("recall", shelf.name, "dogs", "--at", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "query is empty"),
        (["tea", "-k", "0"], "1 or more"),
        (["tea", "--at", "9"], "no version 9"),
        (["tea", "--subject", ""], "subject is empty"),
        (["tea", "--kind", "\0"], "cannot be a kind"),
    ],
)
def test_bad_input_is_refused(cli, name, arguments, cause):
    cli("remember", name, "stock", "The shop sells tea.")
    assert cause in cli.error("recall", name, *arguments)


def test_an_unknown_agent_is_refused(cli, name):
    assert "no agent" in cli.error("recall", name, "tea")
    assert "no agent" in cli.error("reindex", name)


def test_korean_notes_are_found_by_the_bare_noun(shelf):
    notes = {
        "환불": "환불은 구매 후 30일 이내에 가능합니다.",
        "배송": "해외배송이 늦어지면 고객에게 알립니다.",
        "교환": "교환을 원하면 영수증이 필요합니다.",
        "쿠폰": "쿠폰의 유효 기간은 한 달입니다.",
        "비밀번호": "비밀번호를 잊으면 재설정 링크를 보냅니다.",
        "매장": "매장에서는 현금도 받습니다.",
        "책": "책은 포장해서 보냅니다.",
        "ERR-4471": "ERR-4471은 결제 오류입니다.",
    }
    shelf.stock({f"n{number}": text for number, text in enumerate(notes.values())})
    assert {noun: shelf.texts(noun, k=1)[0] for noun in notes} == notes
