"""The job that retires dead skills, and starts a lesson for each pair of duplicates."""

from collections.abc import Sequence

from minutebook.events.types.learning import ProposalMade
from minutebook.memory.items import Revision
from minutebook.memory.skills import upkeep
from minutebook.memory.skills.router.embedding import embed
from minutebook.memory.skills.skill import Skill
from minutebook.projections import proposals, skills
from minutebook.projections.memory import Memory
from minutebook.workers.embedders import open_embedder
from minutebook.workers.learning.lessons import REFLECT, LearningConfig
from minutebook.workers.skills.learner import SkillLearner
from minutebook.workers.work import Work

_MAX_MERGES = 5


def tidy(work: Work) -> None:
    config = LearningConfig.model_validate(work.job.payload)
    with work.reading() as memory:
        base = memory.version()
        library = _open_to_change(memory, base)
    dead = [revision for revision in library if upkeep.retirement(revision.stats).passed]
    pairs = _duplicates(config, [revision for revision in library if revision not in dead])
    with work.finishing() as tx:
        for revision in dead:
            proposal = proposals.propose(tx, "librarian", [revision.removed()], base=base)
            proposals.settle(tx, proposal, [upkeep.retirement(revision.stats)])
        for pair in pairs[:_MAX_MERGES]:
            lesson = SkillLearner(merge=pair).lesson(config).replace(may_retry=False)
            work.then(tx, REFLECT, work.job.cause, lesson)


def _open_to_change(memory: Memory, version: int) -> list[Revision]:
    """Leave out what is pinned or paused, and what was proposed for removal as it now stands."""
    restraints = memory.restraints()
    asked = {
        change.key: record.position
        for record in memory.log.scan(ProposalMade, facts_only=True)
        for change in record.event.changes
        if change.revision is None
    }
    return [
        revision
        for revision in skills.library(memory, version)
        if not restraints.blocks([revision.key]) and asked.get(revision.key, 0) < revision.position
    ]


def _duplicates(config: LearningConfig, library: Sequence[Revision]) -> list[tuple[int, int]]:
    """Return pairs of revisions. The first of each is to stay."""
    if len(library) < 2:
        return []
    embedder = open_embedder(config.embedder, timeout=config.embedder_timeout)
    vectors = embed(embedder, [Skill.of(revision.item).description for revision in library])
    pairs = upkeep.duplicates(vectors, [revision.stats.get("successes", 0) for revision in library])
    return [(library[kept].position, library[gone].position) for kept, gone in pairs]
