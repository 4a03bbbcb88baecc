"""What a prompt shows of the history. Each section has a budget in characters."""

from collections import Counter
from collections.abc import Iterable, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Evidence, action_name
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.llm.sample import ShownStep, diverse, steps
from minutebook.memory.rulebook.llm.structure import changes, clip, literal, shape
from minutebook.memory.rulebook.llm.views import Views, headline
from minutebook.memory.rulebook.proposer import Brief, Impasse, Miss

# With the legend, and but for an impasse, these stay below 72,000 however long the history is.
_SCENE = 8_500
_SCENES = 12_000
_STEP = 4_500
_MISSES = 10_000
_DRAFT_MISSES = 7_000
_SAMPLE = 16_000
_LATEST = 4_000
_SUMMARY = 1_500
_FEEDBACK = 1_200
_SHOWN_ATTEMPTS = 3
_SHOWN_SCENES = 3


class HistorySummary:
    def __init__(self, brief: Brief) -> None:
        self._views = Views()
        self._steps = {step.transition.position: step for step in steps(brief.evidence)}
        self._shown: set[int] = set()
        self._observations: dict[int, Json] = {}

        self.scenes = self._scenes(brief.evidence)
        self.latest = self._latest()
        self.present = self._present(brief.evidence)
        self.impasse = self._impasse(brief.impasse) if brief.impasse else ""
        self.miss_count = len(brief.misses)
        self.misses = self._misses(brief.misses, _MISSES)
        attempts = brief.attempts[-_SHOWN_ATTEMPTS:]
        self.feedback = [clip(attempt.feedback, _FEEDBACK) for attempt in attempts]
        drafts = [attempt for attempt in brief.attempts if attempt.rulebook]
        self.draft_misses = self._misses(drafts[-1].misses if drafts else (), _DRAFT_MISSES)
        others = [step for position, step in self._steps.items() if position not in self._shown]
        self.sample = self._fit(diverse(others), {}, _SAMPLE)

        transitions = [step.transition for step in self._steps.values()]
        self.partial = brief.partial
        self.episodes = len(brief.evidence.episodes)
        self.transitions = len(transitions)
        self.outcomes = Counter(transition.outcome for transition in transitions)
        self.actions = clip(self._actions(brief.evidence), _SUMMARY)
        self.shape = clip(shape(self._observations.values()), _SUMMARY)
        self.excused = clip(_excused(brief.evidence.leniency), _SUMMARY)
        self.legend = self._views.legend()
        self.sources = tuple(sorted(self._observations))

    def _scenes(self, evidence: Evidence) -> list[str]:
        """How the latest episodes began, in full."""
        scenes: dict[str, int] = {}
        for episode in reversed(evidence.episodes[-_SHOWN_SCENES:]):
            scene = clip(self._views.observation(episode.start), _SCENE)
            self._observations[episode.position] = episode.start
            if scene not in scenes and sum(map(len, [scene, *scenes])) <= _SCENES:
                scenes[scene] = episode.position
        return [f"#{position}: an episode began\n{scene}" for scene, position in scenes.items()]

    def _latest(self) -> list[str]:
        """The last steps, with none left out: a sample cannot show what happens every so often."""
        lines: list[str] = []
        for step in reversed(self._steps.values()):
            if sum(map(len, lines)) + len(line := headline(step)) > _LATEST:
                break
            self._observations[step.source] = step.transition.before
            self._observations[step.transition.position] = step.transition.after
            lines.append(line)
        return lines[::-1]

    def _present(self, evidence: Evidence) -> str:
        """The latest observation in full, unless it is the one that its episode began with."""
        episode = evidence.episodes[-1] if evidence.episodes else None
        if not (episode and episode.transitions) or episode.transitions[-1].after == episode.start:
            return ""
        last = episode.transitions[-1]
        self._observations[last.position] = last.after
        return clip(self._views.observation(last.after), _SCENE)

    def _impasse(self, impasse: Impasse) -> str:
        """It may be at the opening of a level, which no transition shows yet."""
        self._observations[impasse.position] = impasse.present
        parts = [
            f"{impasse.searched} Actions left in the episode: {impasse.budget}.",
            f"The agent is at:\n{clip(self._views.observation(impasse.present), _SCENE)}",
        ]
        match impasse.best:
            case {"actions": [_, *_] as actions, "observation": observation}:
                parts.append(
                    f"The best state that it reached, by {clip(literal(actions), _SUMMARY)}:"
                    f"\n{clip(self._views.observation(observation), _SCENE)}"
                )
        return "\n\n".join(parts)

    def _misses(self, misses: Sequence[Miss], budget: int) -> list[str]:
        by_position = {miss.transition.position: miss for miss in misses}
        return self._fit(diverse(map(self._step, misses)), by_position, budget)

    def _step(self, miss: Miss) -> ShownStep:
        transition = miss.transition
        if transition.position in self._steps:
            return self._steps[transition.position]
        # An earlier attempt's miss, whose episode is no longer in the evidence.
        changed = tuple(changes(transition.before, transition.after))
        return ShownStep(transition, transition.position, changed, changed)

    def _fit(self, ranked: Iterable[ShownStep], misses: dict[int, Miss], budget: int) -> list[str]:
        """Show as many of the best steps as fit, in the order in which they happened."""
        texts = {}
        for step in ranked:
            position = step.transition.position
            text = clip(self._views.step(step, misses.get(position)), _STEP)
            # A source even if it does not fit: drawing it may have added to the legend.
            self._observations[step.source] = step.transition.before
            self._observations[position] = step.transition.after
            budget -= len(text) + len("\n\n")
            if budget < 0:
                break
            texts[position] = text
            self._shown.add(position)
        return [texts[position] for position in sorted(texts)]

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
