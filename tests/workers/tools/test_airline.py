"""Replays the model-written replies of `airline_run`, and runs the inducer on the same calls."""

from pathlib import Path

from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.rulebooks import tools
from tests.support.airline import WRITES
from tests.workers.tools import airline_run

RECORDING = Path(__file__).parents[2] / "recordings" / "airline" / "rulebook"


def test_both_proposers_predict_the_writes_of_other_tasks(data, elsewhere, model):
    session = elsewhere().session()
    airline_run.ingest(session, "model", data)
    tools.gather(session, "model")
    undoing.fork(session, "model", "inducer")
    model.play(RECORDING)

    for name, proposer, least in (("model", model.name, (35, 20)), ("inducer", "none", (32, 6))):
        learned, scores = airline_run.learn(session, name, data, proposer)
        assert [proposal.state for proposal in learned.proposals] == ["adopted"]
        writes = [score for tool, score in scores.items() if tool.startswith(WRITES)]
        cancelled, exact = scores["cancel_reservation"].exact, sum(one.exact for one in writes)
        assert sum(one.calls for one in writes) == 59
        assert cancelled >= least[0]
        assert exact - cancelled >= least[1]
        assert sum(one.wrong for one in writes) <= 2
