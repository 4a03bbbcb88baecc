"""How the skill library learns. Reflect, verify, tidy and train are each a job."""

from importlib import import_module

from minutebook.workers.skills.lesson import CHECK, TIDY, TRAIN, WRITE
from minutebook.workers.work import Stage, Work


def _lazy(name: str) -> Stage:
    """A module's function of the same name. They load numpy, so each waits for its first job."""

    def stage(work: Work) -> None:
        getattr(import_module(f"{__name__}.{name}"), name)(work)

    return stage


STAGES: dict[str, Stage] = {
    WRITE: _lazy("reflect"),
    CHECK: _lazy("verify"),
    TIDY: _lazy("tidy"),
    TRAIN: _lazy("train"),
}
