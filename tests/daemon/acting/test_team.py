"""`run --team`. In the corridor the model is scripted, which shows plumbing and not learning."""

import gzip
import json
from pathlib import Path

import pytest

from minutebook.events.types.learning import ModelCalled, ReflectionMade, VerdictGiven
from minutebook.events.types.meetings import MeetingCalled, MeetingHeld
from minutebook.memory.rulebook.team import workspace
from tests.support.api import serving
from tests.support.corridor import CORRIDOR, LEFT, RIGHT, SOURCE
from tests.support.lessons import RULES, judged, knows_the_corridor

RECORDING = Path(__file__).parents[2] / "recordings" / "team"
OBSERVER = 'def parse(obs):\n    return obs["at"]\n\ndef draw(at):\n    return {"at": at}\n'
SIMULATOR = """\
def init(obs):
    return parse(obs)

def step(at, action):
    return at + 1 if action == 1 else max(at - 1, 0)

def render(at):
    return draw(at)

def outcome(at):
    return "won" if at == GOAL else "playing"
"""
SIMULATOR_UNTIL_A_WIN = SIMULATOR.replace("GOAL", "None")
STRATEGY = "def plan(at):\n    return [1] * (4 - at)\n"


def says(code=None, **answer):
    return (f"```python\n{code}```\n" if code else "") + json.dumps(answer)


def patched(code, **rules):
    listed = [{"name": name, "text": text} for name, text in rules.items()]
    return says(code, reasoning="So the evidence says.", rules=listed)


def simulates(goal=None, **rules):
    return patched(SIMULATOR.replace("GOAL", str(goal)), **rules)


def note(name, sort="hypothesis", evidence=()):
    return {"name": name, "sort": sort, "text": f"On {name}.", "evidence": evidence}


@pytest.fixture
def run(cli, name, model):
    model.default("judge", judged())
    return lambda *options, agent=name, model=model.name: cli(
        "run", agent, "--env", CORRIDOR, "--team", "--model", model, *options
    )


def items(cli, agent, kind):
    return [item["name"] for item in cli("show", agent)["items"] if item["kind"] == kind]


@pytest.mark.slow
def test_a_team_probes_patches_plans_and_replays_without_its_model(
    run, cli, session, pupil, name, model, tmp_path
):
    probe = says(reason="Try both.", actions=[LEFT, RIGHT], notes=[note("far-end")])
    model.script("probe", probe, says(reason="Jump.", actions=[7]))
    model.script("observe", patched(OBSERVER, place="`at` is a cell."))
    model.script("simulate", simulates(moving=RULES["moving"]), simulates(4, winning="At 4."))
    onwards = {"name": "onwards", "text": "Go to the far end."}
    model.script("plan", says(STRATEGY, reason="The end is untried.", strategy=onwards))
    model.script(
        "lead",
        says(reason="Nothing is known.", motion=2, persist=True),
        says(reason="It goes furthest.", motion=3, retire=["far-end"]),
    )
    report = run("--episodes", 2)
    assert [(e["won"], e["actions"]) for e in report["episodes"]] == [(True, 5), (True, 3)]

    # One lesson answers the whole probe. The missed win is the simulator's alone.
    reflections = pupil.events(ReflectionMade)
    assert [r.owners for r in reflections] == [("observer", "simulator"), ("simulator",)]
    assert [m.phase for m in pupil.events(MeetingCalled)] == ["probing", "probing", "planning"]
    assert len(pupil.events(MeetingHeld)) == 2
    assert (items(cli, name, "strategy"), items(cli, name, "note")) == (["onwards"], [])
    assert "far-end" in str(next(c for c in pupil.events(ModelCalled) if c.purpose == "plan"))

    decisions = [decision["id"] for decision in cli("decisions", name)["decisions"]]
    meeting = cli("why", name, decisions[3])["meeting"]
    assert [m["origin"] for m in meeting["motions"]] == ["search", "model", "model"]
    assert meeting["motions"][1]["objection"] == "The world does not offer the action 7."
    assert (meeting["chosen"], meeting["reason"], meeting["scene"]) == (2, "It goes furthest.", "1")
    told = cli.text("why", name, decisions[3])
    for words in ("Observer", "Transductive", "Inductive", "Simulator", "Critic", "furthest"):
        assert words in told
    with serving(session) as api:
        client = api.client()
        client.get("/sign-in", params={"key": api.key("auditor", None).key})
        page = client.get(f"/agents/{name}/decisions/{decisions[3]}").text
    for words in ("The end is untried.", "does not offer the action 7", "It goes furthest."):
        assert words in page

    cli("export", name, decisions[4], "-o", bundle := tmp_path / "bundle")
    assert b"meeting.held" in gzip.decompress(bundle.read_bytes())

    # A fork keeps the strategy, and rehearses it where it now stands.
    cli("fork", name, fork := f"{name}-fork")
    assert run("--frozen", "--seed", 2, agent=fork)["episodes"][0]["actions"] == 2
    last = cli("why", fork, cli("decisions", fork)["decisions"][-1]["id"])["meeting"]
    (motion,) = last["motions"]  # With that in hand, nothing is searched.
    assert (motion["strategy"], motion["actions"], motion["wins"]) == ("onwards", [RIGHT] * 2, True)

    calls = len(model.requests)
    assert cli("replay", fork, "--all")["identical"] == 10
    assert cli("replay", name, decisions[3])["identical"] == 1
    assert len(model.requests) == calls
    assert cli("whatif", name, "--at", 0)["unknown"]

    cli("erase", name, "--item", "onwards")
    replayed = cli("replay", name, "--all")
    assert (replayed["erased"] > 0, replayed["diverged"]) == (True, 0)
    assert "Go to the far end." not in str(cli.log(name))


