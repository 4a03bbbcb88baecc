"""The support bot of the docs learns the shop's unstated policy, in three acts.

Whoever reflects must not also answer for the bot, so that nothing can pass but through memory. To
record anew, run this module in an empty folder, with the arguments `relay:A relay:B relay:A`.
"""

import os
import runpy
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.service.control import steering
from minutebook.daemon.service.learning import lessons
from minutebook.daemon.service.terms import Learning
from tests.support import shop
from tests.support.doc_examples import blocks
from tests.support.handlers_worker import handlers_worker


def run(session, name, before, reflecting, after):
    """Return the unseen tickets that it got right frozen, its proposals, and those it then did."""
    shop.install(Path.cwd())
    (example,) = blocks("docs/python.md", "python", under="A support bot")
    Path("bot.py").write_text(example.code.replace('"support"', repr(name)))

    steering.set_policy(session, name, "frozen")
    with _bot(before) as bot:
        frozen = _right(bot, shop.UNSEEN)
        for ticket in shop.SEEN:
            decision, right = bot["handle"](ticket), shop.right_action(ticket)
            bot["agent"].feedback(decision.id, float(decision.result == right), expected=right)
    steering.set_policy(session, name, "automatic")
    with handlers_worker(session, name, "bot", env={**os.environ, "MINUTEBOOK_MODEL": after}):
        proposals = lessons.learn_with(session, name, Learning(reflecting)).proposals
    with _bot(after) as bot:
        return frozen, proposals, _right(bot, shop.UNSEEN)


@contextmanager
def _bot(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINUTEBOOK_MODEL", model)
        yield runpy.run_path("bot.py", run_name="bot")


def _right(bot, tickets):
    return sum(bot["handle"](ticket).result == shop.right_action(ticket) for ticket in tickets)


if __name__ == "__main__":
    print(*run(Installation.load().session(), "support", *sys.argv[1:]), sep="\n")
