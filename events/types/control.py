"""Events by which an operator steers learning, and undoes it."""

from typing import Literal, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.ranges import Ranges
from minutebook.events.types.base import Erasable, Event
from minutebook.events.types.learning import VersionMade

LearningPolicy: TypeAlias = Literal["automatic", "approve", "frozen"]
"""Adopt what passes the gates; have a person approve that too; or learn nothing."""


class UndoMade(VersionMade):
    """Its restraints hold until an operator resumes learning."""

    target: int
    paused: tuple[str, ...]
    """Keys of the items whose content it changes. Learning leaves them alone."""
    barred: tuple[int, ...]
    """The revisions taken out. No proposer may bring their content back."""


class RollbackMade(UndoMade, name="rollback.made", version=2):
    """Memory, or a part of it, is again as it was at version `target`."""

    scope: Literal["general", "subject", "all"]
    """The items about nobody, those of this event's subject, or every item."""

    @classmethod
    def upcast(cls, fields: dict[str, Json], version: int) -> dict[str, Json]:
        return fields | {"scope": "all"}


class RevertMade(UndoMade, name="revert.made"):
    """The change that version `target` made is undone. Later changes stay."""


class RevertRequested(Event, name="revert.requested"):
    """A revert that must wait for the remaining rules to be compiled."""

    target: int
    force: bool
    quarantine: bool
    reason: Erasable[str] = ""


class ItemPinned(Event, name="item.pinned"):
    """Only an operator may change the item."""

    key: str
    reason: Erasable[str] = ""


class ItemUnpinned(Event, name="item.unpinned"):
    key: str
    reason: Erasable[str] = ""


class HoldPlaced(Event, name="hold.placed"):
    """A legal hold: nothing that it covers may be erased, by request or by age."""

    whole: bool
    """Whether it covers the whole agent, or only this event's subject."""
    reason: Erasable[str] = ""


class HoldReleased(Event, name="hold.released"):
    """Caused by the hold that it releases."""

    reason: Erasable[str] = ""


class PolicySet(Event, name="policy.set"):
    policy: LearningPolicy
    reason: Erasable[str] = ""


class FactsSet(Event, name="policy.facts"):
    """Switches the learning of subjects' facts from their conversations on or off."""

    on: bool
    reason: Erasable[str] = ""


class BudgetSet(Event, name="budget.set"):
    """What learning may spend in any 24 hours. For a limit that is None, a job's own cap counts."""

    daily_cost: float | None = None
    daily_tokens: int | None = None
    reason: Erasable[str] = ""


class RetentionSet(Event, name="retention.set"):
    """The age at which text is erased on a schedule. None ends that."""

    seconds: int | None
    reason: Erasable[str] = ""


class LearningPaused(Event, name="learning.paused"):
    reason: Erasable[str] = ""


class LearningResumed(Event, name="learning.resumed"):
    keep_barred: bool
    reason: Erasable[str] = ""


class RestraintsLifted(Event, name="restraints.lifted"):
    """Lifts some pauses and bars, and leaves the rest."""

    paused: tuple[str, ...]
    """Keys of items. The empty key stands for the pause of all learning."""
    barred: tuple[int, ...]
    reason: Erasable[str] = ""


class EvidenceQuarantined(Event, name="evidence.quarantined"):
    """Proposers and gates no longer see the observations at `positions`."""

    positions: Ranges
    reason: Erasable[str] = ""


class EvidenceReleased(Event, name="evidence.released"):
    positions: Ranges
    reason: Erasable[str] = ""


class EpochOpened(Event, name="epoch.opened"):
    """The world has changed. Earlier observations are no longer evidence."""

    reason: Erasable[str] = ""
