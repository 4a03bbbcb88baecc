"""The first job: decide whether the rules or their code are at fault, and revise the rules."""

from collections.abc import Callable
from functools import partial

from minutebook.events.types.learning import ReflectionFailed, ReflectionMade
from minutebook.memory.adoption import Restraints, objection
from minutebook.memory.items import Item
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.checking import contradictions, trial
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.proposer import Brief, ProposerError, Reflection, is_induced
from minutebook.memory.rulebook.team.patching import patch
from minutebook.projections import proposals
from minutebook.projections.rulebook import rulebooks, workspaces
from minutebook.projections.rulebook.rulebooks import EXECUTABLE_KEY, Edition
from minutebook.workers.metering import MeteredModel
from minutebook.workers.rulebook import briefing, team_proposals
from minutebook.workers.rulebook.compile import submit
from minutebook.workers.rulebook.lesson import COMPILE, Draft, Lesson, Setback, try_again
from minutebook.workers.work import Work

_MOST_CITED = 1000


def reflect(work: Work) -> None:
    lesson, cause = Lesson.model_validate(work.job.payload), work.job.cause
    with work.reading() as memory:
        base, restraints = memory.version(), memory.restraints()
    if restraints.stop([EXECUTABLE_KEY, population.executable_key(lesson.member)]):
        return _keep(work, base, "Learning is paused.")
    told = briefing.gather(work, lesson, base)
    if not told.brief.misses:
        return _keep(work, base, "The rulebook in force already explains all the evidence.")

    if answered := _answered(work, told, lesson.member):
        return _keep(work, base, f"Proposal p{answered} answers the misses, and awaits review.")

    cited = tuple(miss.transition.position for miss in told.brief.misses[:_MOST_CITED])
    think, calls = _thinker(work, lesson, told, base)
    try:
        reflection = think(told.brief)
        rules = _rules(reflection, told.edition, lesson, restraints)
    except ProposerError as error:
        with work.finishing() as tx:
            failure = tx.append(
                ReflectionFailed(error=str(error), sources=tuple(calls)), cause=cause
            )
            try_again(work, tx, lesson, Setback(feedback=failure.position))
        return None

    contradicted = [] if lesson.setbacks else _contradicted(told.brief)
    made = ReflectionMade(
        choice=reflection.choice,
        base=base,
        owners=reflection.owners,
        reasoning=reflection.reasoning,
        sources=tuple(calls) or cited,
    )
    with work.finishing() as tx:
        position = tx.append(made, cause=cause).position
        if contradicted:
            tx.append(contradictions.verdict(contradicted).event(), cause=position)
        if reflection.choice != "keep":
            revisions = rulebooks.write_rules(tx, rules, told.edition, position)
            written = tuple(revision.position for revision in revisions)
            draft = Draft(
                base=base,
                seen=told.seen,
                reflection=position,
                evidence=cited,
                rules=written,
                partial=told.brief.partial,
            )
            lesson = lesson.model_copy(update={"draft": draft})
            if reflection.executable is None:
                work.then(tx, COMPILE, position, lesson)
            else:
                editions = told.edition, Edition(tuple(revisions))
                submit(work, tx, lesson, editions, [reflection.executable], calls)
        if reflection.notes or reflection.retired:
            team_proposals.notes(tx, base, reflection.notes, reflection.retired, position)
    return None


def _thinker(
    work: Work, lesson: Lesson, told: briefing.Briefing, base: int
) -> tuple[Callable[[Brief], Reflection], list[int]]:
    """Who reflects, and a list that will gain the position of each model call that they make."""
    if not (lesson.terms.team and lesson.terms.model and lesson.member == 1):
        proposer, calls = briefing.proposer(work, lesson, told.sources)
        return proposer.reflect, calls
    with work.reading() as memory:
        library = workspaces.library(memory, base)
    meter = MeteredModel(work, lesson.terms.model, {*told.sources, *library.positions})
    return partial(patch, meter, work.worker.sandbox, library), meter.calls


def _answered(work: Work, told: briefing.Briefing, member: int) -> int | None:
    """The proposal that waits for a person, if it can still be adopted and misses nothing."""
    with work.reading() as memory:
        waiting = rulebooks.waiting(memory, member)
        if not waiting or objection(proposals.standing(memory, waiting[-1].event)):
            return None
        source = rulebooks.proposed(memory, waiting[-1].event).source
    missed = trial.hold(work.worker.sandbox, source, told.brief.evidence).misses
    return None if missed else waiting[-1].position


def _keep(work: Work, base: int, reasoning: str) -> None:
    with work.finishing() as tx:
        tx.append(
            ReflectionMade(choice="keep", base=base, reasoning=reasoning), cause=work.job.cause
        )


def _rules(
    reflection: Reflection, edition: Edition, lesson: Lesson, restraints: Restraints
) -> list[Item]:
    """The proposer's rules, with those put back that it may not touch."""
    if not reflection.rules and reflection.choice != "keep":
        raise ProposerError("it leaves the rulebook empty")
    compiled = edition.executable.derived_from if edition.executable else ()
    # The inducer cannot read a rule that an operator wrote, so it has no cause to drop one.
    foreign = [r for r in edition.rules if not is_induced(r.item) and r.position not in compiled]
    kept = {
        rule.item.name: rule.item
        for rule in edition.rules
        if restraints.stop([rule.key]) or (not lesson.terms.model and rule in foreign)
    }
    written = (population.stored(lesson.member, rule) for rule in reflection.rules)
    return list(({rule.name: rule for rule in written} | kept).values())


def _contradicted(brief: Brief) -> list[list[Transition]]:
    missed = {miss.transition.position for miss in brief.misses}
    groups = contradictions.ambiguous(brief.evidence)
    return [group for group in groups if any(t.position in missed for t in group)]
