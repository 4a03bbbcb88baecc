"""The job that trains the router, and proposes the new weights."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.skills.router import training
from minutebook.memory.skills.router.embedding import Embedded
from minutebook.memory.skills.router.weights import Router
from minutebook.memory.skills.skill import Skill
from minutebook.projections import proposals, skills
from minutebook.projections.memory import Memory
from minutebook.workers.embedders import open_embedder
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.work import Work

_MAX_OUTCOMES = 4000
"""How many outcomes to train on. Memory use grows with the square of this."""


def train(work: Work) -> None:
    config = LearningConfig.model_validate(work.job.payload)
    with work.reading() as memory:
        base = memory.version()
        revisions = skills.library(memory, base)
        in_force = memory.revision(base, skills.ROUTER_KEY)
        chosen = _evidence(memory, {r.key: r.position for r in revisions})
    if not chosen:
        raise MinutebookError(
            "No skill in the library has an outcome. Record some with `minutebook skills outcomes`."
        )
    embedder = open_embedder(config.embedder, timeout=config.embedder_timeout)
    labels = [Skill.of(revision.item).label for revision in revisions]
    keys = [revision.key for revision in revisions]
    library = training.Library(config.embedder, keys, Embedded.of(embedder, labels))
    columns: dict[str | None, int] = {key: index for index, key in enumerate(keys)}
    examples = training.Examples(
        positions=np.array([record.position for record in chosen]),
        queries=Embedded.of(embedder, [record.event.query for record in chosen]),
        skills=np.array([columns[record.event.key] for record in chosen]),
        successes=np.array([record.event.success for record in chosen]),
    )
    incumbent = Router.of(in_force.item) if in_force else None
    if incumbent and not incumbent.fits(config.embedder, examples.queries):
        incumbent = None
    verdict = training.judge(library, examples, incumbent)
    item = training.train(library, examples).item()
    with work.finishing() as tx:
        revision = proposals.write(tx, item, cause=work.job.cause)
        evidence = tuple(record.position for record in chosen)
        proposal = proposals.propose(
            tx,
            "librarian",
            [revision.added()],
            base=base,
            cause=revision.position,
            evidence=evidence,
        )
        proposals.settle(tx, proposal, [verdict])


def _evidence(memory: Memory, in_force: Mapping[str, int]) -> list[Record[OutcomeReported]]:
    """Return outcomes, oldest first. Of too many, each skill keeps its latest, in equal shares."""
    seen: Counter[str | None] = Counter()
    ranked = []
    for record in skills.outcomes(memory):
        outcome = record.event
        current = in_force.get(outcome.key or "")
        # A failure says nothing of a skill that has been rewritten since.
        if current and (outcome.success or outcome.revision == current):
            seen[outcome.key] += 1
            if seen[outcome.key] <= _MAX_OUTCOMES:
                ranked.append((seen[outcome.key], record))
    ranked.sort(key=lambda pair: pair[0])
    return sorted((record for _, record in ranked[:_MAX_OUTCOMES]), key=lambda r: r.position)
