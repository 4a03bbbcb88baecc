"""Applies the fold's writes to the projected tables.

They are summed up first, so that any number of them takes a few statements. Each is a `Clause`,
so that most can also run as part of an append's own statement.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from minutebook.events.encoding import Json, encode
from minutebook.events.storage.statements import Clause
from minutebook.projections.folding.fold import (
    AddVersion,
    ClearMarks,
    Mark,
    SetMarks,
    Spend,
    Tally,
    Write,
)
from minutebook.projections.tables import OPEN

_ROWS = "head, jsonb_to_recordset(CAST(:rows AS jsonb))"

_ADD_VERSIONS = f"""
    INSERT INTO minutebook.versions
    SELECT agent, new.* FROM {_ROWS} AS new (version integer, position bigint)
"""
_ADD_SPANS = f"""
    INSERT INTO minutebook.spans
    SELECT agent, key, until, since, kind, revision, convert_to(stats, 'UTF8') FROM {_ROWS}
        AS new (key text, until integer, since integer, kind text, revision bigint, stats text)
"""
_SET_MARKS = f"""
    INSERT INTO minutebook.marks SELECT agent, new.* FROM {_ROWS} AS new (mark text, target text)
    ON CONFLICT DO NOTHING
"""
# A join might be planned as a scan while the table is small. This is one index probe for each row.
_CLEAR_MARKS = f"""
    DELETE FROM minutebook.marks WHERE ctid = ANY(ARRAY(
        SELECT (
            SELECT ctid FROM minutebook.marks
            WHERE (agent, mark, target) = (head.agent, old.mark, old.target)
        )
        FROM {_ROWS} AS old (mark text, target text)
    ))
"""
_TALLY = f"""
    INSERT INTO minutebook.tallies
    SELECT agent, new.* FROM {_ROWS} AS new (version integer, key text, tried bigint, missed bigint)
    ON CONFLICT (agent, version, key) DO UPDATE
    SET tried = tallies.tried + excluded.tried, missed = tallies.missed + excluded.missed
"""
_SPEND = f"""
    INSERT INTO minutebook.spending SELECT agent, new.*
    FROM {_ROWS} AS new (calls bigint, read bigint, written bigint, nanodollars numeric)
    ON CONFLICT (agent) DO UPDATE SET
        calls = spending.calls + excluded.calls,
        input_tokens = spending.input_tokens + excluded.input_tokens,
        output_tokens = spending.output_tokens + excluded.output_tokens,
        nanodollars = spending.nanodollars + excluded.nanodollars
"""
# These two always run alone, for one agent, and have one row. See `in_any_order`.
_ROW, _AGENT = "(CAST(:rows AS jsonb) -> 0)", "(SELECT agent FROM head)"
_CLOSE_SPANS = f"""
    UPDATE minutebook.spans SET until = CAST({_ROW} -> key AS integer)
    WHERE agent = {_AGENT} AND key = ANY(ARRAY(SELECT jsonb_object_keys({_ROW}))) AND until = {OPEN}
"""
_CLEAR_ALL = f"DELETE FROM minutebook.marks WHERE agent = {_AGENT} AND mark = {_ROW} ->> 'mark'"


def apply(connection: sa.Connection, agent: int, writes: Iterable[Write]) -> None:
    for clause in clauses(writes):
        clause.run(connection, agent)


def in_any_order(writes: Iterable[Write]) -> bool:
    """Whether their clauses touch different rows, so that one statement can run them all."""
    return not any(
        isinstance(write, AddVersion) or (isinstance(write, ClearMarks) and write.targets is None)
        for write in writes
    )


def look_up_rows(writes: Iterable[Write]) -> bool:
    """Whether their clauses look for rows, and so would miss any that commit while they wait."""
    return any(isinstance(write, ClearMarks) for write in writes)


def clauses(writes: Iterable[Write]) -> Iterator[Clause]:
    """What to run, in order."""
    if not (writes := list(writes)):
        return
    if added := [write for write in writes if isinstance(write, AddVersion)]:
        yield from _add_versions(added)
    yield from _mark([write for write in writes if isinstance(write, SetMarks | ClearMarks)])
    if tallied := [write for write in writes if isinstance(write, Tally)]:
        yield _tally(tallied)
    if spent := [write for write in writes if isinstance(write, Spend)]:
        yield _spend(spent)


def _add_versions(writes: list[AddVersion]) -> Iterator[Clause]:
    spans: list[dict[str, Json]] = []
    latest: dict[str, dict[str, Json]] = {}
    ends: dict[str, int] = {}  # Of the spans that were stored before these.
    for write in writes:
        for change in write.changes:
            if change.key in latest:
                latest[change.key]["until"] = write.version
            ends.setdefault(change.key, write.version)
            stats = encode(change.stats).decode()
            span = dict(vars(change), since=write.version, until=OPEN, stats=stats)
            latest[change.key] = span
            spans.append(span)
    versions = [{"version": write.version, "position": write.position} for write in writes]
    yield Clause(_ADD_VERSIONS, versions)
    if spans:
        yield Clause(_CLOSE_SPANS, [ends])
        yield Clause(_ADD_SPANS, spans)


def _mark(writes: list[SetMarks | ClearMarks]) -> Iterator[Clause]:
    is_set: dict[Mark, dict[str, bool]] = defaultdict(dict)
    for write in writes:
        if write.targets is None:
            yield Clause(_CLEAR_ALL, [{"mark": write.mark.value}])
            is_set.pop(write.mark, None)
        else:
            is_set[write.mark] |= dict.fromkeys(write.targets, isinstance(write, SetMarks))
    for change, wanted in ((_CLEAR_MARKS, False), (_SET_MARKS, True)):
        rows = [
            {"mark": mark.value, "target": target}
            for mark, states in is_set.items()
            for target, state in states.items()
            if state == wanted
        ]
        if rows:
            yield Clause(change, rows)


def _tally(writes: list[Tally]) -> Clause:
    tried = Counter((write.version, write.key) for write in writes)
    missed = Counter((write.version, write.key) for write in writes if write.missed)
    rows = [
        {"version": version, "key": key, "tried": count, "missed": missed[version, key]}
        for (version, key), count in tried.items()
    ]
    return Clause(_TALLY, rows)


def _spend(writes: list[Spend]) -> Clause:
    sums = {
        "calls": len(writes),
        "read": sum(write.input_tokens for write in writes),
        "written": sum(write.output_tokens for write in writes),
        "nanodollars": sum(write.nanodollars for write in writes),
    }
    return Clause(_SPEND, [sums])
