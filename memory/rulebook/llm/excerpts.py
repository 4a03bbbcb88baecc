"""Picks the most informative transitions that fit in a budget of characters."""

from collections.abc import Iterable, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.llm.sample import ShownStep, diverse, steps
from minutebook.memory.rulebook.llm.structure import changes, clip
from minutebook.memory.rulebook.llm.views import Views
from minutebook.memory.rulebook.proposer import Miss

_STEP = 4_500


class Excerpts:
    def __init__(self, evidence: Evidence) -> None:
        self.views = Views()
        self.steps = {step.transition.position: step for step in steps(evidence)}
        self.observations: dict[int, Json] = {}
        """Those that have been quoted, by position."""
        self._shown: set[int] = set()

    def misses(self, misses: Sequence[Miss], budget: int) -> list[str]:
        by_position = {miss.transition.position: miss for miss in misses}
        return self._fit(diverse(map(self._step, misses)), by_position, budget)

    def sample(self, budget: int) -> list[str]:
        """Show some of the steps that have not been shown."""
        others = [step for position, step in self.steps.items() if position not in self._shown]
        return self._fit(diverse(others), {}, budget)

    def _step(self, miss: Miss) -> ShownStep:
        transition = miss.transition
        if transition.position in self.steps:
            return self.steps[transition.position]
        # An earlier attempt's miss, whose episode is no longer in the evidence.
        changed = tuple(changes(transition.before, transition.after))
        return ShownStep(transition, transition.position, changed, changed)

    def _fit(self, ranked: Iterable[ShownStep], misses: dict[int, Miss], budget: int) -> list[str]:
        """Show as many of the best steps as fit, in the order in which they happened."""
        texts = {}
        for step in ranked:
            position = step.transition.position
            text = clip(self.views.step(step, misses.get(position)), _STEP)
            # A source even if it does not fit: drawing it may have added to the legend.
            self.observations[step.source] = step.transition.before
            self.observations[position] = step.transition.after
            budget -= len(text) + len("\n\n")
            if budget < 0:
                break
            texts[position] = text
            self._shown.add(position)
        return [texts[position] for position in sorted(texts)]
