"""`run --population`."""

import threading

import pytest

from minutebook.events.types.acting import CounterexampleFound, DecisionMade
from minutebook.events.types.learning import ProposalMade
from minutebook.projections.rulebook import rulebooks
from tests.support.corridor import CORRIDOR, SOURCE, source_with
from tests.support.lessons import RULES, compiled, judged, reflection

BOUNCING = source_with("if (at, action) == (1, 0): return 2")
"""Right about all but a step back from cell 1."""


def test_members_learn_at_once_and_a_dispute_corrects_the_one_that_was_wrong(
    cli, pupil, name, model
):
    together = threading.Barrier(2, timeout=60)

    def written(call):
        is_rival = "Rival." in call.text
        return compiled(BOUNCING if is_rival and len(model.requests) < 7 else SOURCE)

    def reflected(call):
        together.wait()
        is_rival = "one of several rulebooks" in call.text
        return reflection(rules=RULES, reasoning="Rival." if is_rival else "First.")

    model.script("reflect", reflected, reflected)
    model.default("reflect", reflection("repair"))
    model.default("compile", written)
    model.default("judge", judged())
    options = "--env", CORRIDOR, "--population", 2, "--model", model.name
    assert cli("run", name, *options, "--episodes", 2)["warnings"] == []

    assert sorted(proposal.member for proposal in pupil.events(ProposalMade)) == [1, 2, 2]
    decisions = pupil.records(DecisionMade)
    (disputed,) = [record for record in decisions if record.event.dissent]
    assert (disputed.event.mode, disputed.event.action) == ("dispute", 0)
    assert len(pupil.events(CounterexampleFound)) == 2
    assert {record.event.member for record in decisions} == {1, 2}
    assert "others predicted something else" in cli.text("why", name, f"d{disputed.position}")

    held = {(item["kind"], item["name"]): item["text"] for item in cli("show", name)["items"]}
    assert held["executable", "rival-2"] == held["executable", "executable"] == SOURCE
    assert held["rival", "2/moving"] == RULES["moving"]
    assert cli("replay", name, "--all")["identical"] == len(decisions)

    cli("rollback", name, "--to", 0, "--reason", "A test.")
    assert cli("show", name)["items"] == []


@pytest.mark.plugins
@pytest.mark.slow
def test_the_inducers_members_learn_different_rulebooks_and_replay(cli, name):
    world = "gym:MiniGrid-Unlock-v0"
    cli("run", name, "--env", world, "--population", 3, "--max-actions", 40, "--patience", 9)
    executables = [i["text"] for i in cli("show", name)["items"] if i["kind"] == "executable"]
    assert len(executables) == 3
    assert len(set(executables)) > 1
    assert cli("replay", name, "--all")["identical"] == 40


@pytest.mark.plugins
def test_a_revert_recompiles_the_rival_that_it_changes(cli, pupil, name):
    world = "gym:MiniGrid-Empty-5x5-v0"
    cli("run", name, "--env", world, "--population", 2, "--max-actions", 16, "--patience", 3)
    first = pupil.edition
    versions = cli("versions", name)["versions"]
    *_, earlier, _ = sorted(v["version"] for v in versions if "2/" in v["summary"])
    cli("revert", name, earlier, "--force", "--reason", "A test.")

    with pupil.reading() as memory:
        rival = rulebooks.at(memory, memory.version(), member=2)
    assert set(rival.executable.derived_from) == {rule.position for rule in rival.rules}
    assert pupil.edition == first


def test_a_population_of_no_size_is_refused(cli, name):
    assert "1 to 16" in cli.error("run", name, "--env", CORRIDOR, "--population", 0)


def test_patience_gathers_misses_for_one_lesson(cli, pupil, name):
    cli("run", name, "--env", CORRIDOR, "--max-actions", 3, "--patience", 2)
    (proposal,) = pupil.events(ProposalMade)
    assert len(proposal.evidence) == 3
