"""The job that retires dead skills, and proposes to merge duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass

from minutebook.events.types.learning import ProposalMade, ReflectionFailed
from minutebook.memory.items import Revision
from minutebook.memory.replies import ReplyError
from minutebook.memory.skills import upkeep
from minutebook.memory.skills.router.embedding import embed
from minutebook.memory.skills.skill import Skill
from minutebook.memory.skills.writer import Draft, Writer
from minutebook.projections import proposals, skills
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.embedders import open_embedder
from minutebook.workers.metering import MeteredModel
from minutebook.workers.skills.lesson import CHECK, Tidying
from minutebook.workers.work import Work

_MOST_MERGES = 5


@dataclass(frozen=True, slots=True)
class _Merge:
    kept: Revision
    gone: Revision
    draft: Draft
    calls: tuple[int, ...] = ()


def tidy(work: Work) -> None:
    tidying = Tidying.model_validate(work.job.payload)
    with work.reading() as memory:
        base = memory.version()
        library = _open_to_change(memory, base)
    dead = [revision for revision in library if upkeep.retirement(revision.stats).passed]
    pairs = _duplicates(tidying, [revision for revision in library if revision not in dead])
    merges = [merge for pair in pairs[:_MOST_MERGES] if (merge := _merge(work, tidying, *pair))]
    with work.finishing() as tx:
        for revision in dead:
            made = ProposalMade(proposer="librarian", base=base, changes=(revision.removed(),))
            proposal = tx.append(made)
            verdict = tx.append(upkeep.retirement(revision.stats).event(), cause=proposal.position)
            proposals.settle(tx, proposal, [verdict])
        for merge in merges:
            work.then(tx, CHECK, _propose(tx, base, merge), tidying.lesson)


def _open_to_change(memory: Memory, version: int) -> list[Revision]:
    """Leaves out what is pinned or paused, and what was proposed for removal as it now stands."""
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
        if not restraints.stop([revision.key]) and asked.get(revision.key, 0) < revision.position
    ]


def _duplicates(tidying: Tidying, library: Sequence[Revision]) -> list[tuple[Revision, Revision]]:
    if len(library) < 2:
        return []
    embedder = open_embedder(tidying.embedding.embedder, timeout=tidying.embedding.timeout)
    vectors = embed(embedder, [Skill.of(revision.item).description for revision in library])
    merits = [revision.stats.get("successes", 0) for revision in library]
    return [(library[kept], library[gone]) for kept, gone in upkeep.duplicates(vectors, merits)]


def _merge(work: Work, tidying: Tidying, kept: Revision, gone: Revision) -> _Merge | None:
    """With no model, the skill that stays must stand in for both as it is."""
    skill = Skill.of(kept.item)
    if tidying.lesson.model is None:
        return _Merge(kept, gone, Draft(skill, f"{gone.item.name} duplicates {skill.name}."))
    meter = MeteredModel(work, tidying.lesson.model, (kept.position, gone.position))
    try:
        draft = Writer(meter).merge(skill, Skill.of(gone.item))
    except ReplyError as error:
        with work.writing() as tx:
            tx.append(ReflectionFailed(error=str(error), sources=tuple(meter.calls)))
        return None
    return _Merge(kept, gone, draft, tuple(meter.calls))


def _propose(tx: Transaction, base: int, merge: _Merge) -> int:
    parents = merge.kept.position, merge.gone.position
    revision = proposals.write(tx, merge.draft.skill.item(), cause=None, derived_from=parents)
    made = ProposalMade(
        proposer="model" if merge.calls else "librarian",
        base=base,
        changes=(revision.added(), merge.gone.removed()),
        reasoning=merge.draft.reasoning,
        sources=merge.calls or parents,
    )
    return tx.append(made, cause=revision.position).position
