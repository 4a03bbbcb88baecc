"""Shares out a recall's places, so that one sort of item does not crowd out another."""

from dataclasses import replace
from typing import TypeAlias

from minutebook.memory.items import Revision
from minutebook.memory.rulebook.proposer import RULE
from minutebook.memory.skills.skill import SKILL
from minutebook.projections.rulebook import rulebooks, tools
from minutebook.projections.search.scope import Ranker, Scope

Found: TypeAlias = list[tuple[Revision, float]]


def fill(scope: Scope, ranker: Ranker, k: int) -> Found:
    """Return up to `k` hits, best first.

    The subject's own items have first claim on half of the places. Unless skills are asked for,
    they get only those that nothing else fills. Rules of tools get none: no gate has checked what
    they would do to a prompt.
    """
    found = scope.checked(ranker, k)
    has_rules = scope.kind is None and any(revision.item.kind == RULE for revision, _ in found)
    if has_rules and tools.is_world(scope.memory):
        of_tools = {rule.position for rule in rulebooks.at(scope.memory, scope.version).rules}
        scope = replace(scope, dropped=scope.dropped | of_tools)
        found = scope.checked(ranker, k)
    claims = found
    if len(found) < k:  # Nothing was left out.
        return found
    if scope.kind is None and any(revision.item.kind == SKILL for revision, _ in found):
        scope = replace(scope, without=scope.without | {SKILL})
        claims = scope.checked(ranker, k) + found
    own = sum(revision.item.subject is not None for revision, _ in claims[:k])
    if own < k // 2 and (personal := scope.personal()):
        claims = personal.checked(ranker, k // 2) + claims
    chosen = list({revision.position: (revision, score) for revision, score in claims}.values())
    return sorted(chosen[:k], key=lambda hit: -hit[1])
