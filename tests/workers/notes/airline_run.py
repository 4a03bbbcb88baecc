"""Notes learned from an airline agent's failed conversations, tried on tasks that it has not seen.

The data is tau-bench's (Yao et al. 2024, MIT). Its `info` holds the right answers, and only
`worth` reads it. To record anew, run this module with the arguments
`DATA relay:LEARNER relay:WITHOUT relay:WITH relay:FACTS`, with a responder for each folder.
"""

import gzip
import json
import random
import sys
from collections import Counter, deque
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.files.ingesting import read_any
from minutebook.daemon.service.control import steering
from minutebook.daemon.service.decisions import importing, listing, recording
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.history import snapshots
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.search import dispatch
from minutebook.memory.conversations import responding
from minutebook.projections.filtering import DecisionFilter
from minutebook.workers.app import STAGES
from minutebook.workers.execution import execute
from minutebook.workers.facts.learner import FactLearner
from minutebook.workers.learning import engine
from minutebook.workers.notes.learner import NoteLearner
from minutebook.workers.work import Worker

WRITES = ("book_", "cancel_", "update_", "send_")


def runs(data):
    with gzip.open(data / "conversations" / "airline.json.gz") as file:
        return json.load(file)


def learn(session, name, data, model):
    """Learn from the failed runs of seven tasks in ten. Return the notes, which are approved.

    The rerun gate would ask the relay some hundreds of times for each proposal, so it is left out.
    """
    failed = [run for run in runs(data) if run["task_id"] % 10 < 7 and run["reward"] < 0.5]
    _ingest(session, name, failed, scored=True)
    _learn(session, name, NoteLearner(tidies=False), model)
    return snapshots.show(session, name).items


def _learn(session, name, learner, model):
    ready = deque()
    publisher = SimpleNamespace(publish=lambda *job: ready.append(job))
    # It has no host for reruns, so each proposal waits.
    worker = Worker(session.store, publisher, session.facilities.sandbox, timedelta(minutes=5))
    config = LearningOptions(model).config(session.facilities.settings, since=1)
    with session.writing(name) as tx:
        engine.request(tx, publisher, learner.lesson(config), cause=1)
    while ready:
        stage, job = ready.popleft()
        execute(worker, STAGES[stage], job)
        for waiting in review.proposals(session, name).proposals:
            review.approve(session, name, waiting.id, "For the trial.")


def cases(data):
    """Return each unseen failed run's first wrong write, and as many right writes, by worth."""
    wrong, right = [], []
    for run in (run for run in runs(data) if run["task_id"] % 10 >= 7):
        calls = ([call["function"] for call in one.get("tool_calls") or ()] for one in run["traj"])
        made = [worth(run, some) for some in calls]
        if run["reward"] < 0.5 and "wrong write" in made:
            wrong.append((run, made.index("wrong write")))
        right += [(run, place) for place, one in enumerate(made) if one == "right write"]
    return {"wrong": wrong, "right": random.Random(0).sample(right, min(len(wrong), len(right)))}


def worth(run, calls):
    writes = [
        (c["name"], json.loads(c["arguments"])) for c in calls if c["name"].startswith(WRITES)
    ]
    actions = [(action["name"], action["kwargs"]) for action in run["info"]["task"]["actions"]]
    right = [_essential(action) for action in actions]
    if not writes:
        return "no write"
    return "right write" if all(_essential(write) in right for write in writes) else "wrong write"


def trial(session, name, data, version, model):
    """Rerun each case on a version of memory. Count what comes of it, by the case's own worth."""
    _ingest(session, name, [run for run in runs(data) if run["task_id"] % 10 >= 7], scored=False)
    settings, counts = session.facilities.settings.model_copy(update={"model": model}), Counter()
    sources = LiveSources(settings, lambda q: dispatch.search(session, name, q, None, version).hits)
    chosen = [(was, *case) for was, some in cases(data).items() for case in some]
    for was, run, place in random.Random(0).sample(chosen, len(chosen)):
        turns = listing.decisions(session, name, DecisionFilter(conversation=_name(run))).decisions
        turn = turns[sum(message["role"] == "assistant" for message in run["traj"][:place])]
        rerun, _ = responding.rerun(recording.decision_record(session, name, turn.id), sources)
        calls = rerun.result["tool_calls"] if isinstance(rerun.result, dict) else []
        counts[was, worth(run, calls)] += 1
    return dict(sorted(counts.items()))


def facts(session, name, data, model):
    """Return the facts that are kept from the first run of each of 20 tasks."""
    steering.set_policy(session, name, None, facts=True)
    for run in (run for run in runs(data) if run["trial"] == 0 and run["task_id"] < 20):
        _ingest(session, name, [run], scored=False, subject=f"customer-{run['task_id']}")
    _learn(session, name, FactLearner(), model)
    return snapshots.show(session, name).items


def _essential(write):
    """The airline reads only the number and the date of each flight."""
    name, arguments = write
    flights = [(one.get("flight_number"), one.get("date")) for one in arguments.get("flights", ())]
    return name, arguments | {"flights": flights}


def _name(run):
    return f"task-{run['task_id']}-{run['trial']}"


def _ingest(session, name, chosen, *, scored, subject=None):
    rows = [
        {"id": _name(run), "traj": run["traj"], "reward": run["reward"] if scored else None}
        for run in chosen
    ]
    with TemporaryDirectory() as folder:
        (path := Path(folder, "runs.json")).write_text(json.dumps(rows))
        importing.ingest(session, name, read_any(path)[0], subject=subject)


def main(data, learner, without, with_notes, of_facts):
    session, data = Installation.load().session(), Path(data)
    notes = learn(session, "airline", data, learner)
    print(*(f"{note.name}: {note.text}" for note in notes), sep="\n", flush=True)
    for version, model in ((0, without), (None, with_notes)):
        print(model, trial(session, "airline", data, version, model), flush=True)
    print(*(fact.text for fact in facts(session, "facts", data, of_facts)), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
