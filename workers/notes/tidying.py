"""Keeps memory small and consistent: finds notes that keep hurting, or that say much the same.

Each revision, or pair of them, is brought up once. The gates decide whether memory changes.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice

from minutebook.events.records import Record
from minutebook.events.types.handling import GOOD, FeedbackGiven
from minutebook.events.types.learning import ReflectionMade
from minutebook.memory.feedback.alerts import worsening
from minutebook.memory.feedback.reflection import Brief
from minutebook.memory.items import NOTE, Item, Revision
from minutebook.projections import feedback, proposals
from minutebook.projections.memory import Memory
from minutebook.workers.learning import Draft, Round
from minutebook.workers.notes.context import NoteContext
from minutebook.workers.resemblance import resembling

_MAX_COMPARED = 100
"""How many notes one lesson compares with all the others, the newest first."""
_FEEDBACK_SEARCHED = 400
_MAX_CITED = 8


def context(round_: Round, memory: Memory) -> NoteContext | None:
    reflections = (made.event for made in memory.log.scan(ReflectionMade, facts_only=True))
    raised = {frozenset(made.blamed) for made in reflections if made.attribution is None}
    busy = {change.key for one in proposals.waiting(memory) for change in one.event.changes}
    held = memory.log.unerased(memory.held_after(round_.base, 0), general=True)

    def notes(positions: Iterable[int]) -> list[Revision]:
        found = (r for r in memory.written(positions) if r.item.kind == NOTE and r.key not in busy)
        return _open_to_change(memory, list(found))

    recent = list(islice(feedback.effective(memory.log), _FEEDBACK_SEARCHED))
    used = {revision for given in recent for revision in given.event.used}.intersection(held)
    for note in notes(position for position in used if frozenset([position]) not in raised):
        if draft := _retirement(note, recent):
            return NoteContext((), (), Brief(), retirement=draft)
    done = _compared(round_.work.agent.uuid.hex, round_.config.embedder)
    batch = [position for position in held if position not in done][-_MAX_COMPARED:]
    for note in reversed(notes(batch)):
        for other in similar(round_, note.item):
            pair = sorted((note, other), key=lambda revision: revision.position)
            positions = frozenset(revision.position for revision in pair)
            # Notes that were adopted together were meant to be apart.
            apart = memory.first_version(note.position) != memory.first_version(other.position)
            if apart and positions not in raised and other.key not in busy:
                return NoteContext((), positions, Brief(items=pair, alike=pair))
        done.add(note.position)
    done.update(batch)
    return None


@lru_cache(maxsize=1024)
def _compared(*agent: str) -> set[int]:
    """The revisions that this process has compared. A later note is still compared with them."""
    return set()


def similar(round_: Round, item: Item) -> list[Revision]:
    """Return the notes of the same subject that resemble an item, and that learning may change."""
    work = round_.work
    found = resembling(work.worker.store, work.agent, round_.config.embedder, round_.base, item)
    with work.reading() as memory:
        return _open_to_change(memory, [r for r in found if r.item.subject == item.subject])


def _open_to_change(memory: Memory, revisions: Sequence[Revision]) -> list[Revision]:
    restraints = memory.restraints()
    return [r for r in revisions if r.item.data is None and not restraints.blocks([r.key])]


def _retirement(note: Revision, recent: Sequence[Record[FeedbackGiven]]) -> Draft | None:
    """Draft a note's retirement, if its decisions go significantly worse than the others."""
    with_it = [given for given in recent if note.position in given.event.used]
    others = [given.event.score < GOOD for given in recent if note.position not in given.event.used]
    if (found := worsening(others, [given.event.score < GOOD for given in with_it])) is None:
        return None
    reasoning = (
        f"{found.bad_after} of {found.after} decisions that recalled it went badly, "
        f"against {found.bad_before} of {found.before} others."
    )
    bad = [given.position for given in with_it if given.event.score < GOOD][:_MAX_CITED]
    return Draft(reasoning, retire=[note], blamed=[note], evidence=bad)
