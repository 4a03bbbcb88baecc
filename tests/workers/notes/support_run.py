"""The support bot of the docs learns the shop's policies from feedback that is partly wrong.

Whoever reflects must not also answer for the bot, so that nothing can pass but through memory. To
record anew, run this module in an empty folder, with the arguments `relay:BOT relay:LEARNER`. Keep
the learner's replies, and the bot's as the lines of `decide.txt`.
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
from minutebook.daemon.service.options import LearningOptions
from tests.support import shop
from tests.support.doc_examples import blocks
from tests.support.handlers_worker import handlers_worker


def run(session, name, deciding, reflecting):
    """Return how many tickets it gets right before it learns, its proposals, and how many after."""
    shop.install(Path.cwd())
    handler, *_, scorer = blocks("docs/how-to/handlers.md", "python")
    Path("bot.py").write_text((handler.code + scorer.code).replace('"support"', repr(name)))

    steering.set_policy(session, name, "frozen")
    before = 0
    with _bot(deciding) as bot:
        for ticket in shop.SEEN:
            done, label = bot["handle"](ticket, subject=f"c-{ticket['order']}"), shop.label(ticket)
            bot["agent"].feedback(done.id, float(done.result == label), expected=label)
            before += done.result == shop.right_action(ticket)
    steering.set_policy(session, name, "automatic")
    with handlers_worker(session, name, "bot", env={**os.environ, "MINUTEBOOK_MODEL": deciding}):
        proposals = lessons.learn_with(session, name, LearningOptions(reflecting)).proposals
    with _bot(deciding) as bot:
        after = sum(bot["handle"](one).result == shop.right_action(one) for one in shop.UNSEEN)
    return before, proposals, after


@contextmanager
def _bot(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINUTEBOOK_MODEL", model)
        yield runpy.run_path("bot.py", run_name="bot")


if __name__ == "__main__":
    print(*run(Installation.load().session(), "support", *sys.argv[1:]), sep="\n")