def test_a_refused_patch_goes_to_the_critic_and_back_to_its_owner(run, cli, pupil, name, model):
    parts = {"observer": OBSERVER.replace('"at": at', '"at": min(at, 1)')}
    parts["simulator"] = SIMULATOR.replace("GOAL", "4")
    pupil.believes(workspace.joined(parts))
    breaking = OBSERVER.replace('"at": at', '"at": max(at, 2)')
    model.script("observe", patched(breaking), patched(OBSERVER))
    model.script("simulate", simulates(4))
    refuted = [note("floor-of-two", "abandoned")]
    model.script("criticise", says(reasoning="It breaks 1.", owners=["observer"], notes=refuted))
    run("--max-actions", 4, "--gate", "regression")

    first, second = pupil.events(ReflectionMade)
    assert "`draw(parse(obs))` differs" in first.reasoning
    assert second.owners == ("observer",)
    assert pupil.events(VerdictGiven)[1].reason.startswith("It breaks 1 of 2")
    assert workspace.parts(pupil.edition.source) == parts | {"observer": OBSERVER}
    assert items(cli, name, "note") == ["floor-of-two"]


def test_being_stuck_goes_to_the_simulator_before_any_meeting(run, cli, pupil, name, model):
    blind = SIMULATOR.replace("GOAL", "4").replace("at + 1 if", "at + (at > 0) if")
    pupil.walks(3, [RIGHT])
    pupil.believes(workspace.joined({"observer": OBSERVER, "simulator": blind}))
    model.script("simulate", simulates(4))
    (episode,) = run()["episodes"]

    assert (episode["actions"], episode["stuck"]) == (4, 1)
    assert [call.purpose for call in model.requests] == ["simulate", "judge"]
    assert "the search reached" in model.requests[0].text
    assert len(pupil.events(MeetingCalled)) == 1
    assert cli("replay", name, "--all")["identical"] == 4


def test_bad_replies_change_nothing_and_the_agent_acts_on(run, cli, pupil, name, model):
    cli("remember", name, "orders", "Mind the step.")
    model.default("probe", says(reason="Mine now.", actions=[LEFT, LEFT], notes=[note("orders")]))
    model.default("lead", says(reason="That one.", motion=9))
    model.default("observe", patched(OBSERVER + "def step(at, action): return at\n"))
    report = run("--max-actions", 2, "--rounds", 1)

    assert (report["version"], report["episodes"][0]["actions"]) == (1, 2)
    (held,) = pupil.events(MeetingHeld)  # The second meeting is not put to a model that failed.
    assert "there is no motion 9" in held.reason
    assert "The team did not write orders." in [v.reason for v in pupil.events(VerdictGiven)]
    assert "which is the simulator's" in cli.log(name, "reflection.failed")[0]["body"]["error"]
    assert cli("replay", name, "--all")["identical"] == 2


