"""How often `recall` finds the evidence for a question, with the default settings.

LoCoMo's conversations (Maharana et al. 2024) are remembered a turn at a time. A question counts if
a turn that its authors give as evidence is among the hits. The ranking was tuned on the first
conversation alone. Shuffled turns, and MetaTool's tools, have no order that matters, so counting
neighbours must lose nothing on them. It needs the data sets that MINUTEBOOK_TEST_DATA names.
"""

import gzip
import json
import os
import sys
from functools import cache
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

from minutebook.daemon.service.control.items import remember
from minutebook.daemon.service.search.recall import recall
from minutebook.projections.search import neighbours
from minutebook.workers.embedders import minilm
from tests.benchmarks.support.figures import Figure, at_least
from tests.support import metatool

TOPS = 1, 5, 10
WITHOUT = "without neighbours"


def run(lab):
    if not (folder := os.environ.get("MINUTEBOOK_TEST_DATA")):
        print("Left out, since MINUTEBOOK_TEST_DATA is not set.", file=sys.stderr)
        return
    conversations = list(_conversations(lab, Path(folder)))
    turns, questions = conversations[0]
    shuffled = Random(0).sample(turns, len(turns)), questions
    with (
        lab.database() as url,
        lab.session(url, embedder=minilm.MiniLM.name) as session,
        patch.object(minilm, "_embed", cache(minilm._embed)),  # Each question is asked twice.
    ):
        tuned, *others = (_ranks(session, f"talk{n}", *c) for n, c in enumerate(conversations))
        yield _figure("LoCoMo, the conversation that was tuned on", tuned, 10)
        yield _figure("LoCoMo, the others", np.hstack(others), 10)
        whole = np.hstack([tuned, *others])
        yield from (_figure("LoCoMo", whole, top) for top in TOPS[:-1])
        yield Figure("LoCoMo, top 10", _share(whole[0], 10), "%", target=at_least(78))
        for label, case in ("Shuffled turns", shuffled), ("MetaTool", _tools(lab, Path(folder))):
            ranks = _ranks(session, label.split()[0].lower(), *case)
            yield from (_figure(label, ranks, top, at_least(1)) for top in TOPS)


def _conversations(lab, data):
    """Yield each conversation's turns as (name, text), and its questions as (query, names)."""
    with gzip.open(data / "recall/locomo3.json.gz") as file:
        samples = json.load(file)
    for sample in samples:
        sessions = [part for part in sample["conversation"].values() if isinstance(part, list)]
        turns = [(t["dia_id"], f"{t['speaker']}: {t['text']}") for part in sessions for t in part]
        turns = turns[: lab.sized(len(turns), 5)]
        asked = (
            (one["question"], set(one["evidence"]) & dict(turns).keys()) for one in sample["qa"]
        )
        yield turns, [(question, evidence) for question, evidence in asked if evidence]


def _tools(lab, data):
    tools = list(metatool.tools(data).items())
    tools = tools[: lab.sized(len(tools), 2)]
    _, queries = metatool.split(data, seed=0)
    return tools, [(query, {tool}) for query, tool in queries if tool in dict(tools)]


def _ranks(session, agent, notes, questions):
    """Return the rank of each question's first right hit: one row with neighbours, one without."""
    for name, text in notes:
        remember(session, agent, name, text)

    def rank(query, right):
        hits = recall(session, agent, query, k=max(TOPS)).hits
        return next((place for place, hit in enumerate(hits, 1) if hit.name in right), np.inf)

    ranks = [rank(*question) for question in questions]
    with patch.object(neighbours, "REACH", 0):
        return np.array([ranks, [rank(*question) for question in questions]])


def _figure(label, ranks, top, target=None):
    ours, without = (_share(row, top) for row in ranks)
    return Figure(f"{label}, top {top}", ours, "%", WITHOUT, without, target)


def _share(ranks, top):
    return 100 * np.mean(ranks <= top)
