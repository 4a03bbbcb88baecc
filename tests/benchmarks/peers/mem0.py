"""mem0 on pgvector, with its HNSW index, and without its optional spaCy models."""

import json
import logging
import os
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

import psycopg

AGENT = "support"


@contextmanager
def _memory(url, folder, dimensions):
    os.environ["MEM0_DIR"] = str(folder / "mem0")  # Importing it writes there.
    from mem0 import Memory

    logging.getLogger("mem0").setLevel(logging.ERROR)
    # Neither client is ever called: a search needs no model, and the embedder is replaced.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"connection_string": url, "embedding_model_dims": dimensions, "hnsw": True}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "pgvector", "config": store},
            "llm": unused,
            "embedder": unused,
            "history_db_path": ":memory:",
        }
    )
    try:
        yield memory
    finally:
        memory.vector_store.connection_pool.close()


def fill(url, folder, items, vectors):
    """Copy in the rows that `Memory.add(infer=False)` would write, and then build the indexes."""
    with _memory(url, folder, vectors.shape[1]) as memory:
        memory.vector_store.create_col()
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("SET maintenance_work_mem = '1GB'")
        owner.execute("DROP INDEX mem0_hnsw_idx, mem0_text_lemmatized_idx")
        with owner.cursor().copy("COPY mem0 FROM STDIN") as copy:
            for item, vector in zip(items, vectors, strict=True):
                texts = {"data": item.text, "text_lemmatized": item.text}
                labels = {"agent_id": AGENT, "name": item.name}
                if item.subject is None:
                    copy.write_row((uuid.uuid4(), str(vector.tolist()), json.dumps(texts | labels)))
    with _memory(f"{url}&options=-cmaintenance_work_mem%3D1GB", folder, vectors.shape[1]) as memory:
        memory.vector_store.create_col()


@contextmanager
def searcher(url, folder, vectors, ef_search):
    """Yield the whole search, and its search by vector alone. Each gives the names of its hits."""
    tuned = f"{url}&options=-chnsw.ef_search%3D{ef_search}"
    with _memory(tuned, folder, len(next(iter(vectors.values())))) as memory:
        memory.embedding_model = SimpleNamespace(embed=lambda text, _: vectors[text].tolist())

        filters = {"agent_id": AGENT}

        def whole(query, k):
            found = memory.search(query, top_k=k, filters=filters)["results"]
            return [hit["metadata"]["name"] for hit in found]

        def by_vector(vector, k):
            found = memory.vector_store.search("", vector.tolist(), k, filters)
            return [hit.payload["name"] for hit in found]

        yield whole, by_vector
