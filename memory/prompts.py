"""Prompts: Jinja templates that live beside the code that uses them."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from minutebook.memory.model import Message, Request


class Prompts:
    """A package's templates. `PURPOSE.jinja` has a `system` block and a `user` block."""

    def __init__(self, package: str, *others: str) -> None:
        """Its templates may include those of the other packages."""
        self._environment = Environment(
            loader=ChoiceLoader([PackageLoader(name, ".") for name in (package, *others)]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.filters["fenced"] = fenced

    def request(self, purpose: str, sources: tuple[int, ...] = (), **values: object) -> Request:
        template = self._environment.get_template(f"{purpose}.jinja")
        system, user = (
            "".join(template.blocks[role](template.new_context(values))).strip()
            for role in ("system", "user")
        )
        return Request(purpose, (Message("system", system), Message("user", user)), sources)


def fenced(text: str, language: str = "") -> str:
    """Quote text in a code fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
