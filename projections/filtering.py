"""Finds decisions by subject, key, conversation, time, score and version, a page at a time.

A rare match is quickest to find through its condition's index, and a common one by walking the
decisions in order. Nothing says beforehand which it is, so the search takes turns at both, going
further each time. It therefore costs a few times what the cheaper of the two would.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from minutebook.events import subjects
from minutebook.events.agents import END
from minutebook.events.batches import batched
from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.storage.statements import Statement, array
from minutebook.events.storage.tables import DECIDING, FIRST, SCORE, SCORING, VERSION
from minutebook.events.types.acting import Decision
from minutebook.events.types.handling import DecisionOpened
from minutebook.projections import keys, scores
from minutebook.projections.memory import Memory

_PAGE = 64
_FIRST_LIMIT, _GROWTH = 256, 4
"""How many rows each way of searching reads in its first turn, and how that grows."""
_EARLIEST = datetime.fromtimestamp(0, UTC)
_OPENING = "type = 'decision.opened'"
_OF_VERSION = f"{DECIDING} AND {VERSION} = :version"
_CARRYING = Statement("""
    SELECT agent, position FROM unnest(CAST(:tokens AS bytea[])) AS token, LATERAL (
        SELECT agent, position FROM minutebook.bodies WHERE subjects @> ARRAY[token] OFFSET 0
    ) AS body LIMIT :most
""")
# Each subquery is scalar, and so is planned as one probe for each decision.
_CHECKED = Statement(f"""
    SELECT position FROM unnest(CAST(:positions AS bigint[])) AS wanted, LATERAL (
        SELECT position, type, facts, {FIRST} AS first FROM minutebook.events
        WHERE agent = :holder AND position = wanted LIMIT 1
    ) AS decision LEFT JOIN LATERAL (
        SELECT subjects FROM minutebook.bodies WHERE agent = :holder AND position = wanted LIMIT 1
    ) AS body ON true
    WHERE {DECIDING}
        AND (CAST(:version AS numeric) IS NULL OR {VERSION} = CAST(:version AS numeric))
        AND (CAST(:subject AS bytea[]) IS NULL OR {_OPENING} AND subjects && :subject)
        AND (CAST(:conversation AS bytea[]) IS NULL OR {_OPENING} AND subjects && :conversation)
        AND (CAST(:below AS numeric) IS NULL OR CAST(:below AS numeric) > (
            SELECT min({SCORE})
            FROM unnest(CAST(:holders AS bigint[])) AS holder,
                unnest(ARRAY[decision.position, decision.first]) AS scored,
                LATERAL (
                    SELECT type, facts FROM minutebook.events
                    WHERE agent = holder AND cause = scored OFFSET 0
                ) AS caused
            WHERE {SCORING}
        ))
