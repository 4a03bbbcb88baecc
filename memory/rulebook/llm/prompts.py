"""The templates of a rulebook's prompts. For tools, some are replaced by their own."""

from functools import cache

from minutebook.memory.prompts import Prompts
from minutebook.memory.rulebook import tools


@cache
def prompts(*, of_tools: bool) -> Prompts:
    return Prompts(tools.__name__, __package__) if of_tools else Prompts(__package__)
