"""How the schema bank learns: its schedule, its learner and its gates."""

from minutebook.workers.schemas import schedule, upkeep
from minutebook.workers.work import Stage

STAGES: dict[str, Stage] = {upkeep.UPKEEP: schedule.run}
