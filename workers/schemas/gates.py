"""The gates on the bank: verify what an update cites, and solve problems again with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from minutebook.events.extras import MissingExtraError
from minutebook.events.types.schemas import EpisodeGraded, Mechanism
from minutebook.memory import comparison
from minutebook.memory.comparison import Trial
from minutebook.memory.decisions.sources import Hit
from minutebook.memory.decisions.trials import OneItem
from minutebook.memory.schemas import solver
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.schemas.bank.schema import SCHEMA, Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import extract
from minutebook.memory.schemas.tools import Toolbox
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep import gates
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.memory.schemas.verifiers import Verifier
from minutebook.projections.schemas import banks
from minutebook.workers.learning import Candidate, Gate, Verdict, support
from minutebook.workers.metering import MeteredModel

_NO_VERIFIER = "The domain has no verifier, so a person must judge it."
_NO_TRIAL = "No model is set, or no solved problem is left to try it on. A person must judge it."


@dataclass(frozen=True)
class CitationGate(Gate):
    """The episodes that an update cites must have come out as its mechanism requires."""

    mechanism: Mechanism

    def check(self, candidate: Candidate) -> Verdict:
        evidence = candidate.proposal.event.evidence
        with candidate.work.reading() as memory:
            domain = banks.configured(memory, candidate.base).domain
            cited = banks.episodes(memory.log, evidence)
            unsupported = support.lacks_support(memory.log, evidence)
        if not domain.is_verifiable:
            return Verdict.unchecked(gates.SYMBOLIC, _NO_VERIFIER)
        try:
            with Checker(candidate.work.worker.sandbox) as checker:
                verdict = gates.symbolic(self.mechanism, cited, Verifier(domain, checker))
        except MissingExtraError as error:
            return Verdict.unchecked(gates.SYMBOLIC, str(error))
        if verdict.passed and unsupported:
            return replace(verdict, passed=False, review=comparison.UNSUPPORTED)
        return verdict


@dataclass(frozen=True)
class ProblemGate(Gate):
    """A new schema must solve a problem that failed. A changed one must keep those it solved."""

    mechanism: Mechanism
    shown: Sequence[int]
    tuning: Tuning
    episode: int

    def check(self, candidate: Candidate) -> Verdict | None:
        work, model, (revision,) = candidate.work, candidate.config.model, candidate.written
        with work.reading() as memory:
            survey = banks.survey(memory, self.tuning, self.episode)
            cited = banks.episodes(memory.log, candidate.proposal.event.evidence)
            seen = [*cited, *banks.episodes(memory.log, self.shown)]
        item, domain = revision.item, survey.domain
        verifiable = all(verdict.reason for verdict in candidate.verdicts)
        if not (item.kind == SCHEMA and model and verifiable):
            return None  # If the citations could not be verified, neither can new answers.
        gate = gates.REPAIR if self.mechanism == "evolve" else gates.REGRESSION
        problems = self._problems(survey, cited, seen, list(map(Schema.of, candidate.replaced)))
        with work.reading() as memory:
            customers = support.customers(memory.log, [episode.position for episode in problems])
        hit = Hit(item.kind, item.name, item.text, 1.0, None, revision.position)
        config = solver.SolverConfig.of("ism", None, domain, self.tuning)
        with Checker(work.worker.sandbox) as checker:
            verifier = Verifier(domain, checker)

            def trial(episode: Episode) -> Trial:
                metered = MeteredModel(work, model, (revision.position, episode.position))
                recorder = OneItem(hit, metered, "resolve").recorder()
                answer = solver.work_out(recorder, episode.problem, [item.text], config).answer
                right = verifier.grade(episode.gold, answer) == "right"
                name, customer = f"episode {episode.number}", customers.get(episode.position)
                return Trial(name, episode.outcome == "right", right, customer)

            failures = (trial(episode) for episode in problems if episode.outcome != "right")
            successes = (trial(episode) for episode in problems if episode.outcome == "right")
            # The solver's tools find no past attempt at a problem.
            with Toolbox(verifier, lambda text: extract(domain, text), lambda _: []).in_use():
                verdict = comparison.exact(gate, failures, successes)
        return verdict or Verdict(gate, False, "No solved problem is left to try it on.")

    def _problems(
        self, survey: Survey, cited: list[Episode], seen: list[Episode], parents: list[Schema]
    ) -> list[Episode]:
        """Prefer problems that the proposer did not see. New advice falls back on those cited."""
        unseen, most = survey.held_out(seen, parents), self.tuning.held_out
        match self.mechanism:
            case "evolve":
                return cited
            case "reinforce":  # A false heuristic may do no harm to another schema's problems.
                return [*(e for e in unseen if e.used == parents[0].key), *cited][:most]
            case "antipattern":
                return unseen or cited[-most:]
        return unseen


@dataclass(frozen=True)
class PromotionGate(Gate):
    """Another agent's schema cites nothing here. It must keep the problems that were solved."""

    tuning: Tuning

    def check(self, candidate: Candidate) -> Verdict | None:
        if not candidate.written:
            return None
        with candidate.work.reading() as memory:
            latest = memory.log.latest(EpisodeGraded)
            survey = latest and banks.survey(memory, self.tuning, latest.position)
        if not (latest and survey and survey.held_out([], []) and candidate.config.model):
            return Verdict.unchecked(gates.REGRESSION, _NO_TRIAL)
        if not survey.domain.is_verifiable:
            return Verdict.unchecked(gates.REGRESSION, _NO_VERIFIER)
        try:
            return ProblemGate("correct", (), self.tuning, latest.position).check(candidate)
        except MissingExtraError as error:
            return Verdict.unchecked(gates.REGRESSION, str(error))
