"""A population's plan and a team's batch outlast a small miss, as the planner's plan does."""

import pytest

from minutebook.memory.rulebook.sandboxed.population import Population
from minutebook.memory.rulebook.sandboxed.team import Team
from tests.memory.rulebook.test_planner import PLAN, SPECKS
from tests.support.gauge import ROOM, play

SLIP = "def step(s, a): return move(s, 'down' if s.moves == 0 else a)"


class AlwaysMissing(Team):
    def decide(self, budget):
        return super().decide(budget, streak=0)


@pytest.mark.parametrize(
    ("world", "meetings"),
    [(SPECKS.format(8, 648), 1), (SPECKS.format(9, 649), 3), (SLIP, 2)],
    ids=["small", "large", "spoiling"],
)
def test_a_team_meets_again_only_after_a_miss_that_matters(world, meetings):
    team = AlwaysMissing()
    team.load({"executables": [ROOM + PLAN], "strategies": {}})
    decisions, _ = play(team, 3, ROOM + world)
    assert sum("agenda" in decision for decision in decisions) == meetings


@pytest.mark.parametrize(("cells", "members"), [(8, 1), (9, 2)])
def test_a_population_draws_again_only_after_a_large_miss(cells, members):
    population = Population()
    population.load({"executables": [ROOM + PLAN] * 2})
    decisions, outcome = play(population, 10, ROOM + SPECKS.format(cells, 640 + cells))
    assert (outcome, len({decision["member"] for decision in decisions})) == ("won", members)
