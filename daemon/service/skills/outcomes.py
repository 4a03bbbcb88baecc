"""Outcomes: whether the skill that a query went to worked. The router and writer learn by them."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from minutebook.daemon.files.rows import Row, RowError, read_rows
from minutebook.daemon.service.skills import improving
from minutebook.daemon.service.skills.library import no_such_skill
from minutebook.daemon.service.terms import NO_MODEL, Learning
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.limits import check_value
from minutebook.events.redaction import redact
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.items import Revision, item_key
from minutebook.memory.skills.skill import SKILL
from minutebook.memory.skills.specification import slug
from minutebook.projections import decisions, skills
from minutebook.workers.skills.lesson import WRITE

_YES = frozenset({"true", "1", "1.0", "yes", "y", "t", "success", "succeeded", "ok", "pass"})
_NO = frozenset({"false", "0", "0.0", "no", "n", "f", "failure", "failed", "fail"})

_logger = logging.getLogger(__name__)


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
        record = tx.append(outcome, cause=opened.position if opened else None, subject=subject)
        version, stopped = skills.tally(tx, [record]), tx.restraints().stop(())
    instructive = not success and bool(note or expected)
    if stopped or not instructive or session.facilities.settings.model == NO_MODEL:
        return OutcomeReport(version, False, [])
    try:
        lesson = improving.lesson(session, Learning(), since=record.position)
        failed = lesson.model_copy(update={"failure": record.position})
        improving.request(session, agent, f"skill:{key}", WRITE, failed, record.position)
    except MinutebookError as error:
        warning = f"The outcome is recorded, but learning did not start. {error}"
        _logger.warning("%s", warning)
        return OutcomeReport(version, False, [warning])
    return OutcomeReport(version, True, [])


def import_outcomes(
    session: Session, agent: str, path: Path, *, skip_bad: bool = False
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
    read = []
    for row in read_rows(path, ("query", "skill", "success"), on_error=on_error):
        try:
            read.append(_outcome(agent, row, names))
        except RowError as error:
            on_error(error)
    with session.writing(agent) as tx:
        known = Counter(_identity(r.event) for r in skills.outcomes(tx) if r.event.imported)
        recorded = []
        for outcome in read:
            known[_identity(outcome)] -= 1
            if known[_identity(outcome)] < 0:
                recorded.append(tx.append(outcome))
        version = skills.tally(tx, recorded)
    return OutcomesReport(version, len(recorded), len(read) - len(recorded), skipped)


def read_queries(path: Path) -> list[str]:
    return [_query(row) for row in read_rows(path, ["query"])]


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


def _identity(outcome: OutcomeReported) -> tuple[str, str | None, bool]:
    return outcome.query, outcome.key, outcome.success
