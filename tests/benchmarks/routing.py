"""The router on MetaTool, beside BM25: `python -m tests.benchmarks.routing [SEED...]`.

"None fits" counts as a miss. The last column trains without every tenth tool, adds those
afterwards with no outcomes, and tests on their queries alone. The seed `first` takes each tool's
queries in the order of the file.
"""

import math
import os
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from minutebook.memory.skills.router import training
from minutebook.memory.skills.router.embedding import Embedded
from minutebook.memory.skills.router.weights import Router
from minutebook.memory.skills.skill import Skill
from minutebook.workers.embedders.minilm import MiniLM
from tests.support import metatool
from tests.support.skills import manifest

COLUMNS = ("BM25", "BM25 + outcomes", "untrained", "trained", "none fits", "added later")


class Remembering(MiniLM):
    """The splits share many of their queries."""

    one = staticmethod(cache(lambda text: MiniLM().embed([text])[0]))

    def embed(self, texts):
        return np.stack([self.one(text) for text in texts])


def bm25(documents, queries, k1=1.5, b=0.75):
    """The index of the best document for each query."""
    bags = [Counter(re.findall(r"\w+", text.lower())) for text in documents]
    lengths = np.array([bag.total() for bag in bags])
    damping, weights = k1 * (1 - b + b * lengths / lengths.mean()), {}
    for word in set().union(*bags):
        counts = np.array([bag[word] for bag in bags])
        holders = np.count_nonzero(counts)
        rarity = math.log(1 + (len(bags) - holders + 0.5) / (holders + 0.5))
        weights[word] = rarity * counts * (k1 + 1) / (counts + damping)
    asked = (re.findall(r"\w+", query.lower()) for query in queries)
    return np.array([np.argmax(sum(weights.get(word, 0) for word in words)) for words in asked])


def measure(data, library, labels, seed):
    train, test = metatool.split(data, seed)
    seen, wanted = (np.array([library.keys.index(t) for _, t in side]) for side in (train, test))
    texts = [query for query, _ in test]
    known = Embedded.of(Remembering(), [query for query, _ in train])
    queries = Embedded.of(Remembering(), texts)
    examples = training.Examples(np.arange(len(seen)) + 1, known, seen, np.ones(len(seen), bool))

    def choices(examples):
        router = examples and Router.of(training.train(library, examples).item())
        return library.probabilities(router, queries).argmax(axis=1)

    enriched = [
        " ".join([label, *(query for query, tool in train if tool == key)])
        for label, key in zip(labels, library.keys, strict=True)
    ]
    trained = choices(examples)
    chosen = bm25(labels, texts), bm25(enriched, texts), choices(None), trained
    later = (choices(examples.where(seen % 10 > 0)) == wanted)[wanted % 10 == 0]
    return [*((c == wanted).mean() for c in chosen), (trained == len(labels)).mean(), later.mean()]


def main(seeds):
    data = Path(os.environ["MINUTEBOOK_TEST_DATA"])
    tools = metatool.tools(data)
    labels = [Skill(name, manifest("tool", " ".join(t.split()))).label for name, t in tools.items()]
    library = training.Library("minilm", list(tools), Embedded.of(MiniLM(), labels))
    print("seed", *COLUMNS, sep=" | ")
    rows = []
    for seed in seeds:
        rows.append(measure(data, library, labels, None if seed == "first" else int(seed)))
        print(seed, *(f"{figure:.3f}" for figure in rows[-1]), sep=" | ", flush=True)
    print("mean", *(f"{figure:.3f}" for figure in np.mean(rows, axis=0)), sep=" | ")


if __name__ == "__main__":
    main(sys.argv[1:] or ["0", "1", "2", "3", "4"])
