"""A problem's features and embedding, by rules and the configured embedder."""

from dataclasses import dataclass
from functools import lru_cache

from minutebook.daemon.service.search.embedding import LONGEST_WAIT
from minutebook.daemon.session import Settings
from minutebook.events.redaction import redact
from minutebook.memory.embedder import Embedder, EmbedderError, Vectors
from minutebook.memory.schemas.features import Domain, Features, extract
from minutebook.projections.search.texts import PASSAGE_CHARACTERS, sanitise
from minutebook.workers.embedders import open_embedder


@dataclass(frozen=True, slots=True)
class Extracted:
    features: Features
    embedder: Embedder | None = None
    vector: "Vectors | None" = None
    fault: str = ""
    """Why there is no vector, if there should be one."""


def extracted(settings: Settings, domain: Domain, problem: str) -> Extracted:
    problem, timeout = redact(problem), min(settings.model_timeout, LONGEST_WAIT)
    try:
        embedder, vector = _embedded(settings.embedder, timeout, problem)
        return Extracted(extract(domain, problem, vector, embedder), embedder, vector)
    except EmbedderError as error:
        return Extracted(extract(domain, problem), fault=str(error))


@lru_cache(maxsize=4)
def _embedded(name: str, timeout: float, problem: str) -> "tuple[Embedder | None, Vectors | None]":
    """Embed a problem. It is cached, since classifying, retrieving and the hook all need it."""
    if embedder := open_embedder(name, timeout=timeout):
        return embedder, embedder.embed([sanitise(problem)[: 2 * PASSAGE_CHARACTERS]])[0]
    return None, None
