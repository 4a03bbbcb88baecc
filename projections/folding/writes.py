"""Applies the fold's writes to the projected tables.

They are summed up first, so that any number of them takes a few statements. Each reads its agent
from a row called `head`, so that it can also run as part of an append's own statement.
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

_LISTED = "ARRAY(SELECT json_array_elements_text(CAST(:{} AS json)))"
_AGENT = "(SELECT agent FROM head)"

_ADD_VERSIONS = """
    INSERT INTO minutebook.versions SELECT agent, new.*
    FROM head, json_to_recordset(CAST(:rows AS json)) AS new (version integer, position bigint)
"""
_CLOSE_SPANS = f"""
    UPDATE minutebook.spans SET until = CAST(CAST(:ends AS jsonb) -> key AS integer)
    WHERE agent = {_AGENT} AND key = ANY({_LISTED.format("keys")}) AND until = {OPEN}
"""
_ADD_SPANS = """
    INSERT INTO minutebook.spans
    SELECT agent, key, until, since, kind, revision, convert_to(stats, 'UTF8')
    FROM head, json_to_recordset(CAST(:rows AS json))
        AS new (key text, until integer, since integer, kind text, revision bigint, stats text)
"""
_SET_MARKS = """
    INSERT INTO minutebook.marks
    SELECT agent, :mark, json_array_elements_text(CAST(:targets AS json)) FROM head
    ON CONFLICT DO NOTHING
"""
_CLEAR_ALL = f"DELETE FROM minutebook.marks WHERE agent = {_AGENT} AND mark = :mark"
_CLEAR_MARKS = f"{_CLEAR_ALL} AND target = ANY({_LISTED.format('targets')})"
_TALLY = """
    INSERT INTO minutebook.tallies SELECT agent, new.*
    FROM head, json_to_recordset(CAST(:rows AS json))
        AS new (version integer, key text, tried bigint, missed bigint)
    ON CONFLICT (agent, version, key) DO UPDATE
    SET tried = tallies.tried + excluded.tried, missed = tallies.missed + excluded.missed
"""
_SPEND = """
    INSERT INTO minutebook.spending SELECT agent, :calls, :read, :written, :nanodollars FROM head
    ON CONFLICT (agent) DO UPDATE SET
        calls = spending.calls + excluded.calls,
        input_tokens = spending.input_tokens + excluded.input_tokens,
        output_tokens = spending.output_tokens + excluded.output_tokens,
        nanodollars = spending.nanodollars + excluded.nanodollars
"""


def apply(connection: sa.Connection, agent: int, writes: Iterable[Write]) -> None:
    for clause in clauses(writes):
        clause.run(connection, agent)


def in_any_order(writes: Iterable[Write]) -> bool:
    """Whether their clauses touch different rows, so that one statement can run them all."""
    return not any(
        isinstance(write, AddVersion) or (isinstance(write, ClearMarks) and write.targets is None)
        for write in writes
    )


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
            span = dict(vars(change), since=write.version, until=OPEN, stats=_text(change.stats))
            latest[change.key] = span
            spans.append(span)
    versions = [{"version": write.version, "position": write.position} for write in writes]
    yield Clause(_ADD_VERSIONS, {"rows": _text(versions)})
    if spans:
        yield Clause(_CLOSE_SPANS, {"keys": _text(list(ends)), "ends": _text(ends)})
        yield Clause(_ADD_SPANS, {"rows": _text(spans)})


def _mark(writes: list[SetMarks | ClearMarks]) -> Iterator[Clause]:
    is_set: dict[Mark, dict[str, bool]] = defaultdict(dict)
    for write in writes:
        if write.targets is None:
            yield Clause(_CLEAR_ALL, {"mark": write.mark.value})
            is_set.pop(write.mark, None)
        else:
            is_set[write.mark] |= dict.fromkeys(write.targets, isinstance(write, SetMarks))
    for mark, states in is_set.items():
        for change, wanted in ((_CLEAR_MARKS, False), (_SET_MARKS, True)):
            if targets := [target for target, state in states.items() if state == wanted]:
                yield Clause(change, {"mark": mark.value, "targets": _text(targets)})


def _tally(writes: list[Tally]) -> Clause:
    tried = Counter((write.version, write.key) for write in writes)
    missed = Counter((write.version, write.key) for write in writes if write.missed)
    rows = [
        {"version": version, "key": key, "tried": count, "missed": missed[version, key]}
        for (version, key), count in tried.items()
    ]
    return Clause(_TALLY, {"rows": _text(rows)})


def _spend(writes: list[Spend]) -> Clause:
    sums = {
        "calls": len(writes),
        "read": sum(write.input_tokens for write in writes),
        "written": sum(write.output_tokens for write in writes),
        "nanodollars": sum(round(write.dollars * 1e9) for write in writes),
    }
    return Clause(_SPEND, sums)


def _text(value: Json) -> str:
    return encode(value).decode()
