"""Seeded logs of two made-up shops: a support desk's handler, and a store's conversations."""

import itertools
import random
from copy import deepcopy

from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.tools import calls

NAMES = ["Ada Moreau", "Bo Tanaka", "Cy Okafor", "Di Novak", "Ed Silva", "Flo Haddad", "Gus Berg"]


def evidence(conversations):
    """Each conversation is a list of `(tool, arguments, result)`."""
    positions = itertools.count(1)
    made = ([(next(positions), calls.ToolCall(*deepcopy(c))) for c in one] for one in conversations)
    return Evidence((), tuple(map(calls.episode, made)), logged=True, of_tools=True)


def desk(seed, count, *, fresh=False, argument="order_id"):
    """Look up an order by a small number and refund it, sometimes twice. Or give a credit."""
    rng = random.Random(seed)
    for number in range(1, count + 1):
        status = rng.choice(["delivered"] * 5 + ["shipped", "pending"])
        total = rng.randrange(10, 200)
        order = {"id": number, "customer": rng.choice(NAMES), "status": status, "total": total}
        made, refunded = [("get_order", {"id": number}, order)], False
        for _ in range(rng.choice([1, 1, 2])):
            amount = rng.choice([total, total, rng.randrange(1, total), total + rng.randint(1, 50)])
            if status != "delivered":
                result = {"error": f"order {number} is {status}", "raises": "ValueError"}
            elif refunded:
                result = {"ok": False, "error": "already refunded"}
            elif amount > total:
                result = f"Error: {amount:.2f} is over the total of {total:.2f}"
            else:
                result, refunded = {"ok": True, "refunded": amount}, True
                result |= {"refund_id": f"re_{rng.getrandbits(32):08x}"} if fresh else {}
            made.append(("refund", {argument: number, "amount": amount}, result))
        if rng.random() < 0.5:
            who, amount = f"u{rng.randrange(1000)}", rng.randrange(5, 150)
            said = f"Credited {amount} to {who}." if amount <= 100 else "Error: the limit is 100"
            made.append(("credit", {"account": who, "amount": amount}, said))
        yield made


def store(seed, count):  # noqa: C901 - one made-up shop, read from top to bottom.
    """A customer with two cards and a voucher asks for one or two changes to an order."""
    rng = random.Random(seed)

    def number():
        return str(rng.randrange(10**7, 10**8))

    def price():
        return rng.randrange(500, 30000) / 100

    def address():
        return {
            "street": f"{rng.randrange(999)} Elm Row",
            "city": rng.choice(["Ely", "Rye", "Ayr"]),
        }

    for _ in range(count):
        name, wallet = rng.choice(NAMES), {}
        for kind in ("card", "card", "voucher"):
            key = f"{kind}_{number()}"
            wallet[key] = {"id": key, "type": kind} | (
                {"credit": price() / 4} if kind != "card" else {}
            )
        buyer, paid_by = f"{name.split()[0].lower()}_{number()}", rng.choice(list(wallet))
        made = [("get_buyer", {"buyer_id": buyer}, {"name": name, "wallet": wallet})]
        products, lines = {}, []
        for title in rng.sample(["Lamp", "Kettle", "Rug", "Desk"], rng.randint(1, 3)):
            variants = {
                (sku := number()): {"sku": sku, "size": size, "in_stock": True, "price": price()}
                for size in ("small", "medium", "large")
            }
            products[sku] = {"title": title, "product_id": number(), "variants": variants}
            line = {key: variants[sku][key] for key in ("sku", "size", "price")}
            lines.append({"title": title, "product_id": products[sku]["product_id"]} | line)
        charge = {
            "type": "charge",
            "amount": round(sum(i["price"] for i in lines), 2),
            "by": paid_by,
        }
        status = rng.choice(["open", "delivered"])
        order = {"order_id": f"#A{number()}", "buyer_id": buyer, "address": address()}
        order |= {"lines": lines, "status": status, "ledger": [charge]}
        made.append(("get_order", {"order_id": order["order_id"]}, order))
        for _ in range(rng.choice([1, 1, 2])):
            needs = status if rng.random() < 0.85 else rng.choice(["open", "delivered"])
            tools = ["cancel", "readdress", "amend"] if needs == "open" else ["take_back", "swap"]
            tool, error = rng.choice(tools), None
            chosen = rng.sample(order["lines"], rng.randint(1, len(lines)))
            given = {"skus": [line["sku"] for line in chosen], "pay_id": rng.choice(list(wallet))}
            if tool == "cancel":
                given = {"reason": rng.choice(["too slow", "mistake"])}
                refunds = [entry | {"type": "refund"} for entry in order["ledger"]]
                change = {"status": "cancelled", "why": given["reason"]}
                change["ledger"] = order["ledger"] + refunds
            elif tool == "readdress":
                given = address()
                change = {"address": given}
            elif tool == "take_back":
                change = {"status": "returning", "back": sorted(given["skus"])}
                if given["pay_id"] != paid_by and "card" in given["pay_id"]:
                    error = "Error: refunds go to the card that paid, or to a voucher"
            else:
                shown = [
                    next(p for p in products.values() if i["sku"] in p["variants"]) for i in chosen
                ]
                made += [("get_product", {"product_id": p["product_id"]}, p) for p in shown]
                new = [
                    rng.choice([v for v in p["variants"].values() if v["sku"] != i["sku"]])
                    for p, i in zip(shown, chosen, strict=True)
                ]
                given["new_skus"] = [variant["sku"] for variant in new]
                due = round(sum(v["price"] for v in new) - sum(i["price"] for i in chosen), 2)
                change = {"status": "swapping", "wanted": sorted(given["new_skus"]), "due": due}
                if tool == "amend":
                    by_sku = dict(zip(given["skus"], new, strict=True))
                    entry = {"type": "charge" if due > 0 else "refund", "amount": abs(due)}
                    change = {
                        "status": "amended",
                        "ledger": [*order["ledger"], entry | {"by": given["pay_id"]}],
                    }
                    change["lines"] = [
                        line
                        | {
                            key: by_sku.get(line["sku"], line)[key]
                            for key in ("sku", "size", "price")
                        }
                        for line in order["lines"]
                    ]
                if due > wallet[given["pay_id"]].get("credit", due):
                    error = "Error: the voucher has too little credit"
            if order["status"] != needs:
                error = f"Error: only an order that is {needs} allows this"
            order = order if error else order | change
            made.append((tool, {"order_id": order["order_id"]} | given, error or order))
        yield made
