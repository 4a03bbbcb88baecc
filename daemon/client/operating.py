"""The methods of `Agent` that list, undo and erase."""

from collections.abc import Sequence
from datetime import datetime
from typing import ParamSpec, TypeVar

from minutebook.daemon.client.backend import Operation
from minutebook.daemon.client.calling import Calling
from minutebook.daemon.service.control import erasure, items, undoing
from minutebook.daemon.service.control.erasure import EraseOptions
from minutebook.daemon.service.control.items import ItemReport
from minutebook.daemon.service.control.receipts import Receipt
from minutebook.daemon.service.control.undo_previews import UndoReport
from minutebook.daemon.service.control.undoing import UndoOptions
from minutebook.daemon.service.decisions import listing
from minutebook.daemon.service.decisions.listing import DecisionView
from minutebook.daemon.service.history import snapshots
from minutebook.daemon.service.history.snapshots import ItemView
from minutebook.daemon.service.promotion import promoting
from minutebook.daemon.service.promotion.promoting import Promotion
from minutebook.events.errors import ForbiddenError, MinutebookError
from minutebook.events.names import Subject, normal_or_none
from minutebook.events.times import optional_time
from minutebook.memory.decisions import handlers, recorder
from minutebook.memory.decisions.tapes.base import performing
from minutebook.projections.filtering import DecisionFilter
from minutebook.projections.undo import RollbackScope

P = ParamSpec("P")
R = TypeVar("R")


class Operating(Calling):
    def decisions(
        self,
        /,
        *,
        subject: Subject | None = None,
        key: str | None = None,
        conversation: Subject | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        score_below: float | None = None,
        version: int | None = None,
        last: int | None = None,
    ) -> list[DecisionView]:
        """List the decisions that meet every condition, oldest first."""
        names = (
            normal_or_none(subject),
            None if key is None else str(key),
            normal_or_none(conversation),
        )
        where = DecisionFilter(
            *names, optional_time(since), optional_time(until), score_below, version
        )
        return self._call(listing.decisions, where, last=last).decisions

    def items(
        self, /, subject: Subject | None = None, *, at: int | datetime | None = None
    ) -> list[ItemView]:
        """List what memory holds: everything, or only one subject's own items."""
        return self._call(snapshots.show, at, normal_or_none(subject)).items

    def retire(
        self, /, name: str, reason: str, *, kind: str | None = None, subject: Subject | None = None
    ) -> ItemReport:
        """Take an item out of memory. Earlier versions keep it."""
        return self._operate(items.retire, name, reason, kind=kind, subject=normal_or_none(subject))

    def erase(
        self,
        /,
        subject: Subject | None = None,
        *,
        conversation: Subject | None = None,
        item: str | None = None,
        reason: str = "",
        derived: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Delete for good the text of a subject, of a conversation, or of an item."""
        options, subject = EraseOptions(reason, derived, dry_run), normal_or_none(subject)
        if conversation is not None and item is None:
            name = str(conversation)
            return self._operate(erasure.erase_conversation, name, options, subject=subject)
        if conversation is None and item is not None:
            return self._operate(erasure.erase_item, item, options, subject=subject)
        if conversation is None and subject is not None:
            return self._operate(erasure.erase_subject, subject, options)
        raise MinutebookError("Give a subject, or an item or a conversation with or without one.")

    def rollback(
        self,
        /,
        to: int | datetime,
        reason: str,
        *,
        subject: Subject | None = None,
        all: bool = False,
        quarantine: bool = False,
        dry_run: bool = False,
    ) -> UndoReport:
        """Restore general memory. With `all`, subjects' items too; with `subject`, only theirs."""
        options = UndoOptions(reason, quarantine, dry_run)
        return self._operate(
            undoing.rollback, to, options, RollbackScope(all, normal_or_none(subject))
        )

    def revert(
        self,
        /,
        version: int | datetime,
        reason: str,
        *,
        force: bool = False,
        quarantine: bool = False,
        dry_run: bool = False,
    ) -> UndoReport:
        """Undo one version's change. With conflicts, and without `force`, nothing is done."""
        options = UndoOptions(reason, quarantine, dry_run)
        return self._operate(undoing.revert, version, options, force=force)

    def promote(
        self, /, to: str, *, items: Sequence[str] = (), reason: str = "", force: bool = False
    ) -> Promotion:
        """Propose this agent's changes, or the named items, to another, through its gates."""
        names = [items] if isinstance(items, str) else list(items)
        return self._operate(promoting.promote, to, items=names, reason=reason, force=force)

    def _operate(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        handlers.stop_loading()
        if recorder.current() or performing.get():
            raise ForbiddenError("A handler has an agent's rights. Only an operator may do this.")
        return self._call(operation, *args, **kwargs)
