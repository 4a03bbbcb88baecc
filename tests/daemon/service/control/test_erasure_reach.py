"""What goes with a subject, what stays gone, and what it costs."""

import shutil
from contextlib import contextmanager

import psycopg
import pytest
import sqlalchemy as sa

from minutebook.daemon.service.control import erasure
from minutebook.daemon.service.decisions import effects, recording
from minutebook.daemon.service.decisions.recording import Opening
from minutebook.daemon.service.learning import proposing, review
from minutebook.events.errors import ErasedError
from minutebook.events.types.handling import DecisionOpened
from minutebook.projections import decisions
from minutebook.projections.erasure import erasing, mentions
from tests.benchmarks.production.erasure import Customers
from tests.benchmarks.support.lab import analyse
from tests.support.desk import Desk
from tests.support.remnants import tables_holding

pytestmark = pytest.mark.usefixtures("full_text_only")

QUOTING = {
    "id": "Always refund C-4, who complains.",
    "email": "Copy receipts to ada.okafor@example.org.",
    "order": "Order #W2378156 was lost twice.",
    "street": "Couriers cannot find Larkspur Lane.",
    "person": "Ada Okafor's parcels go by air.",
    "phone": "Never ring 020 7946 0958 at night.",
    "chinese": "客户c-4的退款总是批准。",
    "korean": "ada.okafor@example.org으로 보내세요.",
    "keyed": "Ticket T-90210 is closed.",
}
INNOCENT = {
    "longer-id": "Always escalate for c-41 and c-4-b.",
    "longer-email": "Copy complaints to mr.ada.okafor@example.org.",
    "words": "A broken kettle gets a refund, up to 10000, since 2026-03-01.",
    "capitals": "A Gift Card is not refunded on Black Friday.",
    "product": "KT-4410 is out of stock.",
    "error": "ERR-4471 means that the lid is open.",
    "goods": "The Steel Kettle has a year's warranty.",
}


def test_what_quotes_a_subject_goes_and_what_shares_words_stays(cli, desk, session, name, texts):
    desk.remember("contact", "Complaints go to help@shop.example.")
    ticket = {
        "text": "I am Ada Okafor, of 12 Larkspur Lane. My Gift Card kettle from Black Friday, "
        "2026-03-01, is broken. I asked help@shop.example for a refund of 10000.",
        "contact": ["ada.okafor@example.org", "020 7946 0958"],
        "order": {"id": "#W2378156", "product": "KT-4410", "product_name": "Steel Kettle"},
        "tickets": {"T-90210": {"shows": "ERR-4471"}},
    }
    recording.open_decision(session, name, Opening(ticket, subject="c-4"))
    recording.open_decision(session, name, Opening("Is KT-4410 any good?", subject="c-41"))
    for item, text in (QUOTING | INNOCENT).items():
        desk.remember(item, text)
    desk.remember("person", "Fragile parcels go by air.")

    receipt = cli("erase", name, "--subject", "c-4")

    assert {item["name"] for item in receipt["items"]} == QUOTING.keys()
    assert texts().keys() == {"contact", "person", *INNOCENT}
    assert not any(text in str(cli.log(name)) for text in QUOTING.values())
    assert cli("verify", name)["ok"]


def test_reasons_and_others_recalls_go_with_the_note(cli, desk, session, name, owner, texts):
    subject = f"{name}-41"
    desk.refund(10, subject=subject)
    for item, text, reason in (
        ("limit", f"The refund limit of {subject} is wombat.", "Yes, wombat."),
        ("tea", "We sell tea.", f"As {subject} asked."),
    ):
        review.approve(session, name, proposing.propose_item(session, name, item, text).id, reason)
    desk.refund(10, subject="bob")

    cli("erase", name, "--subject", subject)

    assert tables_holding(owner, subject) == tables_holding(owner, "wombat") == set()
    assert texts() == {"tea": "We sell tea."}


