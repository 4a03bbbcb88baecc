"""A conversation's next query waits only for its first line to be embedded."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from minutebook.daemon.service.search import queries
from minutebook.memory.decisions import threads
from minutebook.workers.embedders import minilm
from minutebook.workers.embedders.minilm import MiniLM


def test_a_prepared_context_is_not_embedded_again_and_changes_nothing(monkeypatch):
    context = "Shall I refund the lamp?\nMy lamp came broken."
    query, embedded, real = f"Yes, please.\n{context}", [], minilm._embed
    unprepared = queries.embed(MiniLM(), query)
    queries._contexts.clear()
    queries.prepare(MiniLM.name, context).result()
    monkeypatch.setattr(minilm, "_embed", lambda text: embedded.append(text) or real(text))

    assert np.array_equal(queries.embed(MiniLM(), query), unprepared)
    assert embedded == ["Yes, please."]
    lamps, hours = MiniLM().embed(["Broken lamps are refunded.", "We open at nine."])
    assert unprepared @ lamps > 0.5 > unprepared @ hours


def test_a_burst_of_replies_starts_only_a_few_embeddings(monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(queries, "_preparing", threading.Semaphore(2))
    monkeypatch.setattr(queries, "_context", lambda *_: go.wait())
    started = [queries.prepare(MiniLM.name, f"Reply {number}.") for number in range(20)]
    go.set()
    assert len(wait(filter(None, started)).done) == 2


def test_nothing_is_prepared_by_a_hosted_embedder_or_while_python_exits(monkeypatch):
    assert queries.prepare("openai/text-embedding-3-small", "Hello.") is None
    (ended := ThreadPoolExecutor()).shutdown()
    monkeypatch.setattr(threads, "executor", lambda pool: ended)
    assert queries.prepare(MiniLM.name, "Hello.") is None


def test_an_expected_query_is_embedded_once_in_another_thread_and_serves_no_other(monkeypatch):
    query, other = "My lamp came broken.", "When do you open?"
    vectors = [queries.embed(MiniLM(), text) for text in (query, other)]
    begun, embedded, real = threading.Event(), [], minilm._embed

    def noted(text):
        embedded.append((text, threading.current_thread() is caller))
        begun.set()
        return real(text)

    caller = threading.current_thread()
    monkeypatch.setattr(minilm, "_embed", noted)
    with queries.expecting(MiniLM.name, query):
        assert begun.wait(60)
        assert np.array_equal([queries.embed(MiniLM(), text) for text in (query, other)], vectors)
    assert embedded == [(query, False), (other, True)]
