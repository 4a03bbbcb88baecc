"""How the skill library learns: its learner, its gates, and the jobs that tidy it and train it."""

from importlib import import_module

from minutebook.workers.work import Stage, Work

TIDY, TRAIN = "skill.tidy", "router.train"


def _lazy(name: str) -> Stage:
    """A module's function of the same name. They load numpy, so each waits for its first job."""

    def stage(work: Work) -> None:
        getattr(import_module(f"{__name__}.{name}"), name)(work)

    return stage


STAGES: dict[str, Stage] = {TIDY: _lazy("tidy"), TRAIN: _lazy("train")}
