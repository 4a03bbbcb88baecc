"""The gates for a team's notes and strategies."""

from collections.abc import Iterable

from minutebook.events.types.meetings import Motion
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Item
from minutebook.memory.rulebook.checking.selection import WINS
from minutebook.memory.rulebook.evidence import Episode, Evidence
from minutebook.memory.rulebook.team import workspace
from minutebook.memory.rulebook.team.rehearser import Rehearser


def ownership(replaced: Iterable[Item]) -> Verdict:
    """The team may rewrite or retire only what the team wrote."""
    if foreign := [item.name for item in replaced if workspace.author(item) is None]:
        return Verdict("ownership", False, f"The team did not write {', '.join(foreign)}.")
    return Verdict("ownership", True, "It changes only what is the team's.")


def citation(cited: set[int], evidence: set[int]) -> Verdict:
    """A note need not be true, but the evidence that it cites must exist."""
    if invented := sorted(cited - evidence):
        return Verdict("citation", False, f"Position {invented[0]} is no evidence.")
    return Verdict("citation", True, "All that it cites is evidence.", {"cited": len(cited)})


def rehearsal(
    rehearser: Rehearser, motion: Motion, new: Item, old: Item | None, evidence: Evidence
) -> Verdict:
    """A strategy must work where it was proposed, and still win what its last revision won."""
    if motion.objection:
        return Verdict("rehearsal", False, motion.objection)

    def wins(strategy: Item, episode: Episode) -> bool:
        start = Episode(episode.position, episode.start, ())
        fresh = Motion(role=motion.role, origin="strategy")
        codes = workspace.programs([strategy]).values()
        return any(rehearser.rehearse(fresh, start, code).wins for code in codes)

    won = [episode for episode in evidence.episodes if episode.won]
    held = [episode for episode in won[-WINS:] if old and wins(old, episode)]
    if broken := [episode.position for episode in held if not wins(new, episode)]:
        reason = f"Unlike its last revision, it does not win the episode at position {broken[0]}."
        return Verdict("rehearsal", False, reason)
    return Verdict("rehearsal", True, f"It runs here. {motion.forecast}", {"kept": len(held)})
