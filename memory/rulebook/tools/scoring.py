"""How well an executable predicts each tool, and the replay gate's verdict on that.

A real log has results that nothing in it foretells, so no rulebook of tools can be exact. One may
be wrong about one in twenty of the calls that it answers, for each tool.
"""

from collections import defaultdict
from dataclasses import dataclass

from minutebook.events.types.learning import Figures
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.checking import replay_gate
from minutebook.memory.rulebook.checking.trial import Trial
from minutebook.memory.rulebook.evidence import Evidence, Transition
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

ONE_IN = 20

_EXAMPLES = 3


@dataclass(slots=True)
class ToolScore:
    calls: int = 0
    exact: int = 0
    unknown: int = 0
    wrong: int = 0
    in_part: int = 0
    """How many of the `unknown` calls were predicted in part, with no error."""

    @property
    def holds(self) -> bool:
        """Whether at most one in `ONE_IN` of its answers is wrong."""
        return self.wrong * ONE_IN <= self.exact + self.in_part + self.wrong

    @property
    def merit(self) -> int:
        """A wrong answer costs three right ones."""
        return 2 * self.exact + self.in_part - 6 * self.wrong


def tested(evidence: Evidence) -> list[Transition]:
    return [step for step in evidence.transitions() if step.position not in evidence.outdated]


def by_tool(evidence: Evidence, trial: Trial) -> dict[str, ToolScore]:
    said = {miss.transition.position for miss in trial.misses if miss.observation != UNKNOWN}
    scores = defaultdict[str, ToolScore](ToolScore)
    for step in tested(evidence):
        score, match = scores[step.action["name"]], trial.matches[step.position]
        score.calls += 1
        score.exact += match == "right"
        score.unknown += match == "unknown"
        score.wrong += match == "wrong"
        score.in_part += match == "unknown" and step.position in said
    return dict(sorted(scores.items()))


def judge(evidence: Evidence, before: Trial, after: Trial, *, must_gain: bool) -> Verdict:
    """Judge a candidate. One that is smaller, or a person's, need only lose nothing."""
    old, new = by_tool(evidence, before), by_tool(evidence, after)
    figures: Figures = {
        "transitions": sum(score.calls for score in new.values()),
        "right": sum(score.exact for score in new.values()),
        "unknown": sum(score.unknown for score in new.values()),
        "wrong": sum(score.wrong for score in new.values()),
    }
    summary = (
        "Of {transitions} calls it predicts {right}, leaves {unknown} unknown and gets {wrong} "
        "wrong.".format_map(figures)
    )
    if after.failure:
        shown = tuple(episode.position for episode in evidence.episodes)
        return Verdict(replay_gate.GATE, False, f"The code failed: {after.failure}", figures, shown)
    if unsound := [name for name, score in new.items() if not score.holds]:
        wrong = [
            miss
            for miss in after.misses
            if after.matches[at := miss.transition.position] == "wrong"
            and miss.transition.action["name"] in unsound
            and at not in evidence.outdated
        ][:_EXAMPLES]
        counts = ", ".join(f"{name} ({new[name].wrong})" for name in unsound)
        cases = " ".join(map(replay_gate.describe_case, wrong))
        reason = f"{summary} More than 1 in {ONE_IN} of its answers are wrong for {counts}. {cases}"
        quoted = tuple(miss.transition.position for miss in wrong)
        return Verdict(replay_gate.GATE, False, reason, figures, quoted)
    gain = sum(new[name].merit - old[name].merit for name in new)
    if worse := [name for name in new if new[name].merit < old[name].merit]:
        summary += f" It does worse than before on {', '.join(worse)}."
    if gain < 0 or (must_gain and not gain):
        return Verdict(replay_gate.GATE, False, f"{summary} That is no gain.", figures)
    if in_part := sum(score.in_part for score in new.values()):
        summary += f" It predicts part of the result for {in_part} of the unknown."
    return Verdict(replay_gate.GATE, True, summary, figures)
