"""What isolation adds to `replay --all`: 1,000 decisions of a recall, a tool and an effect.

The command is timed whole. Beside it stands a program that reads and replays each decision in its
own process, or else the command of the installation that `MINUTEBOOK_BENCH_RELEASE` names: the path
of another release's Python, which gets its own database and records its own decisions.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.measuring import in_turns

BOT = """
import sys
import minutebook

agent = minutebook.connect().agent("support")
agent.remember("limit", "Refund up to 50.", initial=True)

@agent.decides
def handle(d, ticket):
    rules = [hit.text for hit in d.recall(ticket["text"])]
    order = d.tool("get_order", lambda id: {"id": id, "total": id % 90}, id=ticket["order"])
    return d.effect("resolve", lambda **_: "done", refund=order["total"] <= 50, rules=rules)

if __name__ == "__main__":
    for number in range(int(sys.argv[1])):
        handle({"order": number, "text": "A refund, please."})
"""
UNISOLATED = """
import bot
from minutebook.daemon.service.decisions import listing, recording
from minutebook.memory.decisions import reruns

call = bot.agent._backend.call
for view in call(listing.decisions, "support", limit=10**6).decisions:
    record = call(recording.decision_record, "support", view.id)
    assert reruns.replay(bot.handle._handler, record).identical
"""
REPLAY = ("-m", "minutebook.daemon.cli", "replay", "support", "--all")


def run(lab):
    with ExitStack() as stack:
        ours = _recorded(lab, stack, sys.executable, {})
        if release := os.getenv("MINUTEBOOK_BENCH_RELEASE"):
            theirs = _recorded(lab, stack, release, {"PYTHONPATH": ""})
            rival, command = "The other release", REPLAY
        else:
            theirs, rival, command = ours, "No isolation", ("-c", UNISOLATED)
        rivals = (lambda: ours(*REPLAY)), (lambda: theirs(*command))
        isolated, beside = in_turns(*rivals, rounds=lab.sized(5), warm_up=0)
    yield Figure("`replay --all`", isolated, "ms", rival, beside, at_most(1.5))


def _recorded(lab, stack, python, variables):
    """Record the decisions in a new database. Return a function that runs `python` on it."""
    folder = stack.enter_context(TemporaryDirectory())
    Path(folder, "bot.py").write_text(BOT)
    with lab.installation(stack.enter_context(lab.database()), embedder="none", workers="0"):
        environment = os.environ | variables

    def command(*arguments):
        done = subprocess.run(
            [python, *arguments], cwd=folder, env=environment, capture_output=True
        )
        assert done.returncode == 0, done

    command("bot.py", str(lab.sized(1000)))
    return command
