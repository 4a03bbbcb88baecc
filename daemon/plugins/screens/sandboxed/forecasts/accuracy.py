"""How well a forecast has fared."""

from dataclasses import dataclass

UNTESTED = 0.4
"""The doubt in a forecast that has never been checked."""


@dataclass(slots=True)
class Accuracy:
    uses: int = 0
    misses: int = 0
    finds: int = 0
    """The misses that led somewhere new."""

    @property
    def doubt(self) -> float:
        """The chance that it is wrong."""
        return (self.misses + UNTESTED) / (self.uses + 1)

    @property
    def discovery(self) -> float:
        """The chance that it is wrong, and that the step leads somewhere new."""
        return (self.finds + UNTESTED / (self.uses + 1)) / (self.uses + 1)

    def add(self, *, right: bool, fresh: bool) -> None:
        self.uses += 1
        self.misses += not right
        self.finds += fresh and not right
