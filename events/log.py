"""Reading one agent's log. Positions run from 1 without gaps, and commit in order."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cache
from string import Template
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from minutebook.events import clock
from minutebook.events.agents import END, Agent
from minutebook.events.envelope import Envelope
from minutebook.events.errors import ErasedError, NotFoundError
from minutebook.events.records import Body, Record, StoredEvent
from minutebook.events.storage import parts
from minutebook.events.storage.statements import Row, Statement, array
from minutebook.events.storage.tables import STEPS, bodies, events
from minutebook.events.types import TYPES, Event

E = TypeVar("E", bound=Event)

_FIRST_PAGE, _LARGEST_PAGE = 16, 2048
_ENVELOPE_WIDTH = len(Envelope._fields)
_COLUMNS = f"{', '.join(Envelope._fields)}, leaf_hash"
# Behind a subquery, the array's length is hidden from the planner, which then keeps one plan.
_VALUES = "CAST((SELECT CAST(:values AS bigint[])) AS bigint[])"
STAMP = "concat(xmin, ' ', time)"
_HEAD_ROW = f"SELECT size, {STAMP} AS stamp FROM minutebook.heads WHERE agent = :agent"
_HEAD = Statement(_HEAD_ROW)
# An update and not a plain lock, so that the head's `xmin` changes.
_LOCK = Statement("UPDATE minutebook.heads SET size = size WHERE agent = :agent")
# NULL for a body that has been erased.
_SUBJECTS = """CASE WHEN body_hash IS NULL THEN '{}' ELSE (
    SELECT coalesce(subjects, '{}') FROM minutebook.bodies
    WHERE agent = events.agent AND position = events.position
) END"""
_SOURCES = Statement(f"""
    SELECT position, {_SUBJECTS} FROM minutebook.events
    WHERE agent = :holder AND position = ANY({_VALUES})
""")
# The outer join gives the head even where there is no such event.
_GROUP = Template(f"""
    SELECT size, stamp, {_SUBJECTS}, {_COLUMNS}
    FROM ({_HEAD_ROW}) AS head LEFT JOIN (
        SELECT * FROM minutebook.events WHERE agent = :holder AND position = :position
        UNION ALL (
            SELECT * FROM minutebook.events WHERE agent = :holder AND cause = :position AND $more
        )
    ) AS events ON true
    ORDER BY position
""")
_WHOLE_GROUP = Statement(_GROUP.substitute(more="position <= :last"))
_LATEST = f"{STEPS} AND position BETWEEN :position AND :last ORDER BY position DESC LIMIT 1"
_GROUP_END = Statement(_GROUP.substitute(more=_LATEST))


class Head(NamedTuple):
    size: int
    stamp: str
    """The row's `xmin`, which changes whenever a transaction that held the log's lock commits, and
    its time, since a replica that takes over may give out the same `xmin` again."""


_NO_HEAD = Head(0, "0")
"""Used in place of a missing head row, which `verify` reports."""


Tokens: TypeAlias = dict[int, Collection[bytes] | None]
"""The subjects' tokens on the events at some positions. None for an event that is erased."""


class EventGroup(NamedTuple):
    head: Head
    """The log's head when the read began."""
    envelopes: list[Envelope]
    tokens: Tokens


