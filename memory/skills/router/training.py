"""Training the router on outcomes, and the gate that new weights must pass.

The loss is InfoNCE over the whole library: -log p(skill | query) for a success. A failure is a hard
negative, -log(1 - p(skill | query)), which pushes hardest where the router was surest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Vectors
from minutebook.memory.gates import Verdict
from minutebook.memory.skills.router.anchors import Anchors
from minutebook.memory.skills.router.embedding import Embedded
from minutebook.memory.skills.router.weights import Router, described, softmax

GATE = "held-out"

_STEPS, _STEP_SIZE, _MOMENTUM, _WEIGHT_DECAY = 20, 3.0, 0.7, 0.01
"""The settings of the gradient descent on InfoNCE."""
_CERTAIN = 1e4
"""A logit that gives a probability of 1, or if negated, of 0."""
_RIDGE, _MARGIN = 0.2, 15.0
"""The ridge regression's penalty, and its target for a success."""
_WEIGHTS_PER_ANCHOR = 256
"""Only the largest are kept, so that a large library's weights compress."""
_FOLDS = 5
_ENOUGH_HELD_OUT = 300
"""No further fold is trained once this many outcomes are scored."""
_SIGNIFICANT = 1.65
"""Standard errors: one-sided, at 95%."""


@dataclass(frozen=True)
class Library:
    embedder: str
    keys: Sequence[str]
    descriptions: Embedded

    def probabilities(self, router: Router | None, queries: Embedded) -> Vectors:
        """Return probabilities: a row for each query, and a column for each skill and "none"."""
        dots = queries.vectors @ self.descriptions.vectors.T
        logits = described(dots, router.keys if router else (), self.keys)
        if router:
            logits[:, :-1] += router.learned(queries, self.keys)
        return softmax(logits)


@dataclass(frozen=True)
class Examples:
    """Training examples, with a row for each outcome."""

    positions: NDArray[np.int64]
    queries: Embedded
    skills: NDArray[np.int64]
    """Indices into the library."""
    successes: NDArray[np.bool_]

    def where(self, chosen: NDArray[np.bool_]) -> "Examples":
        queries = self.queries.rows(np.flatnonzero(chosen))
        return Examples(
            self.positions[chosen], queries, self.skills[chosen], self.successes[chosen]
        )


def train(library: Library, examples: Examples) -> Router:
    """Train weights for each skill that has outcomes. Its description counts as a success."""
    trained = np.unique(examples.skills)
    texts = examples.queries.followed_by(library.descriptions.rows(trained))
    anchors = Anchors(texts.meanings, texts.phrases)
    skills = np.concatenate([examples.skills, trained])
    successes = np.concatenate([examples.successes, np.ones(len(trained), bool)])
    kernel = anchors.similarity(texts)
    keys = tuple(library.keys[index] for index in trained)
    prior = described(texts.vectors @ library.descriptions.vectors.T, keys, library.keys)
    weights = _fit_infonce(kernel, prior, skills, successes, trained)
    weights += _fit_ridge(kernel, skills[:, None] == trained, successes)
    return Router(library.embedder, int(examples.positions.max()), keys, anchors, _pruned(weights))


