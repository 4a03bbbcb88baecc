"""When a model is asked for a lesson, and what being stuck leads to. The model is scripted."""

import pytest

from minutebook.events.types.acting import (
    AgentStuck,
    ChoiceDropped,
    CounterexampleFound,
    DecisionMade,
)
from minutebook.events.types.learning import ProposalMade, ReflectionMade
from minutebook.memory.rulebook import population
from minutebook.projections import counterexamples, proposals
from tests.support.corridor import CORRIDOR, RIGHT, SOURCE, corridor, source_with
from tests.support.lessons import compiled, knows_the_corridor, reflection

BLIND = source_with("if at == 0: return 0")
"""It knows the goal, and wrongly holds that nothing leads out of cell 0."""


@pytest.fixture
def run(cli, name, model):
    knows_the_corridor(model)
    model.default("reflect", reflection("repair"))

    def run(*options, env=CORRIDOR, model=model.name):
        report = cli("run", name, "--env", env, "--model", model, *options)
        replayed = cli("replay", name, "--all")
        assert replayed["identical"] == sum(one["actions"] for one in report["episodes"])
        return report

    return run


def prompts(model):
    return [call.text for call in model.requests if call.purpose == "reflect"]


def test_one_lesson_answers_a_missed_win_and_the_next_opening(run, pupil, model):
    pupil.believes(BLIND.replace('{"at": at}', '{"at": min(at, 3)}'))
    report = run("--seed", 3, "--episodes", 2)

    assert (report["episodes"][1]["actions"], report["warnings"]) == (4, [])
    (prompt,) = prompts(model)
    assert "Episodes: 2. Transitions: 1." in prompt
    assert "Counterexamples" in prompt
    assert "The agent is stuck" in prompt


def test_small_misses_wait_across_a_win_until_the_run_ends(run, pupil, model):
    walled = SOURCE.replace('{"at": at}', '{"at": at, "wall": [0] * 499 + [LAST]}')
    pupil.believes(walled.replace("LAST", "1"))
    model.default("compile", compiled(walled.replace("LAST", "0")))
    report = run("--episodes", 2, env=corridor(extras={"wall": [0] * 500}))

    assert [one["actions"] for one in report["episodes"]] == [4, 3]
    assert len(pupil.events(CounterexampleFound)) == 7
    (lesson,) = pupil.records(ReflectionMade)
    assert lesson.position > pupil.records(DecisionMade)[-1].position
    assert report["version"] == 2


def test_it_asks_again_while_lessons_change_the_executable_and_leave_it_stuck(run, pupil, model):
    pupil.walks(3, [RIGHT])
    pupil.believes(f"{BLIND}\n# This remark makes it longer than the next.\n")
    model.script("compile", compiled(BLIND), compiled(SOURCE))
    (episode,) = run()["episodes"]

    assert (episode["actions"], episode["stuck"]) == (4, 2)
    assert [dropped.version for dropped in pupil.events(ChoiceDropped)] == [1, 2]


def test_after_a_lesson_that_changes_nothing_it_warns_and_acts_on(run, pupil, model, caplog):
    pupil.walks(3, [RIGHT])
    pupil.believes(BLIND)
    model.default("reflect", reflection("keep"))
    (warning,) = run("--max-actions", 1)["warnings"]

    assert "The agent is stuck" in prompts(model)[0]
    assert len(pupil.events(AgentStuck)) == 1
    assert "--rounds" in warning
    assert "The agent is stuck" in caplog.text


def test_with_no_model_the_report_names_what_to_do(cli, pupil, name):
    pupil.walks(3, [RIGHT])
    pupil.believes(BLIND)
    told = cli.text("run", name, "--env", CORRIDOR, "--max-actions", 1, "--model", "none")
    assert "The agent is stuck" in told
    assert "--model" in told


def test_only_the_member_that_found_no_plan_is_asked(run, pupil, model):
    pupil.walks(3, [RIGHT])
    with pupil.writing() as tx:
        rival = proposals.write(tx, population.executable(2, BLIND), cause=None)
        proposals.adopt_as_operator(tx, [rival.added()])
    model.default("reflect", reflection(rules={"moving": "Action 1 adds one, in any cell."}))
    (episode,) = run("--population", 2)["episodes"]

    assert (episode["actions"], [stuck.member for stuck in pupil.events(AgentStuck)]) == (4, [2])
    assert pupil.events(ProposalMade)[1].member == 2
    assert ["The agent is stuck" in prompt for prompt in prompts(model)] == [True, False]
    with pupil.reading() as memory:
        assert not counterexamples.queues(memory)


@pytest.mark.parametrize("options", [(), ("--population", 2)], ids=["alone", "population"])
def test_a_win_beyond_the_runs_last_action_is_no_impasse(run, pupil, model, options):
    pupil.walks(3, [RIGHT])
    pupil.believes(SOURCE)
    report = run("--max-actions", 2, *options)
    assert (report["episodes"][0]["stuck"], report["warnings"]) == (0, [])
    assert not any("The agent is stuck" in prompt for prompt in prompts(model))
