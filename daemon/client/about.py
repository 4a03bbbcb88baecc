"""Whom the decisions made in a block are about."""

from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class About:
    """What `Agent.about` yields."""

    subject: str | None = None
    conversation: str | None = None
    within: object = field(default=None, repr=False)
    """The recorder of the handler that began the block, if one did."""
    decisions: list[str] = field(default_factory=list)
    """The ids of the decisions made in the block so far, oldest first."""


blocks: ContextVar[dict[str, About]] = ContextVar("about")
"""The innermost block of each agent, by its name."""


def current(agent: str) -> About:
    return blocks.get({}).get(agent) or About()
