"""Finds the shortest chain of `if … elif … else` that picks the right effect in every row.

Length is counted in bits. A stray row may be left as an exception, at a price. So may a whole
remainder be left unknown, at the price of listing its rows' effects, which is what chance costs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minutebook.memory.rulebook.inducer.fields.conditions import Conditions, Guard
from minutebook.memory.rulebook.inducer.fields.effects import Effect, unexplained
from minutebook.memory.rulebook.inducer.fields.terms import UNSURE, Term

_BRANCH_BITS, _EXCEPTION_BITS, _UNKNOWN_BITS = 1.0, 24.0, 40.0
_CHANCE_BITS = 12.0
"""About what the best of many guards saves on values that are random."""
_ROWS_PER_EXCEPTION = 40
_MAX_BRANCHES, _MAX_TESTS = 12, 4
_CHAINS, _GUARDS = 4, 4
"""How many are kept at each step of the two beam searches."""


class Branch(NamedTuple):
    guard: Guard
    """Empty for the last branch."""
    effect: Term


class Chain(NamedTuple):
    bits: float
    branches: tuple[Branch, ...]
    left: int = 0
    """The rows that no branch has taken yet."""


class _Candidate(NamedTuple):
    """A guard, with the rows in which it holds."""

    merit: float
    bits: float
    guard: Guard
    rows: int


@dataclass
class BranchSearch:
    """Finds one slot's chain. `size` counts the rows, and the first effect must be `KEEP`."""

    size: int
    effects: list[Effect]
    conditions: Sequence[Conditions]

    def __post_init__(self) -> None:
        self._rows = (1 << self.size) - 1
        self._allowed_errors = self.size // _ROWS_PER_EXCEPTION
        left = unexplained(self.effects, self._rows)
        changed = self.size - self.effects[0].rows.bit_count()
        if left.bit_count() <= min(self._allowed_errors, changed // 4):
            self._rows &= ~left
        else:
            self.effects = [*self.effects, Effect(UNSURE, left, 1.0)]

    def shortest(self, known: Chain | None = None) -> Chain:
        """Return the shortest chain found by beam search, or `known` if none is shorter."""
        beam = [Chain(0.0, (), self._rows)]
        best = min([*filter(None, [known]), *self._endings(beam[0])], key=lambda c: c.bits)
        # Where much is to be explained, a first branch that saves nothing is a sign of chance.
        remaining, prices = (
            self._remaining_bits(beam[0]),
            sum(effect.bits for effect in self.effects),
        )
        ceiling = remaining + max(-_CHANCE_BITS, _UNKNOWN_BITS - max(0.0, remaining - prices) / 4)
        for _ in range(_MAX_BRANCHES):
            longer: dict[int, Chain] = {}
            for chain in beam:
                for effect in self.effects:
                    for step in self._steps(chain, effect, best.bits):
                        best = min([best, *self._endings(step)], key=lambda c: c.bits)
                        if step.bits < longer.get(step.left, best).bits:
                            longer[step.left] = step
            ranked = sorted((c.bits + self._remaining_bits(c), c.left) for c in longer.values())
            hopeful = [longer[left] for bits, left in ranked if bits < ceiling]
            beam = [chain for chain in hopeful if chain.bits + 2 < best.bits][:_CHAINS]
        return best

    def _price(self, chain: Chain, effect: Effect) -> float:
        """Return the chain's length with this effect. Repeating an effect costs little."""
        used = any(branch.effect == effect.term for branch in chain.branches)
        return chain.bits + (min(1.0, effect.bits) if used else effect.bits)

    def _endings(self, chain: Chain) -> Iterator[Chain]:
        unknown = chain.bits + _UNKNOWN_BITS + 1.1 * self._remaining_bits(chain)
        unknown += _CHANCE_BITS * len(chain.branches)
        yield Chain(unknown, (*chain.branches, Branch((), UNSURE)))
        for effect in self.effects:
            wrong = (chain.left & ~effect.rows).bit_count()
            # Calling a row unknown is never wrong, but it is a loss.
            if wrong <= self._allowed_errors or effect.term == UNSURE:
                bits = self._price(chain, effect) + wrong * _EXCEPTION_BITS
                yield Chain(bits, (*chain.branches, Branch((), effect.term)))

    def _remaining_bits(self, chain: Chain) -> float:
        """Estimate the cost of listing the effect of each row that is left, with no guards."""
        rows, total, bits = chain.left, chain.left.bit_count(), 0.0
        while rows:
            counts = [(effect.rows & rows).bit_count() for effect in self.effects]
            effect = self.effects[counts.index(taken := max(counts))]
            bits += taken * math.log2(total / taken) + self._price(chain, effect) - chain.bits
            rows &= ~effect.rows
        return bits

    def _steps(self, chain: Chain, effect: Effect, limit: float) -> Iterator[Chain]:
        right, wrong = chain.left & effect.rows, chain.left & ~effect.rows
        if not right or not wrong:
            return
        # Rows that another effect would do for are no reason to choose this one.
        rival = max((e.rows for e in self.effects), key=lambda rows: (rows & wrong).bit_count())
        spent = self._price(chain, effect) + _BRANCH_BITS
        for found in self.guards(right & ~rival or right, wrong, limit - spent):
            branches = (*chain.branches, Branch(found.guard, effect.term))
            yield Chain(spent + found.bits, branches, chain.left & ~found.rows)

    def guards(self, wanted: int, wrong: int, budget: float) -> list[_Candidate]:
        """The best few guards that take wanted rows, and leave the wrong ones."""
        beam, done = [_Candidate(0.0, 0.0, (), self._rows)], []
        for _ in range(_MAX_TESTS):
            narrower: dict[int, _Candidate] = {}
            for start in beam:
                for found, finished in self._narrowed(start, wanted, wrong, budget):
                    if finished:
                        done.append(found)
                    elif found.rows not in narrower or found.merit > narrower[found.rows].merit:
                        narrower[found.rows] = found
            whole = [found.bits for found in done if found.rows & wanted == wanted]
            budget = min([budget, *whole])
            beam = sorted(narrower.values(), key=lambda found: -found.merit)[:_GUARDS]
        widest = sorted(done, key=lambda found: (-(found.rows & wanted).bit_count(), found.bits))
        return [*sorted(done, key=lambda found: -found.merit)[:2], *widest[:1]]

    def _narrowed(
        self, start: _Candidate, wanted: int, wrong: int, budget: float
    ) -> Iterator[tuple[_Candidate, bool]]:
        """Guards with one more test, and whether each is finished. Merit is information gained."""
        surprise = math.log2(1 + wrong.bit_count() / wanted.bit_count())
        for conditions in self.conditions:
            affordable = int(np.searchsorted(conditions.bits, budget - start.bits))
            taken = conditions.counts(start.rows & wanted, affordable)
            errors = conditions.counts(start.rows & wrong, affordable)
            (useful,) = np.nonzero((taken > 0) & (errors < (start.rows & wrong).bit_count()))
            taken, errors = taken[useful], errors[useful]
            bits = start.bits + conditions.bits[useful]
            closed = bits + errors * _EXCEPTION_BITS
            allowed = (errors <= self._allowed_errors) & (closed < budget)
            gained = taken * (surprise - np.log2(1 + errors / taken)) - bits
            # The best finished guard, the widest without a stray, and a few to narrow further.
            rankings = (
                (np.where(allowed, taken * surprise - closed, -np.inf), closed, 1),
                (np.where(allowed & (errors == 0), taken - closed / 1000, -np.inf), closed, 1),
                (np.where(errors > 0, gained, -np.inf), bits, _GUARDS),
            )
            for ranking, costs, count in rankings:
                for _ in range(min(count, len(useful))):
                    if ranking[i := int(ranking.argmax())] == -np.inf:
                        break
                    ranking[i], finished = -np.inf, costs is closed
                    merit = taken[i] * surprise - costs[i] if finished else gained[i]
                    guard = (*start.guard, *conditions.guard(useful[i]))
                    rows = start.rows & conditions.rows(useful[i])
                    yield _Candidate(float(merit), float(costs[i]), guard, rows), finished
