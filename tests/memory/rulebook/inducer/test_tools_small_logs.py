"""What the tools family makes of short logs, in which errors and odd cases are rare or absent."""

from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from tests.memory.rulebook.inducer.shops import evidence, store
from tests.memory.rulebook.inducer.test_tools import last, learn, marks, written

NUMBERS = range(11, 23)


def account(n, balance=500):
    voucher, card = {"id": f"voucher_{n}", "balance": balance}, {"id": f"card_{n}"}
    wallet = {one["id"]: one for one in (voucher, card)}
    record = {"user_id": f"u{n}", "wallet": wallet, "town": "old", "country": "Peru"}
    return "get_user", {"user_id": f"u{n}"}, record


def order(n, **more):
    ledger = [{"pay_id": f"voucher_{n}"}, {"pay_id": f"card_{n}"}]
    record = {"order_id": f"o{n}", "user_id": f"u{n}", "status": "open", "ledger": ledger}
    record["lines"] = [{"price": n * n}, {"price": 3 * n + 1}]
    return "get_order", {"order_id": f"o{n}"}, record | more


def pay(n, by, error=None):
    result = error or order(n, paid=n * n + 3 * n + 1)[2]
    return "pay", {"order_id": f"o{n}", "pay_id": by}, result


def payments():
    return [
        [account(n, 900), order(n), pay(n, f"{'card' if n % 2 else 'voucher'}_{n}")]
        for n in NUMBERS
    ]


def cancel(n, reason="late", error=None):
    result = error or order(n, status="cancelled")[2]
    return "cancel", {"order_id": f"o{n}", "reason": reason}, result


def cancellations():
    return [[order(n), cancel(n, "late" if n % 2 else "mistake")] for n in NUMBERS]


def move(n, country="Peru"):
    given = {"town": f"t{n}", "country": country}
    return "move", {"user_id": f"u{n}"} | given, account(n)[2] | given


def test_a_usual_refusal_is_unknown_though_it_never_happened():
    rulebook = learn(evidence(payments()))
    assert last(rulebook, account(5), order(5), pay(5, "voucher_5"))[0]["paid"] == 41
    assert last(rulebook, account(5), order(5), pay(5, "card_6"))[0] == UNKNOWN
    assert last(rulebook, account(5, 40), order(5), pay(5, "voucher_5"))[0] == UNKNOWN


def test_a_card_needs_no_lookup_of_a_balance():
    rulebook = learn(evidence(payments()))
    assert last(rulebook, order(5), pay(5, "card_5"))[0]["paid"] == 41
    assert last(rulebook, order(5), pay(5, "voucher_5"))[0] == UNKNOWN


def test_an_id_is_sought_in_a_directory_before_a_history():
    said, _ = last(learn(evidence(payments())), account(5), order(5, ledger=[]), pay(5, "card_5"))
    assert said["paid"] == 41


def test_a_new_word_for_a_choice_is_unknown():
    rulebook = learn(evidence(cancellations()))
    assert last(rulebook, order(5), cancel(5))[0]["status"] == "cancelled"
    assert last(rulebook, order(5), cancel(5, "whim"))[0] == UNKNOWN


def test_one_task_that_fails_in_every_run_leaves_the_rest_known():
    failing = [order(9, status="sent"), cancel(9, error="Error: too late")]
    rulebook = learn(evidence([*cancellations()[:3], failing] * 4))
    assert last(rulebook, order(5), cancel(5))[0]["status"] == "cancelled"
    assert last(rulebook, order(5, status="sent"), cancel(5))[0] == UNKNOWN


def test_an_argument_that_never_differed_is_still_written():
    rulebook = learn(evidence([account(n), move(n)] for n in NUMBERS))
    assert last(rulebook, account(5), move(5, "Chad"))[0]["country"] == "Chad"


def test_a_balance_that_a_write_may_have_changed_is_not_repeated():
    spent = [[account(n, 900), order(n), pay(n, f"voucher_{n}"), move(n)] for n in range(30, 34)]
    rulebook = learn(evidence([*([account(n), move(n)] for n in NUMBERS), *spent]))
    assert last(rulebook, account(5), order(5), move(5))[0] == move(5)[2]
    assert last(rulebook, account(5), pay(5, "voucher_5"), move(5))[0] == UNKNOWN


def test_a_few_skipped_lookups_do_not_bend_a_rule():
    made = [
        [call for call in calls if n % 6 or call[0] != "get_product"]
        for n, calls in enumerate(store(0, 100))
    ]
    rulebook = learn(evidence(made))
    (text,) = (rule.text for rule in rulebook.rules if rule.name == "amend")
    assert "unknown" not in text
    assert "gains a record" in text
    assert set(marks(rulebook, evidence(store(1, 100)))["amend"]) <= {"right", "unknown"}


def test_a_short_numeric_id_is_no_word():
    made = [
        [
            order(n, depot="4999" if n % 3 else "5422"),
            cancel(n, error="Done." if n % 3 else "Error"),
        ]
        for n in range(11, 50)
    ]
    rules = written(learn(evidence(made)))
    assert "4999" not in rules
    assert "5422" not in rules


def test_an_exception_is_named_without_its_module():
    error = {"error": "too late", "raises": "shop.errors:Refused"}
    failing = [[order(n, status="sent"), cancel(n, error=error)] for n in range(30, 34)]
    texts = [rule.text for rule in learn(evidence(cancellations() + failing)).rules]
    assert any(text.endswith('It raises Refused: "too late".') for text in texts)