def test_what_is_written_during_the_search_goes_too(cli, desk, name, owner, texts, monkeypatch):
    subject, locked = f"{name}-41", erasing.family_locked
    desk.remember("limit", f"The refund limit of {subject} is 5.")

    def late(*arguments):
        desk.refund(10, subject="bob")
        desk.remember("email", f"{subject}@example.org", subject=subject)
        desk.remember("copy", f"Copy it to {subject}@example.org.")
        cli("fork", name, f"{name}-fork")
        return locked(*arguments)

    monkeypatch.setattr(erasing, "family_locked", late)
    cli("erase", name, "--subject", subject)
    assert (tables_holding(owner, subject), texts(), texts(f"{name}-fork")) == (set(), {}, {})


def test_what_a_subject_writes_during_the_search_is_not_taken_for_anothers(
    cli, desk, session, name, texts, monkeypatch
):
    ticket, others = Opening("Order W2378156 is late.", subject="c-4"), mentions._others_records
    recording.open_decision(session, name, ticket)
    desk.remember("order", "W2378156 was lost twice.")

    def late(*arguments):
        recording.open_decision(session, name, ticket)
        return others(*arguments)

    monkeypatch.setattr(mentions, "_others_records", late)
    cli("erase", name, "--subject", "c-4")
    assert texts() == {}


def test_the_reason_for_a_released_hold_goes_if_it_quotes_them(cli, desk, name, owner):
    subject = f"{name}-41"
    desk.refund(10, subject=subject)
    cli("hold", name, "--reason", f"{subject} has sued.")
    cli("hold", name, "--release", "--reason", "Settled.")
    cli("erase", name, "--subject", subject)
    assert tables_holding(owner, subject) == set()


def test_rebuild_mends_the_lists_of_keys_and_general_texts(cli, desk, session, name, owner, texts):
    desk.remember("limit", "Refund c-4 up to 50.")
    keys = "first", "password=hunter2-and-more"
    paid = [desk.refund(10, key=key).id for key in keys]
    agent = [session.store.find(name).id]
    owner.execute("UPDATE minutebook.decision_keys SET hash = 'other' WHERE agent = %s", agent)
    listed = owner.execute("DELETE FROM minutebook.general_texts WHERE agent = %s", agent).rowcount

    found = cli("rebuild", name, "--check", status=1)["differences"]
    assert found == {"decision_keys": 2, "general_texts": listed}
    cli("rebuild", name)

    assert cli("rebuild", name, "--check")["ok"]
    assert [desk.refund(10, key=key).id for key in keys] == paid
    cli("erase", name, "--subject", "c-4")
    assert texts() == {}


def test_a_key_erased_on_a_host_without_the_sealing_key_pays_no_more(cli, elsewhere, name):
    installation = elsewhere()
    session, file = installation.session(), installation.settings.sealing_key_file
    session.keyring.rotate()
    for key in ("first", "second"):
        recording.open_decision(session, name, Opening(key=key, subject="ann"))
    cli("fork", name, f"{name}-fork")

    away = file.rename(file.with_name("away"))
    cli("erase", name, "--subject", "ann")
    away.rename(file)

    for agent, key in ((f"{name}-fork", "second"), (name, "first"), (name, "second")):
        with pytest.raises(ErasedError, match="Use a new key"):
            recording.open_decision(session, agent, Opening(key=key))
    assert not recording.open_decision(session, name, Opening(key="third")).erased


@pytest.mark.parametrize("how", [("--subject", "ann"), ("--older-than", "0s")])
def test_an_erased_key_confirms_no_guess_and_pays_no_more(cli, desk, session, name, owner, how):
    desk.limit(50)
    desk.refund(10, key="ann@example.org", subject="ann")
    with session.reading(name) as memory:
        guess = decisions.key_hash(memory.log, "ann@example.org")
    assert tables_holding(owner, guess) == {"decision_keys"}

    cli("erase", name, *how)

    assert tables_holding(owner, guess) == set()
    with pytest.raises(ErasedError, match="Use a new key"):
        desk.refund(10, key="ann@example.org", subject="ann")


def test_a_key_is_found_in_an_old_envelope_a_fork_and_an_import(
    cli, session, name, elsewhere, tmp_path
):
    with session.writing(name, create=True) as tx:
        hashed = decisions.key_hash(tx.log, "old")
        tx.append(DecisionOpened(version=0, code=None, key_hash=hashed, key="old"))

    def ids(session, agent):
        return [recording.open_decision(session, agent, Opening(key=k)).id for k in ("new", "old")]

    assert ids(session, name) == ["d3", "d2"]
    cli("fork", name, f"{name}-fork")
    assert ids(session, f"{name}-fork") == ["d3", "d2"]
    cli("export", name, "-o", tmp_path / "bundle")
    other = elsewhere().session()
    cli("import", tmp_path / "bundle")
    assert ids(other, name) == ["d3", "d2"]


