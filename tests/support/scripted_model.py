"""A model that says what a test tells it to, behind a server that litellm really calls.

A reply is a string, an `Answer`, or a function from the `Call` to either.
"""

import random
import re
import threading
from collections import defaultdict, deque
from pathlib import Path

from tests.support.chat_server import Answer, Call, ChatServer, tool_call

__all__ = ["Answer", "Call", "ScriptedModel", "bag_of_words", "tool_call"]


def bag_of_words(text, dimensions=64):
    """A vector that is near those of texts with the same words."""
    sources = [random.Random(word) for word in re.findall(r"\w+", text.lower()) or [text]]
    return [sum(source.uniform(-1, 1) for source in sources) for _ in range(dimensions)]


class ScriptedModel(ChatServer):
    def __init__(self, model="scripted"):
        """Name a model in litellm's price list, such as "gpt-4o", for calls to have a cost."""
        super().__init__(model)
        self._scripts = defaultdict(deque)
        self._defaults = {}
        self._lock = threading.Lock()
        self.embedding = bag_of_words
        """From a text to its vector, or to an `Answer` that fails the whole request."""
        self.embedded = []
        """Every text that was sent to be embedded."""

    def script(self, purpose, *replies):
        """Queue replies for the next requests with this purpose."""
        self._scripts[purpose].extend(replies)

    def default(self, purpose, reply):
        """Set the reply for when the purpose's queue is empty. Without one, that is a 400."""
        self._defaults[purpose] = reply

    def play(self, folder):
        """Queue the replies that a relay's folder holds."""
        paths = {p.name.removesuffix(".reply.md"): p for p in Path(folder).glob("*.reply.md")}
        assert paths, f"{folder} holds no replies"
        for name in sorted(paths, key=lambda name: int(name.rpartition("-")[2])):
            self.script(name.rpartition("-")[0], paths[name].read_text(encoding="utf-8-sig"))

    def answer(self, call):
        unscripted = Answer(f"no reply is scripted for {call.purpose!r}", status=400)
        with self._lock:
            script = self._scripts[call.purpose]
            reply = script.popleft() if script else self._defaults.get(call.purpose, unscripted)
        if callable(reply):
            reply = reply(call)
        return Answer(reply) if isinstance(reply, str) else reply

    def embed(self, model, texts):
        self.embedded += texts
        vectors = [self.embedding(text) for text in texts]
        return next((vector for vector in vectors if isinstance(vector, Answer)), vectors)
