"""Outcomes: whether the skill that a query went to worked. The router and writer learn by them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from minutebook.daemon.files.rows import Row, RowError, held, read_rows
from minutebook.daemon.files.spool import Spool
from minutebook.daemon.service.learning import lessons
from minutebook.daemon.service.options import NO_MODEL
from minutebook.daemon.service.skills.library import no_such_skill
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.encoding import Json, encode
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.limits import check_value
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.items import Revision, item_key
from minutebook.memory.skills.skill import SKILL
from minutebook.memory.skills.specification import slug
from minutebook.projections import decisions, skills
from minutebook.workers.learning import registry

_YES = frozenset({"true", "1", "1.0", "yes", "y", "t", "success", "succeeded", "ok", "pass"})
_NO = frozenset({"false", "0", "0.0", "no", "n", "f", "failure", "failed", "fail"})


@dataclass(frozen=True, slots=True)
class OutcomeReport:
    version: int
    learning: bool
    """Whether workers will try to repair or write a skill."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class OutcomesReport:
    version: int
    outcomes: int
    repeated: int
    """Rows that an earlier import has recorded."""
    skipped: list[str]


def report(
    session: Session,
    agent: str,
    query: str,
    skill: str | None,
    success: bool,
    *,
    note: str = "",
    expected: str | None = None,
    decision: str | None = None,
    subject: str | None = None,
) -> OutcomeReport:
    """Record one outcome. `skill` is None where none fitted.

    Given a model, a failure with a `note` or an `expected` answer is also sent to the writer.
    """
    if not query.strip():
        raise MinutebookError("The query is empty. Give the text that was routed.")
    if success not in (True, False):
        raise MinutebookError(f"{success!r} cannot say whether it worked. Give true or false.")
    check_value([query, note, expected], "The outcome")
    if subject is not None:
        subjects.check(subject)
    with session.writing(agent) as tx:
        opened = None if decision is None else decisions.find_handled(tx.log, decision)
        version = opened.event.version if opened else tx.version()
        key = None if skill is None else item_key(SKILL, skill)
        state = tx.states(version, [key]).get(key) if key else None
        if key and not state:
            raise NotFoundError(no_such_skill(agent, str(skill)))
        outcome = OutcomeReported(
            key=key,
            revision=state.revision if state else None,
            success=success,
            query=query,
            note=note,
            expected=expected,
            sources=(opened.position,) if opened else (),
        )
        record = skills.report(
            tx, outcome, version, decision=opened.position if opened else None, subject=subject
        )
        version, stopped = tx.version(), tx.restraints().learning_stopped
    if (
        stopped
        or not skills.is_informative(outcome)
        or session.facilities.settings.model == NO_MODEL
    ):
        return OutcomeReport(version, False, [])
    warnings = lessons.start(session, tx.agent, [registry.SKILLS], record.position)
    return OutcomeReport(version, not warnings, warnings)


def import_outcomes(
    session: Session, agent: str, path: Path, *, skip_bad: bool = False, encoding: str | None = None
) -> OutcomesReport:
    """Record a file's outcomes, all or none. Importing a file again adds only its new rows."""
    skipped: list[str] = []

    def on_error(error: RowError) -> None:
        if not skip_bad:
            raise error
        skipped.append(str(error))

    with session.reading(agent) as memory:
        library = skills.library(memory, memory.version())
    names = {slug(r.item.name): r for r in library} | {r.item.name: r for r in library}

    def checked() -> Iterator[Json]:
        columns = ["query"], ["skill"], ["success"]
        for row in read_rows(path, columns, encoding=encoding, on_error=on_error, whole=True):
            try:
                yield _outcome(agent, row, names).model_dump(mode="json")
            except RowError as error:
                on_error(error)

    read, added = Spool(checked()), 0
    with session.writing(agent) as tx:
        base = tx.version()
        known = Counter(_identity(r.event) for r in skills.outcomes(tx) if r.event.imported)

        def recorded() -> Iterator[Record[OutcomeReported]]:
            nonlocal added
            for outcome in map(OutcomeReported.model_validate, read):
                if known[identity := _identity(outcome)]:
                    known[identity] -= 1
                else:
                    added += 1
                    yield skills.append(tx, outcome, base)

        version = skills.update_success_rates(tx, recorded())
    return OutcomesReport(version, added, len(read) - added, skipped)


def read_queries(path: Path, encoding: str | None = None) -> list[str]:
    return held(path, map(_query, read_rows(path, [["query"]], encoding=encoding)))


def _outcome(agent: str, row: Row, names: dict[str, Revision]) -> OutcomeReported:
    query, name = _query(row), row.fields.get("skill")
    if not query.strip():
        raise row.error('"query" is empty. Give the text that was routed.')
    if name in (None, ""):
        raise row.error('there is no "skill". Name the one that was used.')
    if not (revision := names.get(str(name).strip()) or names.get(slug(str(name)))):
        raise row.error(no_such_skill(agent, str(name)))
    if (success := str(row.fields.get("success")).strip().lower()) not in _YES | _NO:
        raise row.error(f'"success" is {row.fields.get("success")!r}. Write true or false.')
    return OutcomeReported(
        key=revision.key,
        revision=revision.position,
        success=success in _YES,
        imported=True,
        query=redact(query),
    )


def _query(row: Row) -> str:
    if not isinstance(query := row.fields.get("query"), str | int | float):
        raise row.error('there is no "query". Give it as text.')
    return str(query)


def _identity(outcome: OutcomeReported) -> bytes:
    return sha256(encode([outcome.query, outcome.key, outcome.success])).digest()
