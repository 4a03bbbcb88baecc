"""300 episodes at the paper's constants, with a scripted model."""

import json
import random

import pytest

from minutebook.memory.schemas.tuning import MAINTENANCE
from tests.support import school

BOUND = 6


def stream():
    """Coins are easy, fields need one trick after another, and most trains are hopeless."""
    chance = random.Random(6)
    for number in range(1, 301):
        topic = chance.choice(["coins", "fields", "trains"])
        twist = ""
        if topic == "fields" and chance.random() < 0.7:
            twist = f"Use trick t{number // 40}."
        elif topic == "trains" and chance.random() < 0.6:
            twist = "It is hopeless."
        yield school.problem(number, topic, twist)


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_a_long_stream(cli, solve, model, name, tmp_path):
    problems = list(stream())
    failure = next(n for n, one in enumerate(problems, 1) if "hopeless" in one["problem"])
    model.script("reinforce", json.dumps({"cites": [failure], "advice": ["Triple and negate."]}))
    queries = [one["problem"] for one in problems[150:162]]

    def retrieved(*at):
        return [cli("bank", name, query, *at)["hits"] for query in queries]

    solve(problems[:149], "--without=classify", most_schemas=BOUND)
    # Under so tight a bound, a weak schema is evicted before it can be pruned. This one is not.
    cli("remember", name, "idle", "Operator: coins\nNobody ever needs it.", "--kind", "schema")
    halfway = solve(problems[:150], "--without=classify", most_schemas=BOUND)["version"]
    then = retrieved()
    picture = tmp_path / "stream.png"
    report = solve(problems, "--without=classify", "--plot", picture, most_schemas=BOUND)

    assert (report["problems"], report["warnings"]) == (300, [])
    mechanisms = report["mechanisms"]
    assert set(mechanisms) == {*MAINTENANCE, "evolve"}
    figures = [event["body"]["figures"] for event in cli.log(name, "mechanism.ran")]
    # None is demoted: a failing schema is corrected first, which resets its rate.
    for word in ("strong", "weak", "promoted"):
        assert any(one.get(word) for one in figures), word
    sizes = [episode["bank_size"] for episode in report["episodes"]]
    assert max(sizes[:149] + sizes[150:]) <= BOUND
    assert 3 + mechanisms["evolve"]["adopted"] > BOUND
    assert picture.read_bytes().startswith(b"\x89PNG")

    verdicts = [event["body"] for event in cli.log(name, "verdict.given")]
    refusals = [v["reason"] for v in verdicts if v["gate"] == "symbolic" and not v["passed"]]
    assert refusals == [
        f"It must rest on right answers, but the answer of episode {failure} is wrong."
    ]
    assert not any("Triple and negate" in c.text for c in model.requests if c.purpose == "solve")
    assert len(cli("versions", name)["versions"]) < 100

    assert retrieved() != then
    assert retrieved("--at", halfway) == then
    cli("rollback", name, "--to", halfway, "--reason", "to compare")
    assert retrieved() == then
    assert cli("rebuild", name, "--check")["ok"]
    for mechanism in mechanisms.keys() - {"audit", "promote"}:
        assert mechanisms[mechanism].get("adopted"), str(mechanisms)
