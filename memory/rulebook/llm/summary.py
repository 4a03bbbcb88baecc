"""What a prompt shows of the history. Each section has a budget in characters."""

from collections import Counter

from minutebook.memory.rulebook.evidence import Evidence, action_name
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.llm.excerpts import Excerpts
from minutebook.memory.rulebook.llm.structure import clip, literal, shape
from minutebook.memory.rulebook.llm.views import differences, headline
from minutebook.memory.rulebook.proposer import Brief, Impasse

# With the legend, and but for an impasse, these stay below 64,000 however long the history is.
_OBSERVATION = 8_500
_MISSES = 8_000
_DRAFT_MISSES = 7_000
_FIRST_SAMPLE = 16_000
_SAMPLE = 4_000
_LATEST = 1_500
_SUMMARY = 1_500
_FEEDBACK = 1_200
_SHOWN_ATTEMPTS = 3


class HistorySummary:
    def __init__(self, brief: Brief) -> None:
        excerpts = Excerpts(brief.evidence)
        self._views, self._steps = excerpts.views, excerpts.steps
        self._observations = excerpts.observations

        self.present = self._present(brief)
        self.opening = self._opening(brief)
        self.latest = self._latest()
        self.impasse = self._impasse(brief.impasse) if brief.impasse else ""
        self.miss_count = len(brief.misses)
        self.misses = excerpts.misses(brief.misses, _MISSES)
        attempts = brief.attempts[-_SHOWN_ATTEMPTS:]
        self.feedback = [clip(attempt.feedback, _FEEDBACK) for attempt in attempts]
        drafts = [attempt for attempt in brief.attempts if attempt.rulebook]
        self.draft_misses = excerpts.misses(drafts[-1].misses if drafts else (), _DRAFT_MISSES)
        # Rules say what the steps that they predict would show, so misses need no sample.
        room = _FIRST_SAMPLE if not brief.rulebook.executable else 0 if brief.misses else _SAMPLE
        self.sample = excerpts.sample(room) if room else []

        transitions = [step.transition for step in self._steps.values()]
        self.partial = brief.partial
        self.episodes = len(brief.evidence.episodes)
        self.transitions = len(transitions)
        self.outcomes = Counter(transition.outcome for transition in transitions)
        self.actions = clip(self._actions(brief.evidence), _SUMMARY)
        self.sources = tuple(sorted(self._observations))
        self.shape = clip(shape(self._observations[at] for at in self.sources), _SUMMARY)
        self.excused = clip(_excused(brief.evidence.leniency), _SUMMARY)
        self.has_grids = self._views.has_drawn
        self.legend = self._views.legend()

    def _present(self, brief: Brief) -> str:
        if brief.impasse:
            position, taken = brief.impasse.position, len(brief.impasse.steps)
        elif brief.evidence.episodes:
            episode = brief.evidence.episodes[-1]
            position = episode.transitions[-1].position if episode.transitions else episode.position
            taken = len(episode.transitions)
        else:
            return ""
        self._observations[position] = brief.present
        when = f"After step {taken} of the latest episode" if taken else "A new episode has begun"
        return f"{when}\n{clip(self._views.observation(brief.present), _OBSERVATION)}"

    def _opening(self, brief: Brief) -> str:
        """How the episode of the latest miss began, unless that is the present episode."""
        last = brief.misses[-1].transition.position if brief.misses else 0
        begun = [episode for episode in brief.evidence.episodes if episode.position < last]
        if not begun or begun[-1] is brief.evidence.episodes[-1]:
            return ""
        self._observations[begun[-1].position] = begun[-1].start
        drawn = self._views.observation(begun[-1].start, with_pieces=False)
        return f"#{begun[-1].position}: an episode began\n{clip(drawn, _OBSERVATION)}"

    def _latest(self) -> list[str]:
        """List the last steps with no gaps, since a sample would hide periodic effects."""
        lines: list[str] = []
        for step in reversed(self._steps.values()):
            if sum(map(len, lines)) + len(line := headline(step)) > _LATEST:
                break
            self._observations[step.source] = step.transition.before
            self._observations[step.transition.position] = step.transition.after
            lines.append(line)
        return lines[::-1]

    def _impasse(self, impasse: Impasse) -> str:
        parts = [f"{impasse.searched} Actions that it may still take: {impasse.budget}."]
        match impasse.best:
            case {"actions": [_, *_] as actions, "observation": observation}:
                differs = differences(impasse.present, observation) or "nothing"
                parts.append(
                    f"The best state that it reached, by {clip(literal(actions), _SUMMARY)}, "
                    f"differs from the present in:\n{clip(differs, _SUMMARY)}"
                )
        return "\n\n".join(parts)

    def _actions(self, evidence: Evidence) -> str:
        tried: Counter[str] = Counter()
        worked: Counter[str] = Counter()
        for step in self._steps.values():
            name = literal(action_name(step.transition.action))
            tried[name] += 1
            worked[name] += bool(step.changes)
        return "\n".join(
            f"{literal(action)}: tried {tried[name]} times, {worked[name]} with a visible change"
            if tried[name := literal(action_name(action))]
            else f"{literal(action)}: never tried"
            for action in evidence.actions
        )


def _excused(leniency: Leniency) -> str:
    ignored = (f"{name}: ignored" for name in leniency.ignored)
    tolerated = (f"{name}: may be off by {by:g}" for name, by in leniency.tolerances.items())
    return "\n".join([*ignored, *tolerated])
