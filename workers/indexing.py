"""Embeds an agent's backlog, as a chain of jobs in a lane of its own, so that learning goes on."""

import tenacity
from pydantic import BaseModel

from minutebook.memory.embedder import Embedder, EmbedderError
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.spaces import Space
from minutebook.projections.store import Transaction
from minutebook.workers import jobs
from minutebook.workers.embedders import open_embedder
from minutebook.workers.jobs import Publisher
from minutebook.workers.work import Stage, Work

LANE = "index"
INDEX = "index"
BATCH = 128

_CAUSE = 1  # No event asks for indexing, so the agent's creation stands in.


class IndexRequest(BaseModel):
    embedder: str
    dimensions: int
    """The vector size that the requester got from the embedder. Any other size is an error."""
    timeout: float
    attempts: int


def request(tx: Transaction, publisher: Publisher, order: IndexRequest) -> None:
    jobs.request(tx, publisher, LANE, INDEX, _CAUSE, order)


def index(work: Work) -> None:
    """Index one batch, and queue another job if there may be more."""
    order = IndexRequest.model_validate(work.job.payload)
    indexer = Indexer(work.worker.store, work.agent)
    with work.reading() as memory:
        version = memory.version()
    space = indexer.catch_up(order.embedder, version)
    embedder = open_embedder(order.embedder, timeout=order.timeout)
    if embedder and space.has_backlog:
        _embed(indexer, embedder, space, order)
    elif space.has_unlinked:
        indexer.link(space, 4 * BATCH)
    with work.finishing() as tx:
        if space.has_backlog or space.has_unlinked:
            work.then(tx, INDEX, _CAUSE, order)


def _embed(indexer: Indexer, embedder: Embedder, space: Space, order: IndexRequest) -> None:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: isinstance(e, EmbedderError) and e.transient),
        stop=tenacity.stop_after_attempt(order.attempts),
        wait=tenacity.wait_exponential_jitter(max=60),
        reraise=True,
    )
    # Recall works from the newest end, so the two seldom embed the same text.
    retrying(indexer.embed, embedder, space, order.dimensions, BATCH, newest=False)


STAGES: dict[str, Stage] = {INDEX: index}