class Log:
    """One agent's log, on one connection. A fork's log begins with its ancestors' rows."""

    def __init__(self, connection: sa.Connection, agent: Agent) -> None:
        self.connection = connection
        self.agent = agent

    def head(self) -> Head:
        rows = _HEAD(self.connection, agent=self.agent.id)
        return Head._make(rows[0]) if rows else _NO_HEAD

    def size(self) -> int:
        return self.head().size

    def lock(self) -> None:
        """Block other writers until the transaction ends."""
        _LOCK(self.connection, agent=self.agent.id)

    def owns_row(self, table: sa.FromClause) -> sa.ColumnElement[bool]:
        """Return the condition that a row of `events` or `bodies` is part of this log."""
        return sa.or_(
            *(
                (table.c.agent == holder) & table.c.position.between(first, last)
                for holder, first, last in self.agent.segments
            )
        )

    def get(self, position: int, of: type[E]) -> Record[E]:
        for record in self.scan(of, first=position, last=position):
            return record
        raise NotFoundError(f"Position {position} of the log holds no such event.")

    def many(
        self, positions: Collection[int], of: type[E], *, facts_only: bool = False
    ) -> list[Record[E]]:
        """Return the events of a type among `positions`, in order."""
        return self._select("position", positions, of, facts_only)

    def caused_by(
        self, causes: Collection[int], of: type[E], *, facts_only: bool = False
    ) -> list[Record[E]]:
        """Return the events of a type that any of `causes` caused, in order."""
        return self._select("cause", causes, of, facts_only)

    def some_caused_by(self, cause: int, limit: int) -> list[Record[Event]]:
        """Return up to `limit` of the events that one caused. An ingestion may cause millions."""
        caused = sa.select(events.c.position).where(self.owns_row(events), events.c.cause == cause)
        return self.many(self.connection.scalars(caused.limit(limit)).all(), Event)

    def event_group(self, position: int, *, end_only: bool = False) -> EventGroup:
        """Return an event and those that it caused, in order, without their bodies.

        With `end_only`, the event is a decision, and only its last step need be returned.
        """
        head, envelopes, read = None, [], _GROUP_END if end_only else _WHOLE_GROUP
        tokens: Tokens = {}
        for holder, _, last in self.agent.segments:
            rows = read(
                self.connection, agent=self.agent.id, holder=holder, position=position, last=last
            )
            for size, stamp, subjects, *columns, _ in rows:
                head = head or Head(size, stamp)
                envelope = Envelope._make(columns)
                if envelope.type in TYPES and envelope.position <= last:
                    tokens[envelope.position] = subjects
                    envelopes.append(envelope)
        return EventGroup(head or _NO_HEAD, envelopes, tokens)

    def unerased(self, positions: Collection[int], *, general: bool = False) -> list[int]:
        """Return the positions that still have a body; if `general`, one about no subject."""
        query = sa.select(bodies.c.position).where(
            self.owns_row(bodies), bodies.c.position == any_of(positions)
        )
        if general:
            query = query.where(bodies.c.subjects.is_(None))
        return sorted(self.connection.scalars(query))

    def subjects_of(self, positions: Collection[int]) -> set[bytes]:
        """Return the subjects' tokens on some events. Raise `ErasedError` if one is erased."""
        return union_of_tokens(self.tokens_on(positions))

    def tokens_on(self, positions: Collection[int]) -> Tokens:
        found: Tokens = {}
        for holder, first, last in self.agent.segments:
            if held := [position for position in positions if first <= position <= last]:
                found.update(_SOURCES(self.connection, holder=holder, values=array(held)))
        return found

    def latest(self, of: type[E], *, last: int = END) -> Record[E] | None:
        """Return the newest event of a type, up to `last`, with one index probe per subtype."""
        found = (
            next(self.scan(TYPES[name], last=last, backwards=True), None) for name in _names([of])
        )
        newest = max(filter(None, found), key=lambda record: record.position, default=None)
        return cast(Record[E] | None, newest)

    def last_position(self, *of: type[Event]) -> int:
        """Return the position of the newest event of any of these types, or 0 if there is none."""
        return max((last.position for kind in of if (last := self.latest(kind))), default=0)

    def scan(
        self,
        *of: type[E],
        first: int = 1,
        last: int = END,
        backwards: bool = False,
        facts_only: bool = False,
    ) -> Iterator[Record[E]]:
        """Stream the events of some types, in constant memory. `Event` means all."""
        types = None if Event in of else _names(of)
        for stored in self.stored(types, first, last, backwards=backwards, facts_only=facts_only):
            yield cast("Record[E]", stored.decoded())

    def stored(
        self,
        types: Sequence[str] | None = None,
        first: int = 1,
        last: int = END,
        *,
        backwards: bool = False,
        facts_only: bool = False,
    ) -> Iterator[StoredEvent]:
        """Stream events undecoded."""
        chosen = {f"type{place}": name for place, name in enumerate(types or ())}
        read = _page(None if types is None else len(types), backwards, facts_only)
        size = _FIRST_PAGE
        for holder, start, end in self.agent.segments[:: -1 if backwards else 1]:
            low, high = max(first, start), min(last, end)
            while low <= high:
                page = read(self.connection, holder=holder, low=low, high=high, size=size, **chosen)
                for row in page:
                    yield self._stored(holder, row)
                if len(page) < size:
                    break
                reached = Envelope._make(page[-1][:_ENVELOPE_WIDTH]).position
                low, high = (low, reached - 1) if backwards else (reached + 1, high)
                size = min(size * 8, _LARGEST_PAGE)

    def position_at(self, time: datetime) -> int:
        """Return the last position written at or before `time`. See `clock` for wrong stamps."""

        def stamp(position: int) -> datetime:
            return next(self.stored(None, position, facts_only=True)).envelope.time

        size, setbacks = self.size(), clock.setbacks(self.connection, self.agent)
        return clock.TimeIndex(stamp, size, setbacks, clock.now(self.connection)).position_at(time)

    def _select(
        self, column: str, values: Collection[int], of: type[E], facts_only: bool
    ) -> list[Record[E]]:
        if not values:
            return []
        read, asked, records = _matching(column, facts_only), array(values), []
        for holder, _, last in self.agent.segments:
            for row in read(self.connection, holder=holder, values=asked):
                # Filtered here and not in SQL, so that the planner cannot choose another index.
                envelope = Envelope._make(row[:_ENVELOPE_WIDTH])
                if envelope.position <= last and issubclass(TYPES.get(envelope.type, object), of):
                    records.append(cast("Record[E]", self._stored(holder, row).decoded()))
        return sorted(records, key=lambda record: record.position)

    def _stored(self, holder: int, row: Row) -> StoredEvent:
        envelope = Envelope._make(row[:_ENVELOPE_WIDTH])
        leaf_hash, salt, subjects, data = row[_ENVELOPE_WIDTH:]
        if data is not None:
            data = parts.assemble(self.connection, holder, envelope.position, data)
        body = None if data is None else Body(salt, subjects or (), data)
        return StoredEvent(envelope, leaf_hash, body)


