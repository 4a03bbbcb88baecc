"""Remembering all the notes of a file or folder, as one version."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from minutebook.daemon.files.notes import Note, read_notes
from minutebook.daemon.files.rows import RowError
from minutebook.daemon.service import validation
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.memory.items import NOTE, Identity, Item
from minutebook.projections import proposals, spellings


@dataclass(frozen=True, slots=True)
class NotesReport:
    version: int
    added: int
    changed: int
    unchanged: int


def remember_from(
    session: Session,
    agent: str,
    path: Path,
    *,
    kind: str = NOTE,
    subject: str | None = None,
    reason: str = "",
    encoding: str | None = None,
) -> NotesReport:
    """Adopt every note at once, or none. `subject` is for the notes that give none."""
    items = _checked(read_notes(path, encoding), kind, subject)
    with session.writing(agent, create=True) as tx:
        spelled = spellings.held(tx, tx.version(), items)
        held = {revision.item.identity: revision for revision in reversed(spelled)}
        new = {
            identity: item
            for identity, item in items.items()
            if identity not in held or held[identity].item.normalised() != item
        }
        if new:
            written = proposals.write_many(tx, list(new.values()), held)
            rewritten = {revision.key for revision in written}
            superseded = [r for r in spelled if r.item.identity in new and r.key not in rewritten]
            changes = [*(r.added() for r in written), *(r.removed() for r in superseded)]
            whose = {identity.subject for identity in new}
            about = whose.pop() if len(whose) == 1 else None
            proposals.adopt_as_operator(tx, changes, reason, subject=about)
        changed = len(new.keys() & held.keys())
        return NotesReport(tx.version(), len(new) - changed, changed, len(items) - len(new))


def _checked(notes: Iterable[Note], kind: str, subject: str | None) -> dict[Identity, Item]:
    items: dict[Identity, Item] = {}
    places: dict[Identity, Note] = {}
    for note in notes:
        given = Item(kind, redact(note.name), redact(note.text), subject=note.subject or subject)
        try:
            item = validation.checked(given)
        except MinutebookError as error:
            raise RowError(note.path, note.line, str(error)) from error
        if (first := places.setdefault(item.identity, note)) is not note:
            place = f"line {first.line}" + ("" if first.path == note.path else f" of {first.path}")
            cause = f"the name {item.name!r} is also at {place}. Rename or remove one."
            raise RowError(note.path, note.line, cause)
        items[item.identity] = item
    return items
