"""Diff, blame and impact: from a change to its lines, its author and its impact."""

from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.audit import changes
from minutebook.daemon.audit.changes import ItemChange, Line
from minutebook.daemon.audit.impact import Impact, impact_of
from minutebook.daemon.audit.provenance import Admission, admission
from minutebook.daemon.service import lookup
from minutebook.daemon.session import Session
from minutebook.events.encoding import fields_of
from minutebook.events.errors import NotFoundError


@dataclass(frozen=True, slots=True)
class Diff:
    old: int
    new: int
    changes: list[ItemChange]


@dataclass(frozen=True, slots=True)
class Blame:
    version: int
    kind: str
    name: str
    lines: list[Line]
    origins: list[Admission]
    """One for each version that the lines name."""
    file: str | None
    """The one that the lines are from, if not the item's own text."""
    files: list[str]
    """A skill's other files."""
    earlier_erased: bool
    """Whether an earlier text has been erased, so that a line may be older than its version."""


@dataclass(frozen=True, slots=True)
class VersionImpact(Impact):
    version: int
    changes: list[ItemChange]


def diff(session: Session, agent: str, old: int | datetime, new: int | datetime) -> Diff:
    with session.reading(agent) as memory:
        versions = memory.resolve(old), memory.resolve(new)
        return Diff(*versions, changes.between(memory, *versions))


def blame(
    session: Session,
    agent: str,
    name: str,
    *,
    kind: str | None = None,
    subject: str | None = None,
    at: int | datetime | None = None,
    file: str | None = None,
) -> Blame:
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        revision = lookup.find(memory, version, name, kind, subject)[0]
        files = sorted(changes.files_of(revision.item))
        if file is not None and file not in files:
            offered = f"Choose one of {', '.join(files)}." if files else "Leave out --file."
            raise NotFoundError(f"The {revision.item.kind} has no file {file!r}. {offered}")
        lines, met_erasure = changes.blame(memory, revision, file)
        origins = [admission(memory, one) for one in sorted({line.version for line in lines})]
    return Blame(version, revision.item.kind, name, lines, origins, file, files, met_erasure)


def impact(session: Session, agent: str, at: int | datetime) -> VersionImpact:
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        if version == 0:
            return VersionImpact([], [], [], [], [], version=0, changes=[])
        found = impact_of(memory, version)
        changed = changes.between(memory, version - 1, version)
    return VersionImpact(**fields_of(found), version=version, changes=changed)