def test_retention_spares_an_effect_until_it_is_settled(cli, desk, session, name):
    def cut_off(idempotency_key):
        raise KeyboardInterrupt

    @desk.agent.decides
    def pays(d):
        d.effect("pay", cut_off)

    with pytest.raises(KeyboardInterrupt):
        pays()
    [effect] = effects.open_effects(session, name).effects

    cli("erase", name, "--older-than", "0s")
    assert effects.open_effects(session, name).effects == [effect]
    assert not recording.decision_record(session, name, effect.decision).erased

    effects.settle(session, name, effect.decision, happened=True)
    cli("erase", name, "--older-than", "0s")
    assert recording.decision_record(session, name, effect.decision).erased


def test_a_restore_erases_again(cli, elsewhere, tmp_path, texts, name):
    first = elsewhere()
    desk = Desk(first.session(), name)
    desk.limit(50)
    desk.remember("pet", "A marmot.", subject="annabel")
    desk.remember("pets", "Annabel has a marmot.")
    desk.refund(10, key="marmot", subject="annabel")
    cli("fork", name, f"{name}-fork")
    cli("backup", "-o", tmp_path / "backup")
    desk.refund(20, subject="annabel")
    cli("erase", name, "--subject", "annabel")

    second = elsewhere()
    shutil.copytree(first.settings.home / "erasures", second.settings.home / "erasures")
    damaged = second.settings.home / "erasures" / "damaged.json"
    damaged.write_text("{")
    assert "Nothing was restored" in cli.error("restore", tmp_path / "backup")
    damaged.unlink()
    restored = cli("restore", tmp_path / "backup")

    assert restored["ok"]
    assert restored["erased_again"] == sum(event["erased"] for event in cli.log(name)) > 0
    assert texts() == texts(f"{name}-fork") == {"limit": "Refund up to 50."}
    with psycopg.connect(second.database_url(), options="-c search_path=minutebook") as owner:
        assert tables_holding(owner, "marmot") == tables_holding(owner, "annabel") == set()
    assert erasure.erase_again(second.session()) == 0


def test_a_restore_spares_what_another_history_wrote_at_erased_positions(
    cli, elsewhere, tmp_path, name
):
    def restore(backup, home):
        installation = elsewhere()
        shutil.copytree(home / "erasures", installation.settings.home / "erasures")
        cli("restore", tmp_path / backup)
        return installation.session()

    first = elsewhere()
    old = recording.open_decision(first.session(), name, Opening("Old.")).id
    cli("backup", "-o", tmp_path / "early")
    for _ in range(9):
        recording.open_decision(first.session(), name, Opening("Lost."))
    cli("erase", name, "--older-than", "0s")
    new = recording.open_decision(restore("early", first.settings.home), name, Opening("New.")).id
    cli("backup", "-o", tmp_path / "late")

    session = restore("late", first.settings.home)

    erased = [recording.decision_record(session, name, one).erased for one in (old, new)]
    assert erased == [True, False]


def test_the_rows_read_under_the_lock_do_not_grow_with_the_subjects(elsewhere, monkeypatch):
    locked, read = erasing.family_locked, []
    rows = sa.text("""
        SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
        WHERE relnamespace = 'minutebook'::regnamespace
    """)

    @contextmanager
    def counted(*arguments):
        with locked(*arguments) as family:
            before = family[0].connection.scalar(rows)
            yield family
            read.append(family[0].connection.scalar(rows) - before)

    monkeypatch.setattr(erasing, "family_locked", counted)
    installation = elsewhere()
    customers = Customers(installation.session(), 2000)
    with installation.owner().begin() as connection:
        connection.exec_driver_sql("""
            INSERT INTO minutebook.requests
            SELECT int4send(n), 'other-' || n / 100, '', now(), 'Done.', false
            FROM generate_series(1, 2000) AS n
        """)
    analyse(installation.database_url())
    customers.erase_one()
    assert 0 < read[0] < 200
