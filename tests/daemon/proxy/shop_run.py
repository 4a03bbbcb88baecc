"""An agent that knows only the proxy's URL learns from feedback, and is then rolled back.

To record anew, run this module with a new MINUTEBOOK_HOME and the arguments `BOT relay:LEARNER`,
where BOT is another relay's folder. Keep the bot's replies as the lines of `decide.txt`.
"""

import os
import sys
from pathlib import Path

from minutebook.daemon.bootstrap import Installation
from minutebook.memory.apis import CHAT
from minutebook.memory.model import Request
from minutebook.workers.models.relay import Relay
from tests.support import shop
from tests.support.api import serving
from tests.support.provider import Provider, Say

INSTRUCTIONS = (
    "You settle a shop's complaints. Damaged or wrong goods are usually refunded. "
    "Answer with one word: refund, credit, escalate or decline."
)
TICKETS = [one for one in shop.SEEN if shop.right_action(one) in ("refund", "credit")][:18]
PROBE = next(one for one in shop.UNSEEN if shop.right_action(one) == "credit")


def run(api, name):
    """Return the proposals, and the answer to a new ticket: before, after, and once rolled back."""
    bot = api.client(api.key("agent", [name], proxy=True).key, f"/v1/agents/{name}")
    operator = api.as_("operator", name)

    def ask(ticket):
        order = shop.get_order(ticket["order"])
        messages = [("system", INSTRUCTIONS), ("user", f"{ticket['text']} Order: {order}")]
        answer = bot.post(
            "/openai/chat/completions",
            json={"model": "m", "messages": [{"role": r, "content": c} for r, c in messages]},
            headers={"Minutebook-Subject": f"c-{ticket['order']}"},
            timeout=None,
        )
        said = answer.json()["choices"][0]["message"]["content"]
        return said, answer.headers["Minutebook-Decision"]

    operator.post("/policy", json={"policy": "frozen"})  # So that one lesson sees all the scores.
    answers = [ask(PROBE)[0]]
    for ticket in TICKETS:
        (said, decision), right = ask(ticket), shop.right_action(ticket)
        score = {"score": float(said == right), "expected": right}
        bot.post(f"/decisions/{decision}/feedback", json=score).raise_for_status()
    operator.post("/policy", json={"policy": "automatic"})
    learned = bot.post("/learn", json={}, timeout=None)
    assert learned.is_success, learned.text
    answers.append(ask(PROBE)[0])
    operator.post("/rollback", json={"to": 0, "reason": "To see."}).raise_for_status()
    return learned.json()["proposals"], [*answers, ask(PROBE)[0]]


def main(folder, learner):
    def relayed(sent):
        request = Request("decide", tuple(CHAT.messages(sent.body)))
        return Say(Relay(Path(folder), timeout=3600).complete(request).text.strip())

    with Provider() as provider:
        provider.answer = relayed
        os.environ.update(provider.environment, MINUTEBOOK_MODEL=learner)
        with serving(Installation.load().session()) as api:
            print(*run(api, "shop"), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