def test_the_leader_is_not_asked_to_choose_between_identical_motions(run, cli, pupil, name, model):
    pupil.believes(workspace.joined({"observer": OBSERVER, "simulator": SIMULATOR_UNTIL_A_WIN}))

    def seconded(_):
        return says(reason="So do I.", actions=pupil.events(MeetingCalled)[-1].motions[0].actions)

    model.default("probe", seconded)
    model.default("plan", seconded)
    assert run("--max-actions", 1)["spending"]["calls"] == 2
    (decision,) = cli("decisions", name)["decisions"]
    assert "the leader was not asked" in cli("why", name, decision["id"])["meeting"]["reason"]
    assert cli("replay", name, "--all")["identical"] == 1


def test_a_team_keeps_the_first_rulebook_of_a_population(run, cli, pupil, name, model):
    model.default("probe", says(reason="Go on.", actions=[RIGHT] * 4))
    model.default("lead", says(reason="It goes furthest.", motion=2, persist=True))
    model.default("observe", patched(OBSERVER, place="`at` is a cell."))
    model.default("simulate", simulates(4, **RULES))
    knows_the_corridor(model)
    report = run("--population", 2, "--episodes", 2)

    assert [(e["won"], e["actions"]) for e in report["episodes"]] == [(True, 4), (True, 3)]
    assert workspace.parts(pupil.edition.source).keys() == {"observer", "simulator"}
    assert items(cli, name, "rival") == ["2/moving", "2/winning"]
    assert cli("replay", name, "--all")["identical"] == 7


def test_after_an_epoch_the_roles_are_told_what_is_untested_there(run, cli, pupil, name, model):
    pupil.believes(workspace.joined({"observer": OBSERVER, "simulator": SIMULATOR_UNTIL_A_WIN}))
    cli("remember", name, "old-idea", "The far end wins.")
    cli("epoch", name, "--reason", "Another corridor.")
    cli("remember", name, "new-idea", "The near end wins.")
    for purpose in ("probe", "plan"):
        model.default(purpose, says(reason="I have nothing to add."))
    run("--max-actions", 1)
    assert "set aside: moving, old-idea, winning." in model.requests[0].text


def test_a_person_s_strategy_is_run_or_else_warned_of(run, cli, pupil, name, caplog):
    pupil.believes(SOURCE)
    text = f"Go on.\n\n```python\n{STRATEGY}```"
    cli("remember", name, "onwards", text, "--kind", "strategy")
    cli("remember", name, "untidy", f"{text}\nThat is all.", "--kind", "strategy")
    run("--frozen", model="none")
    assert [motion.strategy for motion in pupil.events(MeetingCalled)[0].motions] == ["onwards"]
    assert caplog.text.count("'untidy' is taken as advice") == 1


def test_a_controller_is_not_held_to_a_batch(run, pupil):
    pupil.believes(SOURCE + "\ncontrol_worth, control_horizon = float, lambda at: 3\n")
    run("--frozen", model="none")
    assert [called.motions[0].actions for called in pupil.events(MeetingCalled)] == [(RIGHT,)] * 4


def test_with_no_model_the_inducer_and_the_searches_play_the_roles(run, cli, name):
    run("--max-actions", 30, model="none")
    assert run("--frozen", model="none")["episodes"][0]["actions"] == 4
    replayed = cli("replay", name, "--all")
    assert (replayed["identical"], replayed["diverged"]) == (34, 0)


@pytest.mark.plugins
@pytest.mark.slow
def test_a_models_recorded_replies_pass_the_gates_and_win_a_larger_world(cli, pupil, name, model):
    model.play(RECORDING)
    small, large = (f"gym:MiniGrid-DoorKey-{size}-v0" for size in ("5x5", "8x8"))
    report = cli("run", name, "--env", small, "--team", "--model", model.name, "--episodes", 2)
    played = [(e["won"], e["actions"], e["mispredictions"]) for e in report["episodes"]]
    assert (played, report["spending"]["calls"]) == ([(True, 11, 11), (True, 7, 0)], 5)
    assert all(verdict.passed for verdict in pupil.events(VerdictGiven))

    frozen = cli("run", name, "--env", large, "--team", "--frozen", "--seed", 5000)
    assert frozen["episodes"][0]["won"]
    assert cli("replay", name, "--all")["identical"] == 18 + frozen["episodes"][0]["actions"]
