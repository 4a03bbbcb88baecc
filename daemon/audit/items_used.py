"""The items that a decision used, each with how it came to be in memory."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial

from minutebook.daemon.audit.provenance import Admission, admission
from minutebook.memory.items import Revision
from minutebook.projections.memory import Memory


@dataclass(frozen=True, slots=True)
class ItemUsed:
    kind: str
    name: str
    text: str
    revision: int
    decisive: bool
    """Whether it was recalled, or the prediction rested on it."""
    admitted: Admission | None
    subject: str | None = None


def items_used(
    memory: Memory, used: Collection[int], decisive: set[str] | None = None
) -> tuple[list[ItemUsed], int]:
    """Describe these revisions and those that they were derived from. Also count the erased ones.

    `decisive` names the items that are. By default they are those used directly.
    """
    direct = memory.written(used)
    parents = {position for one in direct for position in one.derived_from}
    underlying = memory.written(parents.difference(used))
    admitted = cache(partial(admission, memory))

    def view(revision: Revision) -> ItemUsed:
        item, version = revision.item, memory.first_version(revision.position)
        return ItemUsed(
            kind=item.kind,
            name=item.name,
            text=item.text,
            revision=revision.position,
            decisive=revision in direct if decisive is None else item.name in decisive,
            admitted=admitted(version) if version else None,
            subject=item.subject,
        )

    views = [view(r) for r in (*sorted(underlying, key=lambda r: r.item.name), *direct)]
    return views, len(set(used)) - len(direct)
