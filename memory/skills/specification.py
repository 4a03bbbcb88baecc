"""Writing SKILL.md as the Agent Skills specification has it, strictly, and with nothing lost.

What the specification has no place for moves into `metadata`.
"""

import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

import yaml

from minutebook.events.encoding import Json, as_text
from minutebook.memory.skills import frontmatter
from minutebook.memory.skills.skill import Skill

_LONGEST_NAME = 64
_LONGEST = {"description": 1024, "compatibility": 500}
_FIELDS = ("name", "description", "license", "compatibility", "allowed-tools")
_ADVANCED_YAML = (
    yaml.FlowMappingStartToken,
    yaml.FlowSequenceStartToken,
    yaml.AnchorToken,
    yaml.TagToken,
)


@dataclass(frozen=True, slots=True)
class Strict:
    name: str
    """The skill's valid name, which is also its folder's."""
    text: str
    faults: list[str]
    """How the skill broke the specification, and what was done about each."""


@dataclass
class _Header:
    """The frontmatter, as it is being corrected."""

    fields: dict[str, Json]
    metadata: dict[str, Json] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def keep(self, key: str, value: Json, fault: str) -> None:
        while key in self.metadata:
            key += "-original"
        self.metadata[key] = value
        self.faults.append(f"{fault}; it is kept as metadata.{key}")

    def identify(self, name: str, description: str) -> None:
        if (given := self.fields.get("name")) is None:
            self.faults.append(f"it has no name; it is now {name!r}")
        elif given != name:
            self.keep("original-name", given, f"its name had to become {name!r}")
        self.fields["name"] = name
        if not frontmatter.line(self.fields.get("description")):
            self.fields["description"] = description
            self.faults.append("it has no description; its first words stand in")

    def move_extras(self) -> None:
        """Move unknown fields, and the whole of overlong ones, into the metadata."""
        if isinstance(given := self.fields.pop("metadata", {}), dict):
            self.metadata |= given
        elif given:
            self.keep("metadata", given, "metadata is not a mapping")
        for key in [key for key in self.fields if key not in _FIELDS]:
            self.keep(key, self.fields.pop(key), f"{key!r} is not a field of the specification")
        for key, longest in _LONGEST.items():
            if len(whole := as_text(self.fields.get(key, ""))) > longest:
                self.fields[key] = whole[: longest - 1] + "…"
                self.keep(f"full-{key}", whole, f"its {key} is over {longest:,} characters")


def strict(skill: Skill, taken: Collection[str] = ()) -> Strict:
    """Rewrite a skill to meet the specification. One that already does is left unchanged."""
    fields, body = frontmatter.parse(skill.text)
    header, name = _Header(fields), _unused(slug(skill.name), taken)
    header.move_extras()
    header.identify(name, skill.description)
    if not header.faults and _is_plain(skill.text, [*fields.values(), *header.metadata.values()]):
        return Strict(name, skill.text, [])
    faults = header.faults or ["its frontmatter is not strict YAML; it is quoted anew"]
    return Strict(name, _written(fields, header.metadata) + body, faults)


def slug(name: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower())
    return "-".join(words)[:_LONGEST_NAME].strip("-") or "skill"


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name[: _LONGEST_NAME - 6].strip('-')}-{number}" for number in count(2))
    return name if name not in taken else next(one for one in numbered if one not in taken)


def _is_plain(text: str, values: list[Json]) -> bool:
    """Whether every known reader accepts it. One of them ends the header at any three dashes."""
    header, _ = frontmatter.split(text)
    if not text.startswith(f"---\n{header}---") or "---" in header or "\t" in header:
        return False
    same = frontmatter.mapping(header) == frontmatter.parse(text)[0]
    if not same or not all(isinstance(v, str) for v in values):
        return False
    tokens = list(yaml.scan(header))
    keys = sum(isinstance(token, yaml.KeyToken) for token in tokens)
    none_repeated = keys == len(values) + bool(re.search("^metadata:", header, re.M))
    return none_repeated and not any(isinstance(token, _ADVANCED_YAML) for token in tokens)


def _written(fields: dict[str, Json], metadata: dict[str, Json]) -> str:
    if isinstance(tools := fields.get("allowed-tools"), list):
        fields = fields | {"allowed-tools": " ".join(map(as_text, tools))}
    lines = [f"{key}: {_quoted(fields[key])}" for key in _FIELDS if key in fields]
    if metadata:
        lines += ["metadata:", *(f"  {_quoted(k)}: {_quoted(v)}" for k, v in metadata.items())]
    return "\n".join(["---", *lines, "---\n"])


def _quoted(value: Json) -> str:
    text = as_text(value)
    if re.fullmatch(r"[^\W\d_][\w-]*", text) and "---" not in text and yaml.safe_load(text) == text:
        return text
    quoted = yaml.safe_dump(text, default_style='"', width=math.inf, allow_unicode=True)
    return re.sub("(?<=--)-", r"\\x2d", quoted.rstrip("\n"))