def judge(library: Library, examples: Examples, incumbent: Router | None) -> Verdict:
    """Cross-validate on the outcomes that the incumbent has not seen either.

    Training must get no fewer of them right, and be likelier to pick what worked beyond chance.
    """
    folds = _folds(examples, incumbent.through if incumbent else 0)
    old: list[NDArray[np.float64]] = []
    new: list[NDArray[np.float64]] = []
    for fold in range(_FOLDS):
        held, rest = examples.where(folds == fold), examples.where(folds != fold)
        if len(held.skills) and len(rest.skills) and sum(map(len, new)) < _ENOUGH_HELD_OUT:
            old.append(_agreement(incumbent, library, held))
            new.append(_agreement(train(library, rest), library, held))
    if (size := sum(map(len, new))) < 2:
        return Verdict(GATE, False, "There are too few new outcomes to hold some out.")
    before, after = np.vstack(old), np.vstack(new)
    right_before, chance_before = before.mean(axis=0)
    right, chance = after.mean(axis=0)
    gains = after[:, 1] - before[:, 1]
    beyond_chance = gains.mean() > _SIGNIFICANT * gains.std(ddof=1) / math.sqrt(size)
    passed = bool(right >= right_before and beyond_chance)
    reason = (
        f"On {size:,} held-out outcomes, the first choice agrees with {right:.1%}, against "
        f"{right_before:.1%} now, and the expected agreement is {chance:.1%}, against "
        f"{chance_before:.1%}. That is {'better' if passed else 'not clearly better'}."
    )
    figures = {"right": right, "right_before": right_before}
    figures |= {"expected": chance, "expected_before": chance_before}
    rounded = {name: round(float(value), 4) for name, value in figures.items()}
    return Verdict(GATE, passed, reason, {"held_out": size, **rounded})


def _fit_infonce(
    kernel: Vectors,
    prior: Vectors,
    skills: NDArray[np.int64],
    successes: NDArray[np.bool_],
    trained: NDArray[np.int64],
) -> Vectors:
    """Minimise InfoNCE, by gradient descent in the kernel's own geometry."""
    rows = np.arange(len(skills))
    weights = np.zeros((len(skills), len(trained)), np.float32)
    velocity = np.zeros_like(weights)
    # Near-duplicates pull the same way, so each takes a share of one step.
    steps = _STEP_SIZE / np.maximum(np.square(kernel).sum(axis=1, keepdims=True), 1)
    for _ in range(_STEPS):
        scores = prior.copy()
        scores[:, trained] += kernel @ weights
        chosen = softmax(scores)
        scores[rows, skills] = np.where(successes, _CERTAIN, -_CERTAIN)
        # The gradient: what is chosen, less what would be if the outcome were known.
        gradient = (chosen - softmax(scores))[:, trained] + _WEIGHT_DECAY * weights
        velocity = _MOMENTUM * velocity - steps * gradient
        weights += velocity
    return weights


def _fit_ridge(kernel: Vectors, own: NDArray[np.bool_], successes: NDArray[np.bool_]) -> Vectors:
    """Ridge regression on the outcomes. It goes on learning from those that InfoNCE has settled."""
    targets = own * np.where(successes, _MARGIN, -_MARGIN / 2)[:, None]
    regular = kernel + _RIDGE * np.eye(len(kernel), dtype=np.float32)
    return np.linalg.solve(regular, targets.astype(np.float32)).astype(np.float32)


def _pruned(weights: Vectors) -> Vectors:
    if weights.shape[1] <= _WEIGHTS_PER_ANCHOR:
        return weights
    least = np.sort(np.abs(weights), axis=1)[:, [-_WEIGHTS_PER_ANCHOR]]
    return np.where(np.abs(weights) >= least, weights, 0).astype(np.float32)


def _folds(examples: Examples, seen: int) -> NDArray[np.int64]:
    """Assign outcomes to folds, keeping one query's together. -1 means never held out."""
    fresh = examples.positions > seen
    numbers: dict[bytes, int] = {}
    queries = examples.queries.vectors
    groups = np.array([numbers.setdefault(query.tobytes(), len(numbers)) for query in queries])
    if len(set(groups[fresh])) < 2:
        groups = np.arange(len(groups))
    distinct, ranks = np.unique(groups[fresh], return_inverse=True)
    folds = np.full(len(groups), -1)
    folds[fresh] = np.random.default_rng(0).permutation(len(distinct))[ranks] % _FOLDS
    return folds


def _agreement(router: Router | None, library: Library, held: Examples) -> NDArray[np.float64]:
    """Return, for each outcome, whether the top choice agrees, and the chance that a draw does."""
    chances = library.probabilities(router, held.queries)
    own = chances[np.arange(len(chances)), held.skills]
    right = (chances.argmax(axis=1) == held.skills) == held.successes
    return np.column_stack([right, np.where(held.successes, own, 1 - own)]).astype(np.float64)
