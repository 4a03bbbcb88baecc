"""The first job of a round: see which mechanisms are due."""

from minutebook.events.types.schemas import Mechanism, UpkeepPlanned
from minutebook.projections.memory import Memory
from minutebook.workers.schemas import briefing, reflect
from minutebook.workers.schemas.rounds import Round, go_on
from minutebook.workers.work import Work


def plan(work: Work) -> None:
    """Episodes that came while workers were busy join one round, and no turn is lost."""
    round_ = Round.model_validate(work.job.payload)
    with work.reading() as memory:
        last = memory.log.latest(UpkeepPlanned)
        after = last.event.number if last else 0
        due = tuple(_due(memory, round_, after))
    with work.finishing() as tx:
        if due:
            tx.append(UpkeepPlanned(number=round_.number, mechanisms=due), cause=round_.episode)
            go_on(work, tx, round_.model_copy(update={"pending": due, "after": after}))


def _due(memory: Memory, round_: Round, after: int) -> list[Mechanism]:
    tuning = round_.terms.tuning
    due = tuning.due(after, round_.number)
    if round_.terms.model is None:
        return [mechanism for mechanism in due if mechanism not in reflect.MECHANISMS]
    if tuning.may_evolve(round_.number):
        surveyed = briefing.survey(memory, memory.version(), round_)
        if any(surveyed.evolutions(briefing.answered(memory, surveyed))):
            due.append("evolve")
    return due
