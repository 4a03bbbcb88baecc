"""The job that gates a rulebook which a person, or an outside agent, wrote."""

from functools import partial

from minutebook.events.errors import ErasedError
from minutebook.events.types.learning import ProposalMade
from minutebook.memory.rulebook.checking import replay_gate
from minutebook.memory.rulebook.checking.contest import Contest
from minutebook.projections.rulebook import evidence, rulebooks
from minutebook.workers.rulebook import verify
from minutebook.workers.rulebook.lesson import Lesson
from minutebook.workers.work import Work

VET = "vet"


def vet(work: Work) -> None:
    terms = Lesson.model_validate(work.job.payload).terms
    with work.reading() as memory:
        end, proposal = memory.log.size(), memory.log.get(work.job.cause, ProposalMade)
        incumbent = rulebooks.at(memory, proposal.event.base).source
        edition = rulebooks.proposed(memory, proposal.event)
    if edition.source is None:
        raise ErasedError("The executable was erased before its gates ran.")

    sandbox = work.worker.sandbox
    with work.reading() as memory:
        history = partial(evidence.batches, memory.log, evidence.admitted(memory.log, end))
        contest = Contest(end).run(sandbox, incumbent, edition.source, history)
    verdicts = [replay_gate.judge_edit(contest, replay_gate.size(edition.source))]
    if verdicts[0].passed and terms.model:
        sources = {revision.position for revision in edition.revisions}
        verdicts.append(verify.fidelity(work, terms, edition, edition.source, sources))

    doubt = ""
    if not contest.matches:
        doubt = "There is no evidence to replay it on."
    elif not terms.model:
        doubt = "It passes replay, but no model is set to judge that the code does what rules say."
    candidate = verify.Candidate(
        proposal, edition, edition.source, tuple(verdicts), contest.support, end
    )
    with work.reading() as memory:
        candidate = verify.caught_up(sandbox, memory.log, candidate, incumbent)
    with work.finishing() as tx:
        verify.settle(tx, verify.caught_up(sandbox, tx.log, candidate, incumbent), doubt)
