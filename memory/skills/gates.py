"""The gates that a skill must pass: its tests, old and new, and then its tasks, rerun."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from minutebook.memory.gates import Verdict
from minutebook.memory.sandbox import Access, Sandbox
from minutebook.memory.skills import scripts
from minutebook.memory.skills.acting import Task, ToolUse, command, describe_output
from minutebook.memory.skills.skill import Skill

UNIT_TESTS, RERUN = "unit-tests", "rerun"

_MOST_FAULTS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Precedent:
    """A task whose right answer is known."""

    position: int
    task: Task
    expected: str
    steps: Sequence[ToolUse] = ()
    attachment: str | None = None
    """The path of the file that came with it."""


@dataclass(frozen=True, slots=True)
class Lineage:
    """A skill that the candidate replaces."""

    current: Skill
    earlier: Sequence[Skill]
    """Its other revisions, whose tests count even if a later one dropped them."""


def unit_tests(sandbox: Sandbox, candidate: Skill, replaced: Sequence[Lineage]) -> Verdict | None:
    """Every new test must pass, and each earlier one that the skill in force passes.

    None if there is no such test.
    """
    known = [skill.tests for lineage in replaced for skill in (lineage.current, *lineage.earlier)]
    new = [
        path
        for path, file in candidate.tests.items()
        if not any(suite.get(path) == file for suite in known)
    ]
    own = scripts.test(sandbox, candidate.resources, candidate.tests, new)
    earlier = [found for lineage in replaced for found in _earlier(sandbox, candidate, lineage)]
    if not (own or earlier):
        return None
    faults = [f"{name} fails ({fault})" for name, fault in own.items() if fault]
    faults += [f"the earlier test {name} now fails ({fault})" for name, fault in earlier if fault]
    figures = {"new_tests": len(own), "earlier_tests": len(earlier), "failed": len(faults)}
    if faults:
        return Verdict(UNIT_TESTS, False, f"{'; '.join(faults[:_MOST_FAULTS_NAMED])}.", figures)
    return Verdict(UNIT_TESTS, True, f"{len(own)} new and {len(earlier)} earlier pass.", figures)


def _earlier(
    sandbox: Sandbox, candidate: Skill, lineage: Lineage
) -> Iterator[tuple[str, str | None]]:
    """How the candidate fares on each earlier test that binds, as that test was then written."""
    suites = [skill.tests for skill in (lineage.current, *lineage.earlier)]
    for index, suite in enumerate(suites):
        if suite not in suites[:index]:
            before = scripts.test(sandbox, lineage.current.resources, suite, suite)
            after = scripts.test(sandbox, candidate.resources, suite, suite)
            for name in (name for name, fault in before.items() if fault is None):
                unloaded = after.get(f"{name.partition('::')[0]}::import", "it did not run")
                yield name, after.get(name, unloaded)


def prints_otherwise(sandbox: Sandbox, candidate: Skill, success: Precedent) -> bool:
    """Whether a script call that led to a success now prints something else."""
    for step in success.steps:
        if "run" in step.request:
            output = scripts.run(sandbox, candidate.resources, *command(step.request), Access())
            if describe_output(output) != step.result:
                return True
    return False


def same_outputs(successes: Sequence[Precedent], changed: Sequence[Precedent]) -> Verdict | None:
    """What stands in for `rerun` with no model. None if no past success ran a script."""
    scripted = sum(any("run" in step.request for step in one.steps) for one in successes)
    if not scripted:
        return None
    kept = scripted - len(changed)
    reason = f"Its scripts print what they did in {kept} of {scripted} past successes."
    return Verdict(RERUN, not changed, reason, {"kept": kept})