def union_of_tokens(found: Tokens) -> set[bytes]:
    """Return the union of some events' tokens. Raise `ErasedError` if one event is erased."""
    tokens: set[bytes] = set()
    for position, subjects in found.items():
        if subjects is None:
            raise ErasedError(f"The event at position {position} was erased while in use.")
        tokens.update(subjects)
    return tokens


def any_of(positions: Collection[int]) -> sa.ColumnElement[Any]:
    """Return an operand for `column == ...`. Unlike `IN`, it is always one parameter."""
    return sa.any_(sa.literal(list(positions), ARRAY(sa.BigInteger)))


@cache
def _page(types: int | None, backwards: bool, facts_only: bool) -> Statement:
    listed = ", ".join(f":type{place}" for place in range(types or 0)) or "NULL"
    return Statement(f"""
        {_selection(facts_only)} AND position BETWEEN :low AND :high
        {"" if types is None else f"AND type IN ({listed})"}
        ORDER BY position {"DESC" if backwards else "ASC"} LIMIT :size
    """)


@cache
def _matching(column: str, facts_only: bool) -> Statement:
    return Statement(f"{_selection(facts_only)} AND {column} = ANY({_VALUES})")


def _selection(facts_only: bool) -> str:
    # A lateral subquery with a limit is always planned as one index probe for each event.
    return f"""
        SELECT {_COLUMNS}, body.*
        FROM minutebook.events LEFT JOIN LATERAL (
            SELECT salt, subjects, data FROM minutebook.bodies
            WHERE agent = events.agent AND position = events.position
            LIMIT 1
        ) AS body ON {not facts_only}
        WHERE agent = :holder
    """


def _names(of: Collection[type[Event]]) -> list[str]:
    return [name for name, cls in TYPES.items() if issubclass(cls, tuple(of))]
