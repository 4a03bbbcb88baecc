"""A schema's content. Its text is the only copy, so a person may edit it like any other item."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

_HEADINGS = {"template": "Template:", "heuristics": "Heuristics:", "mistakes": "Mistakes to avoid:"}
_OPERATOR = re.compile(r"\AOperator:[ \t]*(\S[^\n]*)")
_ENTRY = re.compile(r"(?:[-*]|\d+\.) +(.+)")

MAX_ADVICE = 8
"""How many heuristics, and how many mistakes, learning lets a schema hold."""


@dataclass(frozen=True, slots=True)
class Content:
    description: str
    operator: str | None = None
    """None for a schema that is a candidate for every problem."""
    template: tuple[str, ...] = ()
    heuristics: tuple[str, ...] = ()
    mistakes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Content":
        """Parse any text. Whatever is not an entry under a known heading is the description."""
        text = text.strip()
        operator = _OPERATOR.match(text)
        fields = {heading: field for field, heading in _HEADINGS.items()}
        entries: dict[str, list[str]] = {field: [] for field in _HEADINGS}
        description, field = [], None
        for line in text[operator.end() if operator else 0 :].split("\n"):
            if line.strip() in fields:
                field = fields[line.strip()]
            elif field and (entry := _ENTRY.fullmatch(line.strip())):
                entries[field].append(entry[1])
            else:
                description.append(line)
        return cls(
            "\n".join(description).strip(),
            operator[1].strip() if operator else None,
            **{field: tuple(found) for field, found in entries.items()},
        )

    @property
    def text(self) -> str:
        lists = {
            "template": [f"{n}. {step}" for n, step in enumerate(self.template, 1)],
            "heuristics": [f"- {entry}" for entry in self.heuristics],
            "mistakes": [f"- {entry}" for entry in self.mistakes],
        }
        parts = [f"Operator: {self.operator}" if self.operator else "", self.description]
        parts += ["\n".join([_HEADINGS[field], *lines]) for field, lines in lists.items() if lines]
        return "\n\n".join(filter(None, parts))

    def advised(self, heuristics: Iterable[str] = (), mistakes: Iterable[str] = ()) -> "Content":
        """Return the content with more advice. A full list drops its oldest entries."""
        return replace(
            self,
            heuristics=_extended(self.heuristics, heuristics),
            mistakes=_extended(self.mistakes, mistakes),
        )


def _extended(old: tuple[str, ...], new: Iterable[str]) -> tuple[str, ...]:
    known = {entry.casefold() for entry in old}
    fresh = {entry.casefold(): entry for entry in new if entry.casefold() not in known}
    return (*old, *fresh.values())[-max(MAX_ADVICE, len(old)) :]
