from dataclasses import replace

from minutebook.daemon.service.learning import review
from minutebook.daemon.service.rulebooks import editing
from minutebook.projections.store import Store
from tests.support.corridor import RIGHT, SOURCE, source_with


def test_approval_is_held_to_evidence_that_arrives_up_to_its_own_commit(session, pupil, name):
    class Raced(Store):
        """The agent finds that cell 0 can be left, just before the approval takes its lock."""

        def writing(self, *arguments):
            pupil.walks(start=0, actions=(RIGHT,))
            return super().writing(*arguments)

    pupil.believes(SOURCE)
    pupil.walks(start=2, actions=(RIGHT, RIGHT))
    stuck = source_with("if at == 0: return 0")
    proposal = editing.propose_rulebook(session, name, "## move\nCell 0 is a trap.\n", stuck)
    assert proposal.state == "waiting"

    raced = replace(session, store=Raced(session.store.engine))
    assert review.approve(raced, name, proposal.id).state == "rejected"
    assert pupil.edition.source == SOURCE
