"""The handler whose decisions are in the golden backup."""

import minutebook

agent = minutebook.connect().agent("till")


def price_of(item):
    return {"tea": 3, "cake": 5}[item]


@agent.decides
def charge(d, item):
    notes = [hit.text for hit in d.recall(item, k=1)]
    return {"price": d.tool("price_of", price_of, item=item), "notes": notes}
