"""What happens while the judge thinks decides whether a passing proposal is still adopted."""

import pytest

from minutebook.daemon.service.control import steering, undoing
from minutebook.events.types.learning import ProposalRejected, VerdictGiven
from minutebook.memory.items import Item
from minutebook.projections import proposals
from tests.support.corridor import LEFT, RIGHT, SOURCE, source_with
from tests.support.lessons import compiled, judged, knows_the_corridor, reflection

ONLY_RIGHT = source_with("if action == 0: return at")


@pytest.fixture
def race(pupil, model):
    """Call this with what is to happen meanwhile. It returns the grounds of any rejections."""
    pupil.believes(ONLY_RIGHT)
    pupil.walks(0, [RIGHT, LEFT])
    knows_the_corridor(model)
    model.default("reflect", reflection("repair"))

    def run(meanwhile):
        def judge(call):
            meanwhile()
            return judged()

        model.script("judge", judge)
        pupil.learns(model.name, rounds=1)
        return [rejection.ground for rejection in pupil.events(ProposalRejected)]

    return run


def write(pupil, item):
    with pupil.writing() as tx:
        proposals.adopt_as_operator(tx, [proposals.write(tx, item, cause=None).added()])


def test_a_proposal_loses_to_a_rollback(race, pupil, session, name):
    options = undoing.UndoOptions("A bad lesson.")
    assert race(lambda: undoing.rollback(session, name, 0, options)) == ["undone"]
    assert pupil.edition.source is None


def test_a_proposal_loses_to_a_pause(race, pupil, session, name):
    assert race(lambda: steering.pause(session, name)) == ["paused"]
    assert pupil.edition.source == ONLY_RIGHT


def test_a_proposal_loses_to_an_edit_of_a_rule_that_it_read(race, pupil):
    assert race(lambda: write(pupil, Item("rule", "moving", "Nothing moves."))) == ["stale"]
    assert pupil.rules["moving"] == "Nothing moves."


def test_a_proposal_loses_to_late_evidence_that_the_rulebook_in_force_predicts(race, pupil, model):
    model.script("compile", compiled(source_with("if at == 2: return 0")))
    assert race(lambda: pupil.walks(2, [RIGHT])) == ["gate"]
    assert "arrived after its verdict" in pupil.events(VerdictGiven)[-1].reason
    assert pupil.edition.source == ONLY_RIGHT


def test_late_evidence_that_agrees_and_unrelated_items_do_not_defeat_it(race, pupil):
    def meanwhile():
        pupil.walks()
        write(pupil, Item("note", "stock", "Tea."))

    assert race(meanwhile) == []
    assert (pupil.version, pupil.edition.source) == (3, SOURCE)


def test_what_a_rollback_barred_stays_out_while_learning_goes_on(race, cli, pupil, name):
    assert race(lambda: None) == []
    cli("rollback", name, "--to", 1, "--reason", "A bad lesson.")
    cli("resume", name, "--keep-barred")
    assert race(lambda: None) == ["barred"]
    assert pupil.edition.source == ONLY_RIGHT
