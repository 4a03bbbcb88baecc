"""The tool calls of tau-bench's airline conversations (Yao et al. 2024, MIT)."""

import gzip
import itertools
import json

from minutebook.memory.apis import CHAT
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.tools import calls

WRITES = ("book_", "cancel_", "update_", "send_")


def runs(data, *, seen=None):
    """Return all the runs, or those of the 35 tasks that are learned from, or of the other 15."""
    with gzip.open(data / "conversations" / "airline.json.gz") as file:
        return [run for run in json.load(file) if seen in (None, run["task_id"] % 10 < 7)]


def evidence(chosen):
    positions = itertools.count(1)
    made = (list(calls.in_messages(CHAT.messages({"messages": run["traj"]}))) for run in chosen)
    episodes = (calls.episode((next(positions), one) for one in some) for some in made if some)
    return Evidence((), tuple(episodes), logged=True, of_tools=True)
