"""Finds the general items and reasons that quote a subject without being labelled as theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice

from minutebook.events import general_texts
from minutebook.events.batches import batched
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import EpisodeStarted, ObservationMade, TransitionLogged
from minutebook.events.types.handling import CallMade, DecisionOpened, FeedbackGiven
from minutebook.events.types.learning import RevisionWritten
from minutebook.projections.erasure import identifiers
from minutebook.projections.erasure.identifiers import Identifier

_RECORDS: dict[type[Event], tuple[str, ...]] = {
    DecisionOpened: ("key", "input"),
    CallMade: ("request", "reply"),
    FeedbackGiven: ("note", "expected"),
    RevisionWritten: ("name", "text", "data"),
    EpisodeStarted: ("observation",),
    ObservationMade: ("observation",),
    TransitionLogged: ("before", "after"),
}
"""The fields that make up a subject's own record. A prompt or a recall repeats others' text."""
_COMPARED = 500
"""How many recent events of each type are read to see what other subjects' records share."""
_BATCH = 500


class MentionSearch:
    """A search of one log. Each `find` reads only what the ones before it have not."""

    def __init__(self, subject: str, drafts: Mapping[int, str] | None = None) -> None:
        """`drafts` are further general texts, by positions past the end of the log."""
        self._subject = subject
        self._read: set[int] = set()
        self._known: dict[Identifier, int] = {}
        """The position at which each identifier first appeared in the subject's record."""
        self._general: dict[int, str] = {}
        self._by_word: defaultdict[str, set[int]] = defaultdict(set)
        self._others: dict[int, str] | None = None
        self._next = 1
        for position, text in (drafts or {}).items():
            self._add_general(position, text)

    def find(self, log: Log, own: Set[int], learned: Set[int]) -> set[int]:
        """Return the general texts that quote the subject. `learned` came from `own` events."""
        self._note_identifiers(log, own)
        for record in _read(log, general_texts.positions(log, self._next)):
            self._add_general(record.position, _body_text(record.event))
            self._next = record.position + 1
        name = identifiers.name_pattern(self._subject, on_record=bool(own))
        found = {p for p in self._with_words(self._subject) if name.search(self._general[p])}
        for identifier, since in self._known.items():
            likely = self._with_words(identifier.text)
            quoting = {p for p in likely if identifier.pattern().search(self._general[p])}
            # What general memory had first, or another subject's record has too, is not theirs.
            if quoting and min(quoting) > since and not self._is_shared(log, own, identifier):
                found |= quoting & learned if identifier.sort == "capitals" else quoting
        return found

    def _add_general(self, position: int, text: str) -> None:
        self._general[position] = text
        for word in identifiers.words(text):
            self._by_word[word].add(position)

    def _with_words(self, text: str) -> set[int]:
        holding = [self._by_word[word] for word in identifiers.words(identifiers.text_of(text))]
        return set.intersection(*holding) if holding else set(self._general)

    def _note_identifiers(self, log: Log, own: Set[int]) -> None:
        for record in _read(log, own - self._read):
            for identifier in identifiers.found_in(_record_text(record.event)):
                self._known.setdefault(identifier, record.position)
                if _is_address_on_file(identifier, record.event):
                    self._known[identifier] = 0
        self._read |= own

    def _is_shared(self, log: Log, own: Set[int], identifier: Identifier) -> bool:
        if self._others is None:
            self._others = dict(_others_records(log, own))
        # An event that the subject wrote during the first search was not yet known to be theirs.
        others = (text for position, text in self._others.items() if position not in own)
        return any(map(identifier.pattern().search, others))


def subjects_records(log: Log) -> Iterator[tuple[Sequence[bytes], str]]:
    """Stream the text of every subject's own record, an event at a time, with its tokens."""
    for stored in log.stored([of.type_name for of in _RECORDS]):
        if stored.body and stored.body.subjects:
            yield stored.body.subjects, _record_text(stored.decoded().event)


def _is_address_on_file(identifier: Identifier, event: Event) -> bool:
    """Whether it is an email address in a key or an item, and so theirs whoever had it first."""
    keyed = isinstance(event, DecisionOpened) and event.key == identifier.text
    return identifier.sort == "email" and (keyed or isinstance(event, RevisionWritten))


def _others_records(log: Log, own: Set[int]) -> Iterator[tuple[int, str]]:
    latest = (islice(log.scan(of, backwards=True, facts_only=True), _COMPARED) for of in _RECORDS)
    others = {record.position for records in latest for record in records} - own
    for record in _read(log, others.difference(log.unerased(others, general=True))):
        yield record.position, _record_text(record.event)


def _read(log: Log, positions: Iterable[int]) -> Iterator[Record[Event]]:
    for batch in batched(sorted(positions), _BATCH):
        yield from log.many(batch, Event)


def _record_text(event: Event) -> str:
    if isinstance(event, CallMade) and event.sort not in ("tool", "effect"):
        return ""
    return identifiers.text_of([getattr(event, name) for name in _RECORDS.get(type(event), ())])


def _body_text(event: Event) -> str:
    return identifiers.text_of(list(event.split()[1].values()))
