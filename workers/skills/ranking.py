"""The router at work: pgvector shortlists skills by description, and the weights rank them."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache, partial

import numpy as np

from minutebook.events.agents import Agent
from minutebook.events.redaction import redact
from minutebook.memory.embedder import NO_EMBEDDER, Embedder, Vectors
from minutebook.memory.skills.router.embedding import Embedded, embed
from minutebook.memory.skills.router.weights import Router, sharpness, softmax
from minutebook.memory.skills.skill import SKILL, Skill
from minutebook.projections import skills, spellings
from minutebook.projections.search import descriptions, nearest
from minutebook.projections.search.indexer import ACTOR
from minutebook.projections.search.scope import Scope
from minutebook.projections.search.spaces import Space
from minutebook.projections.store import Store

_SHORTLIST = 32
"""How many skills come from each side: the nearest by description, and the weights' favourites."""
_MAX_HITS = 1 << 20
_CACHED_ROUTERS = 4


class Ranker:
    """Routes on one version of one agent's memory."""

    def __init__(
        self,
        store: Store,
        agent: Agent,
        embedder: Embedder | None,
        subject: str | None,
        at: int | datetime | None,
    ) -> None:
        self._store, self._agent, self._embedder, self._subject = store, agent, embedder, subject
        self._name = embedder.name if embedder else NO_EMBEDDER
        with store.reading(agent) as memory:
            self.version = memory.resolve(at)
            spellings.prepare(memory)
            self._keys = skills.keys(memory, self.version)
            state = memory.states(self.version, [skills.ROUTER_KEY]).get(skills.ROUTER_KEY)
            # The cache of weights must not outlive their erasure.
            self.relied_on = memory.log.unerased(
                [state.revision] if state and state.revision else []
            )
        self._router = _load(store, agent, self.relied_on[0]) if self.relied_on else None
        self.warnings: list[str] = []

    def rank(self, queries: Sequence[str], k: int) -> list[dict[int, float]]:
        """For each query, the probabilities of the best `k` revisions that beat "none fits"."""
        if not (self._keys and queries):
            return [{} for _ in queries]
        asked = Embedded.of(self._embedder, [redact(query) for query in queries])
        space, router = self._indexed(asked.vectors.shape[1]), self._fitting(asked)
        revisions, keys = np.array(list(self._keys)), list(self._keys.values())
        learned = (
            router.learned(asked, keys)
            if router
            else np.zeros((len(queries), len(keys)), np.float32)
        )
        weights, none_fits = sharpness(router.keys if router else (), keys)

        def search(vector: Vectors, extra: Vectors, scope: Scope, k: int) -> dict[int, float]:
            best = np.argsort(-extra)[:_SHORTLIST]
            favourites = revisions[best[extra[best] > 0]].tolist()
            dots = _shortlist(scope, space, vector, favourites, k)
            dots = {revision: dot for revision, dot in dots.items() if revision in self._keys}
            columns = np.searchsorted(revisions, list(dots))
            scores = np.array(list(dots.values())) * weights[columns] + extra[columns]
            return _best(list(dots), np.append(scores, none_fits), k)

        with (
            self._store.snapshot(self._agent) as memory,
            Scope.of(memory, self.version, SKILL, self._subject).tuned() as scope,
        ):
            found = (
                scope.checked(partial(search, vector, extra), k) if query.strip() else []
                for query, vector, extra in zip(queries, asked.vectors, learned, strict=True)
            )
            return [{revision.position: chance for revision, chance in hits} for hits in found]

    def _indexed(self, dimensions: int) -> Space:
        """Embed the skills that are new."""
        with self._store.reading(self._agent) as memory:
            space = descriptions.space_of(memory, self._name, dimensions)
            new = memory.written(descriptions.missing(memory, space, self._keys))
        if space and not new:
            return space
        labels = [Skill.of(revision.item).label for revision in new]
        vectors = embed(self._embedder, labels) if new else ()
        made = {r.position: vector for r, vector in zip(new, vectors, strict=True)}
        with self._store.writing(self._agent, ACTOR) as tx:
            return descriptions.store(tx, self._name, dimensions, made)

    def _fitting(self, queries: Embedded) -> Router | None:
        """Return the weights, unless they were trained on another embedder."""
        router = self._router
        if router and not router.fits(self._name, queries):
            self._router, self.relied_on = None, []
            self.warnings.append(
                f"The router was trained on another embedder ({router.embedder}), so only "
                f"descriptions count. Run `minutebook skills train {self._agent.name}`."
            )
        return self._router


@lru_cache(_CACHED_ROUTERS)
def _load(store: Store, agent: Agent, revision: int) -> Router | None:
    with store.reading(agent) as memory:
        return next((Router.of(found.item) for found in memory.written([revision])), None)


def _shortlist(
    scope: Scope, space: Space, vector: Vectors, favourites: list[int], k: int
) -> dict[int, float]:
    """Return the dot products with the shortlisted descriptions, by revision."""
    literal = nearest.literal(vector)
    found = nearest.exactly(scope, space, literal, max(_SHORTLIST, min(k, _MAX_HITS)))
    others = set(favourites).difference(found, scope.dropped)
    return found | (nearest.cosines(scope, space, literal, others) if others else {})


def _best(revisions: list[int], logits: Vectors, k: int) -> dict[int, float]:
    *chances, none_fits = softmax(logits).tolist()
    ranked = sorted(zip(revisions, chances, strict=True), key=lambda pair: (-pair[1], pair[0]))
    return {revision: round(chance, 4) for revision, chance in ranked[:k] if chance > none_fits}
