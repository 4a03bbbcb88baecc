"""What a model can do before it submits: run Python over the history, and try its draft."""

from dataclasses import dataclass, replace

from minutebook.events.encoding import Json
from minutebook.memory.rulebook import programs
from minutebook.memory.rulebook.checking.replay_gate import describe_case
from minutebook.memory.rulebook.checking.trial import run_trial
from minutebook.memory.rulebook.evidence import Episode, Evidence
from minutebook.memory.rulebook.llm import sandboxed
from minutebook.memory.rulebook.llm.excerpts import Excerpts
from minutebook.memory.rulebook.llm.structure import clip, literal
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.rulebook.source.planners import has_plan
from minutebook.memory.sandbox import Limits, Sandbox, SandboxError, sources

LONGEST_OUTPUT = 12_000
LIMITS = Limits(seconds=120, memory_bytes=3 << 30)

_SHOWN_CALLS = 8
_SHOWN_MISSES, _SHOWN_PLAN = 7_000, 600
"""In characters."""


@dataclass(frozen=True, slots=True)
class Report:
    text: str
    is_clean: bool
    """Whether the trial found nothing to mend."""


@dataclass(frozen=True)
class ProposerTools:
    sandbox: Sandbox
    evidence: Evidence

    @property
    def sources(self) -> tuple[int, ...]:
        """The positions of all the evidence, since a tool's output may quote any of it."""
        starts = (episode.position for episode in self.evidence.episodes)
        return *starts, *(transition.position for transition in self.evidence.transitions())

    def run(self, code: str, executable: str | None) -> str:
        """Return what the code prints. It has `history`, and the executable's names."""
        names = {"history": [_as_json(episode) for episode in self.evidence.episodes]}
        try:
            with self.sandbox.start(sources(sandboxed), "analysis", LIMITS) as process:
                printed = process.call("run", executable or "", code, names, LONGEST_OUTPUT)
        except SandboxError as error:
            return f"It failed: {error}"
        return clip(str(printed), 3 * LONGEST_OUTPUT) or "It printed nothing."

    def try_draft(self, executable: str) -> Report:
        """Replay the evidence as the gate does, and simulate the draft's plan from the present."""
        trial = run_trial(self.sandbox, executable, self.evidence)
        if trial.failure:
            return Report(f"The code failed: {trial.failure}", is_clean=False)
        faults = [
            miss
            for miss in trial.misses
            if not self.evidence.of_tools or trial.matches[miss.transition.position] == "wrong"
        ]
        right = len(trial.matches) - len(trial.misses)
        replayed = f"It predicts {right} of the {len(trial.matches)} transitions exactly."
        if faults:
            return Report(f"{replayed} It misses:\n\n{self._shown(faults)}", is_clean=False)
        plan = self._try_plan(executable)
        return replace(plan, text=f"{replayed} {plan.text}".strip())

    def _shown(self, misses: list[Miss]) -> str:
        if self.evidence.of_tools:
            return "\n".join(map(describe_case, misses[:_SHOWN_CALLS]))
        excerpts = Excerpts(self.evidence)
        return "\n\n".join([*excerpts.misses(misses, _SHOWN_MISSES), excerpts.views.legend()])

    def _try_plan(self, executable: str) -> Report:
        episodes = self.evidence.episodes
        if not (episodes and has_plan(executable)) or episodes[-1].is_over:
            return Report("", is_clean=True)
        present = episodes[-1].as_json() | {"offered": self.evidence.actions}
        try:
            with self.sandbox.start(programs.policy(), "rehearsal", LIMITS) as process:
                tried = process.call("rehearse", executable, present, "")
        except SandboxError as error:
            tried = {"objection": str(error)}
        match tried:
            case {"objection": str(objection)} if objection:
                return Report(f"Its `plan` is of no use at present. {objection}", is_clean=False)
            case {"actions": actions, "forecast": forecast}:
                plan = literal(actions, _SHOWN_PLAN)
                return Report(f"Its `plan` is now {plan}. {forecast}", is_clean=True)
        return Report("Its `plan` could not be simulated.", is_clean=False)


def _as_json(episode: Episode) -> Json:
    steps = [
        {"id": t.position, "action": t.action, "after": t.after, "outcome": t.outcome}
        for t in episode.transitions
    ]
    return {"start": episode.start, "steps": steps}
