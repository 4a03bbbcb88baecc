"""The team's answer to a counterexample: the critic routes it, and each owner patches its part."""

from dataclasses import replace

from pydantic import Field

from minutebook.memory.items import Item
from minutebook.memory.model import Model
from minutebook.memory.replies import python_answer
from minutebook.memory.rulebook.llm.edits import Edits, edited
from minutebook.memory.rulebook.proposer import Brief, Owner, ProposerError, Reflection, Rulebook
from minutebook.memory.rulebook.source.patches import patched
from minutebook.memory.rulebook.team import workspace
from minutebook.memory.rulebook.team.rehearser import Rehearser
from minutebook.memory.rulebook.team.roles import Roles
from minutebook.memory.rulebook.team.workspace import DEFINES, Library, NoteEdits
from minutebook.memory.sandbox import Sandbox

_PURPOSES = {"observer": "observe", "simulator": "simulate"}
_MISSES_TESTED = 20


class _Routing(NoteEdits):
    reasoning: str
    owners: list[Owner] = Field(min_length=1)


def patch(model: Model, sandbox: Sandbox, library: Library, brief: Brief) -> Reflection:
    """After a refused patch, the owners go on from that patch's draft."""
    roles = Roles(model, brief, library)
    drafts = [a.rulebook for a in brief.attempts if a.rulebook and a.rulebook.executable]
    draft = drafts[-1] if drafts else brief.rulebook
    routing = _route(sandbox, brief, draft)
    if drafts:
        shown = {"rules": draft.rules, "executable": draft.executable}
        routing, _ = roles.ask("criticise", _Routing, finding=routing.reasoning, **shown)
    notes = routing.items("critic")

    rules, parts = draft.rules, workspace.parts(draft.executable)
    owners = tuple(owner for owner in DEFINES if owner in routing.owners or owner not in parts)
    said = [f"Critic: {routing.reasoning}"]
    for owner in owners:
        edits, reply = roles.ask(
            _PURPOSES[owner],
            Edits,
            rules=rules,
            parts=parts,
            has_part=owner in parts,
            executable=draft.executable,
            said=said,
        )
        code = python_answer(reply, defines=DEFINES[owner][0])
        parts[owner] = patched(parts.get(owner), code, DEFINES[owner])
        workspace.check_part(owner, parts[owner])
        rules = _edited_by(owner, rules, edits)
        said.append(f"{owner.capitalize()}: {edits.reasoning}")
    return Reflection(
        "repair" if rules == brief.rulebook.rules else "revise",
        "\n".join(said),
        rules,
        executable=workspace.joined(parts),
        owners=owners,
        notes=tuple(notes),
        retired=tuple(routing.retire),
    )


def _route(sandbox: Sandbox, brief: Brief, draft: Rulebook) -> _Routing:
    """Decide which owner must fix a miss.

    It is the observer if `draw(parse(obs))` does not reproduce an observation. Otherwise it is the
    simulator, which also owns the goal and `plan`.
    """
    if workspace.parts(draft.executable).keys() != DEFINES.keys():
        return _Routing(reasoning="The team has written no executable yet.", owners=[*DEFINES])
    missed = (brief.attempts[-1].misses if brief.attempts else ()) or brief.misses
    seen = [o for m in missed[-_MISSES_TESTED:] for o in (m.transition.before, m.transition.after)]
    seen += [brief.impasse.present] if brief.impasse else []
    if misread := Rehearser(sandbox, draft.executable, ()).misread(seen):
        reasoning = (
            f"`draw(parse(obs))` differs from `obs` for {misread} of the {len(seen)} observations "
            "around the fault. The observer mends that, and the simulator follows."
        )
        return _Routing(reasoning=reasoning, owners=[*DEFINES])
    reasoning = (
        "The observer reproduces all that was seen, so the fault is in the dynamics or goal."
    )
    if brief.impasse:
        reasoning += " The agent is stuck: correct the goal, or write or mend `plan(state)`."
    return _Routing(reasoning=reasoning, owners=["simulator"])


def _edited_by(owner: Owner, rules: tuple[Item, ...], edits: Edits) -> tuple[Item, ...]:
    """An owner may edit its own rules, and take over those that have no owner."""
    touched = {*edits.remove, *(rule.name for rule in edits.rules)}
    for rule in rules:
        if rule.name in touched and (other := workspace.author(rule)) not in (None, owner):
            raise ProposerError(f"the {owner} edits the rule {rule.name!r}, which is the {other}'s")
    return tuple(
        replace(rule, data={"role": owner}) if rule.name in touched else rule
        for rule in edited(rules, edits)
    )
