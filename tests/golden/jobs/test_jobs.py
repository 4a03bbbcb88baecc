"""Jobs that release 0.1.0 left waiting are finished after the upgrade.

Its dump has an agent for each learning stage, such as `at-bank-merge`. Each is a fork, made by
0.1.0 as a job of that stage was about to start, with a copy of that job's row.
"""

from pathlib import Path

import pytest

from minutebook.memory.comparison import UNSUPPORTED
from minutebook.ops.embedded.processes import wait_until
from tests.golden import dumps
from tests.ops.processes import query
from tests.support import school, skills
from tests.support.cli import Cli
from tests.support.lessons import knows_the_corridor

SUM = {
    "SKILL.md": skills.manifest("sum", "Adds up numbers.", "Run scripts/total.py on them."),
    "scripts/total.py": "import sys\nprint(sum(map(int, sys.argv[1:])))\n",
}
ADOPTING = {"at-reflect", "at-compile", "at-verify", "at-bank-evolve", "at-bank-verify"}


@pytest.mark.slow
def test_each_ends_as_it_should(model, elsewhere, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    knows_the_corridor(model)
    school.attend(model)
    model.default("consider", '{"changes": [{"name": "used", "text": "Never refund used goods."}]}')
    for role in ("probe", "plan", "lead"):
        model.default(role, '{"reason": "I have nothing to add."}')
    model.default("discover", skills.edit(SUM))
    model.default("rerun", skills.obey)
    installation, cli = elsewhere(), Cli()
    url = installation.database_url()
    dumps.load(url, dumps.read(Path(__file__).parent / "0.1.0.json.gz"))

    names = [one["name"] for one in cli("agents")["agents"] if one["name"].startswith("at-")]
    session, since = installation.session("user:test"), {}
    assert len(names) == 22
    installation.ensure_workers(session.store.find(names[0]))
    assert wait_until(lambda: not query(url, "SELECT count(*) FROM minutebook.jobs"), 240)
    for name in names:
        types = [event["type"] for event in cli.log(name)]
        since[name] = types[types.index("agent.forked") + 1 :]

    assert [name for name in names if "job.failed" in since[name]] == []
    assert {name for name in names if "adoption.made" in since[name]} >= ADOPTING
    assert "proposal.deferred" in {*since["at-consider"]} & {*since["at-rerun"]}
    for name in ("at-skill-write", "at-skill-check"):  # Each rests on one customer's score.
        (proposal,) = cli("proposals", name)["proposals"]
        assert proposal["reason"] == UNSUPPORTED
    assert "revert.made" in since["at-recompile"]
    assert "meeting.held" in since["at-confer"]
    assert "verdict.given" in since["at-vet"]
