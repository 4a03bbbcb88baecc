"""The second job: turn the drafted rules into executables, and propose each."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from minutebook.events.errors import ErasedError
from minutebook.events.types.learning import CompileAttempted, ProposalMade, ReflectionMade
from minutebook.memory.items import changes_between
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.proposer import Brief, ProposerError, is_induced
from minutebook.projections import proposals
from minutebook.projections.rulebook import rulebooks
from minutebook.projections.rulebook.rulebooks import Edition
from minutebook.projections.store import Transaction
from minutebook.workers.rulebook import briefing
from minutebook.workers.rulebook.lesson import VERIFY, Draft, Lesson, Setback, Terms, try_again
from minutebook.workers.work import Work

_LONGEST_SOURCE = 1 << 20


def compile_rules(work: Work) -> None:
    lesson = Lesson.model_validate(work.job.payload)
    draft = lesson.draft
    assert draft is not None
    with work.reading() as memory:
        old, new = (
            rulebooks.at(memory, draft.base, lesson.member),
            rulebooks.drafted(memory, draft.rules),
        )
        diagnosis = memory.log.get(draft.reflection, ReflectionMade).event.reasoning
    if len(new.rules) < len(draft.rules):
        raise ErasedError("A drafted rule was erased before it was compiled.")

    sources = frozenset({draft.reflection, *draft.rules})
    brief = Brief(old.rulebook, Evidence((), ()), ())  # The inducer compiles from rules alone.
    if lesson.terms.model:
        told = briefing.gather(work, lesson, draft.base)
        brief, sources = replace(told.brief, diagnosis=diagnosis), sources | told.sources
    proposer, calls = briefing.proposer(work, lesson, sources)
    results: list[str | ProposerError] = []
    for _ in range(lesson.terms.candidates if lesson.terms.model else 1):
        try:
            results.append(checked(proposer.compile(new.rulebook.rules, brief)))
        except ProposerError as error:
            results.append(error)

    with work.finishing() as tx:
        submit(work, tx, lesson, (old, new), results, calls)


def submit(
    work: Work,
    tx: Transaction,
    lesson: Lesson,
    editions: tuple[Edition, Edition],
    results: Sequence[str | ProposerError],
    calls: Sequence[int],
) -> None:
    """Propose each executable for the draft's rules, and send the proposals to the gates."""
    draft = lesson.draft
    assert draft is not None
    proposed = []
    for result in results:
        attempt = CompileAttempted(
            compiled=isinstance(result, str),
            error="" if isinstance(result, str) else str(result),
            sources=tuple(calls) or draft.rules,
        )
        position = tx.append(attempt, cause=draft.reflection).position
        if isinstance(result, str):
            proposed.append(_propose(tx, lesson, draft, editions, result, position))
    if proposed:
        draft = draft.model_copy(update={"proposals": tuple(proposed)})
        work.then(tx, VERIFY, proposed[0], lesson.model_copy(update={"draft": draft}))
    else:
        try_again(work, tx, lesson, Setback(feedback=position, rules=draft.rules))


def checked(source: str) -> str:
    """Refuse what is not Python. Parsing runs none of it."""
    if len(source) > _LONGEST_SOURCE:
        raise ProposerError(f"the code is longer than {_LONGEST_SOURCE} characters")
    try:
        ast.parse(source, "executable.py")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProposerError(f"the code is not valid Python: {error}") from error
    return source


def compiled_from(edition: Edition, terms: Terms) -> list[int]:
    """The rules that a proposer compiles. The inducer cannot read those in words alone."""
    return [rule.position for rule in edition.rules if terms.model or is_induced(rule.item)]


def _propose(
    tx: Transaction,
    lesson: Lesson,
    draft: Draft,
    editions: tuple[Edition, Edition],
    source: str,
    cause: int,
) -> int:
    old, new = editions
    compiled = compiled_from(new, lesson.terms)
    item = population.executable(lesson.member, source)
    executable = proposals.write(tx, item, cause=cause, derived_from=compiled)
    proposal = ProposalMade(
        proposer="model" if lesson.terms.model else "inducer",
        base=draft.base,
        member=lesson.member,
        changes=changes_between(old.revisions, [*new.rules, executable]),
        reads=tuple(rule.key for rule in old.rules),
        evidence=draft.evidence,
    )
    return tx.append(proposal, cause=cause).position
