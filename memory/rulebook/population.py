"""A population: several rulebooks on one history. Members count from 1.

The first is the agent's own rulebook. The others are its rivals, whose items have another kind or
name, so that one version of memory holds them all.
"""

import zlib
from collections.abc import Collection
from dataclasses import replace

from minutebook.memory.items import Item, item_key
from minutebook.memory.rulebook.proposer import EXECUTABLE, RULE

RIVAL = "rival"
LARGEST = 16
_MAX_BIAS = 0.4
"""By what share of its price a rival may favour or shun a part of a rule."""


def executable(member: int, source: str) -> Item:
    return Item(EXECUTABLE, EXECUTABLE if member == 1 else f"{RIVAL}-{member}", source)


def executable_key(member: int) -> str:
    return item_key(EXECUTABLE, executable(member, "").name)


def rule_kind(member: int) -> str:
    return RULE if member == 1 else RIVAL


def author(changed: Collection[str]) -> int:
    """Return the member whose executable changed, if just one did, and otherwise 1."""
    members = [n for n in range(1, LARGEST + 1) if executable_key(n) in changed]
    return members[0] if len(members) == 1 else 1


def stored(member: int, rule: Item) -> Item:
    """Convert a member's rule to the item that memory holds. `plain` is the inverse."""
    return rule if member == 1 else replace(rule, kind=RIVAL, name=f"{member}/{rule.name}")


def plain(rule: Item) -> Item:
    """A stored rule as its proposer and its executable know it."""
    if rule.kind != RIVAL:
        return rule
    return replace(rule, kind=RULE, name=rule.name.partition("/")[2])


def owner(rule: Item) -> int:
    return int(rule.name.partition("/")[0]) if rule.kind == RIVAL else 1


def bias(member: int, part: object) -> float:
    """Return a fixed pseudo-random factor on what a part of a rule costs a member.

    Where several rules fit the evidence, members then choose different ones.
    """
    if member == 1:
        return 1.0
    draw = zlib.crc32(repr((part, member * 7919)).encode()) % 1009 / 1008
    return 1 + _MAX_BIAS * (2 * draw - 1)
