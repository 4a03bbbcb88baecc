"""Real sentences to search among: those of the installed libraries' docstrings and comments."""

import re
import sysconfig
from collections import defaultdict
from pathlib import Path
from random import Random

import numpy as np

from minutebook.workers.embedders import minilm

QUERIES, DIMENSIONS = 200, 384
_PROSE = re.compile(r'"""(.+?)"""|((?:^ *# .*?\n)+)', re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"[A-Za-z]+(?:,? [\w'`-]{1,20}){3,14}[.:]?")
_ENDS = re.compile(r"(?<=[.:]) ")


def corpus(size, folder):
    """`size` distinct sentences and their vectors; then some more, to serve as queries."""
    cache = folder / f"corpus-{size}.npz"
    if not cache.exists():
        texts = _sentences(size + QUERIES)
        np.savez(cache, texts=texts, vectors=_embedded(texts))
    with np.load(cache) as kept:
        texts, vectors = kept["texts"].tolist(), kept["vectors"]
    return texts[:size], vectors[:size], texts[size:]


def _sentences(count):
    paths = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    paths += sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    random, found = Random(0), {}
    random.shuffle(paths)
    for path in paths:
        for docstring, comment in _PROSE.findall(path.read_text(errors="replace")):
            prose = " ".join((docstring or comment.replace("# ", "")).split())
            found |= dict.fromkeys(filter(_SENTENCE.fullmatch, _ENDS.split(prose)))
        if len(found) >= count:
            return random.sample(list(found), count)
    raise SystemExit(f"The installed libraries hold only {len(found):,} sentences.")


def _embedded(texts):
    """As `MiniLM.embed` does, but sooner: texts of one length go through in a batch."""
    tokenizer, network = minilm._load()
    tokens, by_length = [tokenizer.encode(text).ids for text in texts], defaultdict(list)
    for place, ids in enumerate(tokens):
        by_length[len(ids)].append(place)
    vectors = np.empty((len(texts), DIMENSIONS), np.float32)
    for places in by_length.values():
        for batch in np.array_split(places, len(places) // 32 + 1):
            ids = np.array([tokens[place] for place in batch])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = network.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
