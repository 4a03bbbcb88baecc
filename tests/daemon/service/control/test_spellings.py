"""One subject, and one item, has one spelling."""

import sys
import uuid
from contextlib import ExitStack, contextmanager

import pytest

from minutebook.daemon.service.control import erasure
from minutebook.daemon.service.control.erasure import EraseOptions
from minutebook.daemon.service.decisions import recording
from minutebook.events import subjects
from minutebook.events.envelope import subject_token
from minutebook.events.errors import CheckFailedError
from minutebook.events.names import normal
from minutebook.events.storage import tables
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.learning import Change, RevisionWritten
from minutebook.memory import items
from minutebook.projections import decisions, proposals
from minutebook.projections.tables import aliases
from tests.support.api import serving

pytestmark = pytest.mark.usefixtures("full_text_only")

WHY = "--reason", "Asked."
COMPOSED, DECOMPOSED = "zo\u00eb", "zoe\u0308"
ID = uuid.UUID(int=2**127 + 10)


@pytest.fixture
def as_typed(session, name, monkeypatch):
    """Opens a transaction that stores names as release 0.1.0 did: each spelling apart."""

    @contextmanager
    def writing(subject=None):
        with ExitStack() as stack:
            tx = stack.enter_context(session.writing(name, create=True))
            patch = stack.enter_context(monkeypatch.context())
            token = b"" if subject is None else subject_token(bytes(16), subject)
            if subject is not None:
                row = {"family": tx.agent.family, "token": token, "salt": bytes(16)}
                tx.connection.execute(tables.subjects.insert().values(**row, name=subject))
            patch.setattr(subjects, "token", lambda *_: token)
            patch.setattr(items, "normal", str)
            tx.connection.execute(aliases.delete().where(aliases.c.agent == tx.agent.id))
            yield tx, token

    return writing


@pytest.fixture
def stored(as_typed):
    def store(name, text, subject=None):
        with as_typed(subject) as (tx, token):
            key = items.item_key("note", name, token)
            event = RevisionWritten(key=key, kind="note", name=name, text=text, subject=subject)
            position = tx.append(event, subject=subject).position
            proposals.adopt_as_operator(tx, [Change(key=key, kind="note", revision=position)])

    return store


def recalled(desk, query, subject=None):
    return [hit.text for hit in desk.agent.recall(query, subject=subject)]


def test_python_and_sql_agree_on_the_normal_form(agent, owner):
    spaces = "".join(filter(str.isspace, map(chr, range(sys.maxunicode))))
    for name in (f"{spaces}{DECOMPOSED} v{spaces}", "\u200bu0020\\"):
        assert owner.execute("SELECT minutebook.normal_name(%s)", [name]).fetchone() == (
            normal(name),
        )


@pytest.mark.parametrize(
    ("given", "form"), [("c-9 ", "c-9"), (DECOMPOSED, COMPOSED), (41, "41"), (ID, str(ID))]
)
def test_new_input_is_stored_in_one_form(cli, desk, name, given, form):
    desk.remember(f" {DECOMPOSED}", "Gold tier.", subject=given)
    decision = desk.refund(5, key="k", subject=given)

    (hit,) = desk.agent.recall("tier", subject=given)
    assert (hit.name, hit.subject) == (COMPOSED, form)
    assert desk.refund(5, key="k", subject=form).id == decision.id
    assert cli("erase", name, "--subject", form, *WHY)["bodies"]
    assert recalled(desk, "tier", given) == []
    assert "nothing was erased" in cli.text("erase", name, "--subject", given, *WHY)


def test_over_http_a_subject_may_be_an_integer(session, name):
    with serving(session) as api:
        post = api.as_("operator", name).post
        post("/remember", json={"name": "tier", "text": "Gold.", "subject": 41}).raise_for_status()
        assert post("/recall", json={"query": "tier", "subject": " 41"}).json()["hits"]
        assert post("/recall", json={"query": "tier", "subject": True}).is_client_error
        assert post("/erase/subject", json={"subject": 41}).json()["bodies"]


def test_recall_and_erasure_reach_every_stored_spelling_of_a_subject(
    cli, desk, name, stored, texts
):
    for number, spelling in enumerate((f"{COMPOSED} ", DECOMPOSED, COMPOSED)):
        stored(f"order-{number}", "A parcel.", spelling)
    assert len(recalled(desk, "parcel", COMPOSED)) == 3
    assert cli("rebuild", name, "--check")["ok"]
    assert cli("verify", name)["ok"]

    cli("erase", name, "--subject", COMPOSED, *WHY)
    assert texts() == {}


def test_a_stored_subject_that_grows_in_its_normal_form_still_opens(cli, desk, name, stored, texts):
    subject = "\u0958" * 400
    stored("order", "A parcel.", subject)
    stored("post", "Parcels go by air.")
    assert len(recalled(desk, "parcel")) == 1
    assert len(recalled(desk, "parcel", subject)) == 2
    cli("erase", name, "--subject", subject, *WHY)
    assert texts().keys() == {"post"}


def test_a_hold_covers_every_stored_spelling(cli, session, name, stored):
    stored("first", "A parcel.", "c-9 ")
    stored("second", "A parcel.", "c-9")
    cli("hold", name, "--subject", "c-9", *WHY)
    for item in ("first", "second"):
        with pytest.raises(CheckFailedError, match="legal hold"):
            erasure.erase_item(session, name, item, EraseOptions(), subject="c-9")


def test_a_decision_stored_with_a_padded_subject_is_retried_under_its_key(session, name, as_typed):
    with as_typed("c-9 ") as (tx, _):
        hashed = decisions.key_hash(tx.log, "k")
        opened = DecisionOpened(version=0, code=None, key_hash=hashed, key="k", subject="c-9 ")
        position = tx.append(opened, subject="c-9 ").position
    for subject in ("c-9 ", "c-9"):
        opening = recording.Opening(key="k", subject=subject)
        assert recording.open_decision(session, name, opening).id == f"d{position}"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (("home", None), ("home ", None)),
        ((" home", None), ("home", None)),
        (("home", "c-9"), ("home\n", "c-9 ")),
        (("home", "c-9 "), ("home", "c-9")),
    ],
)
def test_of_two_stored_items_with_one_name_the_newer_counts(cli, desk, name, stored, older, newer):
    stored(older[0], "Leeds.", older[1])
    stored(newer[0], "York.", newer[1])
    subject = older[1] and "c-9"
    about = ("--subject", subject) if subject else ()

    assert recalled(desk, "home", subject) == ["York."]
    assert recalled(desk, "Leeds", subject) == []
    assert [hit.text for hit in desk.agent.recall("home", subject=subject, at=1)] == ["Leeds."]
    assert desk.remember("home", "York.", subject=subject) == 2

    cli("retire", name, "home", *about, *WHY)
    assert cli("show", name)["items"] == []
    cli("erase", name, "--item", "home", *about, *WHY)
    assert cli("show", name, "--at", 2)["items"] == []


def test_a_rewrite_continues_the_history_of_a_stored_spelling(
    cli, desk, name, stored, texts, owner
):
    stored("home ", "Leeds.")
    desk.remember("home", "Leeds.\nYork.")
    assert texts() == {"home": "Leeds.\nYork."}

    key = items.item_key("note", "home")
    owner.execute("DELETE FROM minutebook.aliases WHERE normal_key = %s", [key])
    assert cli("rebuild", name, "--check", status=1)["differences"] == {"aliases": 1}
    cli("rebuild", name)
    assert [line["version"] for line in cli("blame", name, "home")["lines"]] == [1, 2]
