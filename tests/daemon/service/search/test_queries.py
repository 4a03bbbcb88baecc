"""A conversation's next query waits only for its first line to be embedded."""

import numpy as np

from minutebook.daemon.service.search import queries
from minutebook.workers.embedders import minilm
from minutebook.workers.embedders.minilm import MiniLM


def test_a_prepared_context_is_not_embedded_again_and_changes_nothing(monkeypatch):
    context = "Shall I refund the lamp?\nMy lamp came broken."
    query, embedded, real = f"Yes, please.\n{context}", [], minilm._embed
    unprepared = queries.embed(MiniLM(), query)
    queries._contexts.clear()
    queries.prepare(MiniLM.name, context)
    monkeypatch.setattr(minilm, "_embed", lambda text: embedded.append(text) or real(text))

    assert np.array_equal(queries.embed(MiniLM(), query), unprepared)
    assert embedded == ["Yes, please."]
    lamps, hours = MiniLM().embed(["Broken lamps are refunded.", "We open at nine."])
    assert unprepared @ lamps > 0.5 > unprepared @ hours
