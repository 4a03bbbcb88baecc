"""The gates that a skill must pass: its tests, old and new, and then its tasks, rerun."""

from collections.abc import Iterator, Sequence

from minutebook.memory.gates import RERUN, Verdict
from minutebook.memory.sandbox import Access, Sandbox
from minutebook.memory.skills import scripts
from minutebook.memory.skills.acting import command, describe_output
from minutebook.memory.skills.past_tasks import PastTask
from minutebook.memory.skills.skill import Skill

UNIT_TESTS = "unit-tests"

_MAX_FAULTS_NAMED = 5


def unit_tests(
    sandbox: Sandbox, candidate: Skill, replaced: Sequence[Sequence[Skill]]
) -> Verdict | None:
    """Every new test must pass, and each earlier one that the skill in force passes.

    Each of `replaced` is a skill in force, followed by its ancestors, whose tests count even if a
    later revision dropped them. Return None if there is no test.
    """
    known = [skill.tests for lineage in replaced for skill in lineage]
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
        return Verdict(UNIT_TESTS, False, f"{'; '.join(faults[:_MAX_FAULTS_NAMED])}.", figures)
    return Verdict(UNIT_TESTS, True, f"{len(own)} new and {len(earlier)} earlier pass.", figures)


def _earlier(
    sandbox: Sandbox, candidate: Skill, lineage: Sequence[Skill]
) -> Iterator[tuple[str, str | None]]:
    """Yield how the candidate fares on each earlier test that binds, as it was then written."""
    suites = [skill.tests for skill in lineage]
    for index, suite in enumerate(suites):
        if suite not in suites[:index]:
            before = scripts.test(sandbox, lineage[0].resources, suite, suite)
            after = scripts.test(sandbox, candidate.resources, suite, suite)
            for name in (name for name, fault in before.items() if fault is None):
                unloaded = after.get(f"{name.partition('::')[0]}::import", "it did not run")
                yield name, after.get(name, unloaded)


def changes_output(sandbox: Sandbox, candidate: Skill, success: PastTask) -> bool:
    """Whether a script call that led to a success now prints something else."""
    for call in success.script_calls:
        output = scripts.run(sandbox, candidate.resources, *command(call.request), Access())
        if describe_output(output) != call.result:
            return True
    return False


def same_outputs(successes: Sequence[PastTask], changed: Sequence[PastTask]) -> Verdict | None:
    """Judge a skill with no model. Return None if no past success ran a script."""
    scripted = sum(bool(success.script_calls) for success in successes)
    if not scripted:
        return None
    kept = scripted - len(changed)
    reason = f"Its scripts print what they did in {kept} of {scripted} past successes."
    return Verdict(RERUN, not changed, reason, {"kept": kept})
