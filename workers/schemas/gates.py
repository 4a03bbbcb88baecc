"""The gates on the bank: verify what an update cites, and solve problems again with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from minutebook.events.types.schemas import Mechanism
from minutebook.memory import comparison
from minutebook.memory.comparison import Trial
from minutebook.memory.schemas import solver
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.schemas.bank.schema import SCHEMA, Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep import gates
from minutebook.memory.schemas.upkeep.rerun import solve_again
from minutebook.memory.schemas.verifiers import Verifier, is_verifiable
from minutebook.projections.schemas import banks
from minutebook.workers.learning import Candidate, Gate, Verdict
from minutebook.workers.metering import MeteredModel

_NO_VERIFIER = "The domain has no verifier, so a person must judge it."


@dataclass(frozen=True)
class CitationGate(Gate):
    mechanism: Mechanism

    def check(self, candidate: Candidate) -> Verdict:
        with candidate.work.reading() as memory:
            domain = banks.configured(memory, candidate.base).domain
            cited = list(banks.episodes(memory.log, candidate.proposal.event.evidence).values())
        if not is_verifiable(domain):
            return Verdict.unchecked(gates.SYMBOLIC, _NO_VERIFIER)
        with Checker(candidate.work.worker.sandbox) as checker:
            return gates.symbolic(self.mechanism, cited, Verifier(domain, checker))


@dataclass(frozen=True)
class ProblemGate(Gate):
    """A new schema must solve a problem that failed. A changed one must keep some that were solved.

    Those are problems that its proposer did not see. Where there are none, new advice is tried on
    the problems that it cites.
    """

    mechanism: Mechanism
    shown: Sequence[int]
    tuning: Tuning
    episode: int

    def check(self, candidate: Candidate) -> Verdict | None:
        work, model, (revision,) = candidate.work, candidate.config.model, candidate.written
        with work.reading() as memory:
            domain = banks.configured(memory, candidate.base).domain
            cited = list(banks.episodes(memory.log, candidate.proposal.event.evidence).values())
            seen = [*cited, *banks.episodes(memory.log, self.shown).values()]
            past = [e for e in banks.evidence(memory.log, self.episode) if e.gold is not None]
        if not (revision.item.kind == SCHEMA and model and is_verifiable(domain)):
            return None
        parents = list(map(Schema.of, candidate.replaced))
        gate, problems = gates.REGRESSION, gates.held_out(past, seen, parents, self.tuning.held_out)
        if self.mechanism == "evolve":
            gate, problems = gates.REPAIR, cited
        elif not problems and self.mechanism in ("reinforce", "antipattern"):
            problems = cited[-self.tuning.held_out :]
        options = solver.SolverConfig.of("ism", None, domain, self.tuning)
        with Checker(work.worker.sandbox) as checker:
            verifier, metered = Verifier(domain, checker), MeteredModel(work, model, ())

            def trials(episodes: Sequence[Episode], *, solved: bool) -> Iterator[Trial]:
                for episode in (e for e in episodes if (e.outcome == "right") == solved):
                    answer = solve_again(metered, verifier, options, revision, episode)
                    right = verifier.grade(episode.gold, answer) == "right"
                    yield Trial(f"episode {episode.number}", solved, right)

            verdict = comparison.exact(
                gate, trials(problems, solved=False), trials(problems, solved=True)
            )
        return verdict or Verdict(gate, False, "No solved problem is left to try it on.")