""")


@dataclass(frozen=True, slots=True)
class DecisionFilter:
    """A decision must meet every condition that is given."""

    subject: str | None = None
    key: str | None = None
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    score_below: float | None = None
    version: int | None = None
    """The version of memory that it was made on."""


ANY = DecisionFilter()


def matching(
    memory: Memory, where: DecisionFilter, first: int = 1, last: int = END, *, backwards: bool
) -> Iterator[tuple[Record[Decision], float | None]]:
    """Yield the decisions between two positions that match, each with its score."""
    log, below = memory.log, where.score_below
    for positions in batched(candidates(memory, where, first, last, backwards=backwards), _PAGE):
        page = log.many(positions, Decision)[:: -1 if backwards else 1]
        opened = [one.holding(one.event) for one in page if isinstance(one.event, DecisionOpened)]
        scored = scores.of(log, opened)
        for record in page:
            if below is None or scored.get(record.position, math.inf) < below:
                yield record, scored.get(record.position)


def candidates(
    memory: Memory, where: DecisionFilter, first: int = 1, last: int = END, *, backwards: bool
) -> Iterator[int]:
    """Yield the positions of the decisions that match. A score may since have been replaced."""
    log = memory.log
    if where.score_below is not None and not math.isfinite(where.score_below):
        raise MinutebookError("The score to be below is not a number. Give one such as 0.5.")
    if where.version is not None:
        memory.resolve(where.version)
    if where.since:
        just_before = max(where.since, _EARLIEST) - timedelta(microseconds=1)
        first = max(first, log.position_at(just_before) + 1)
    if where.until:
        last = min(last, log.position_at(where.until))
    search = _Search(memory, where, backwards)
    for positions in batched(search.positions(first, last), _FIRST_LIMIT):
        yield from search.checked(positions)


class _Search:
    def __init__(self, memory: Memory, where: DecisionFilter, backwards: bool) -> None:
        self._memory, self._log, self._where, self._backwards = memory, memory.log, where, backwards
        name = where.conversation
        self._subject = self._tokens(where.subject)
        self._conversation = self._tokens(
            name if name is None else subjects.conversation_label(name)
        )

    def positions(self, first: int, last: int) -> Iterator[int]:
        """Yield, in order, some positions among which are all the matches."""
        limit = _FIRST_LIMIT
        while True:
            for few in self._indexed(limit):
                if few is not None:
                    yield from self._ordered(one for one in few if first <= one <= last)
                    return
            walked = self._walk(first, last, limit)
            yield from walked
            if len(walked) < limit:
                return
            first, last = (first, walked[-1] - 1) if self._backwards else (walked[-1] + 1, last)
            limit *= _GROWTH

    def checked(self, positions: list[int]) -> list[int]:
        """Keep the decisions that have the subject, conversation, version and score."""
        log, below = self._log, self._where.score_below
        return self._ordered(
            position
            for holder, first, last in log.agent.segments
            for (position,) in _CHECKED(
                log.connection,
                holder=holder,
                holders=array(segment.holder for segment in log.agent.segments),
                positions=array(one for one in positions if first <= one <= last),
                version=self._where.version,
                subject=self._subject,
                conversation=self._conversation,
                below=None if below is None else repr(below),
            )
        )

    def _indexed(self, most: int) -> Iterator[Collection[int] | None]:
        """Yield what each condition's index holds, or None where that is too many rows."""
        log, where = self._log, self._where
        if where.key is not None:
            yield [found] if (found := keys.find(self._memory, where.key)) else []
        for tokens in (self._conversation, self._subject):
            if tokens is not None:
                rows = _CARRYING(log.connection, tokens=tokens, most=most)
                own = {at for holder, at in rows if log.agent.includes(holder, at)}
                yield own if len(rows) < most else None
        if where.score_below is not None:
            yield scores.ever_below(log, where.score_below, most)

    def _walk(self, first: int, last: int, most: int) -> list[int]:
        """Return the next few decisions, of the version if one is wanted."""
        log, version, found = self._log, self._where.version, list[int]()
        kinds = [_OPENING, "type = 'decision.made'"] if version is None else [_OF_VERSION]
        for holder, start, end in log.agent.segments:
            bounds = {"holder": holder, "low": max(first, start), "high": min(last, end)}
            for kind in kinds:
                read = _walk_query(kind, self._backwards)
                found += (
                    at for (at,) in read(log.connection, **bounds, version=version, most=most)
                )
        return self._ordered(found)[:most]

    def _tokens(self, label: str | None) -> list[bytes] | None:
        log = self._log
        return None if label is None else subjects.tokens(log.connection, log.agent.family, label)

    def _ordered(self, positions: Iterable[int]) -> list[int]:
        return sorted(positions, reverse=self._backwards)


@cache
def _walk_query(kind: str, backwards: bool) -> Statement:
    return Statement(f"""
        SELECT position FROM minutebook.events
        WHERE agent = :holder AND {kind} AND position BETWEEN :low AND :high
        ORDER BY position {"DESC" if backwards else "ASC"} LIMIT :most
    """)
