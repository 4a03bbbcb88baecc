"""Applies a model's edits to rules. A rule that the model does not mention stays as it is."""

import re
from dataclasses import replace
from typing import Annotated, TypeAlias

from pydantic import BaseModel, StringConstraints

from minutebook.memory.items import Item
from minutebook.memory.rulebook.proposer import EXECUTABLE, RULE, ProposerError

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_NAME_CHARACTERS = 64

Text: TypeAlias = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)
]


class Named(BaseModel):
    name: str
    text: Text


class Edits(BaseModel):
    reasoning: str = ""
    rules: list[Named] = []
    remove: list[str] = []


def edited(draft: tuple[Item, ...], edits: Edits) -> tuple[Item, ...]:
    rules = {rule.name: rule for rule in draft}
    written = [rule.name for rule in edits.rules]
    for name in edits.remove:
        if name not in rules:
            raise ProposerError(f"the reply removes {name[:_NAME_CHARACTERS]!r}, which is no rule")
    for rule in edits.rules:
        if written.count(rule.name) > 1 or rule.name in edits.remove:
            raise ProposerError(f"the reply edits {rule.name[:_NAME_CHARACTERS]!r} twice")
        if rule.name not in rules:
            check_name(rule.name, RULE)
            rules[rule.name] = Item(RULE, rule.name, rule.text)
        elif rule.text != rules[rule.name].text.strip():
            # The data was the old text in another form.
            rules[rule.name] = replace(rules[rule.name], text=rule.text, data=None)
    return tuple(rules[name] for name in sorted(rules.keys() - edits.remove))


def check_name(name: str, kind: str) -> None:
    if name == EXECUTABLE or len(name) > _NAME_CHARACTERS or not _NAME.fullmatch(name):
        raise ProposerError(
            f"{name[:_NAME_CHARACTERS]!r} cannot name a {kind}: use up to {_NAME_CHARACTERS} "
            f"lower-case letters, digits and hyphens, and not {EXECUTABLE!r}"
        )
