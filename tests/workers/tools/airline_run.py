"""A rulebook learned from the tool calls of 35 airline tasks, and scored on the other 15.

To record anew, run this module with a new MINUTEBOOK_HOME and the arguments `DATA relay:DIR`.
Give `DATA none` for the inducer.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.files.ingesting import read_any
from minutebook.daemon.service.decisions import importing
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.rulebooks import tools, transitions
from tests.support import airline


def ingest(session, name, data):
    importing.ingest(session, name, _pieces(data, seen=True))


def learn(session, name, data, model):
    """Return what `learn` reports, and each tool's score on the unseen tasks."""
    learned = transitions.learn(session, name, LearningOptions(model))
    return learned, tools.score(session, name, _pieces(data, seen=False)).tools


def _pieces(data, seen):
    rows = [{"traj": run["traj"]} for run in airline.runs(data, seen=seen)]
    with TemporaryDirectory() as folder:
        (path := Path(folder, "runs.json")).write_text(json.dumps(rows))
        return read_any(path)[0]


if __name__ == "__main__":
    where = Installation.load().session(), "airline", Path(sys.argv[1])
    ingest(*where)
    learned, scores = learn(*where, sys.argv[2])
    print(*(f"{one.state}: {one.verdicts}" for one in learned.proposals), *scores.items(), sep="\n")
