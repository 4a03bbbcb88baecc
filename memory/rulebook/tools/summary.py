"""What a prompt shows of the tool calls: a table, and examples of each sort of result."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from minutebook.events.encoding import Json, as_text
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.checking.trial import Trial
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.proposer import Brief, Miss
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.tools import scoring
from minutebook.memory.rulebook.tools.calls import fails

_ROOM, _LONGEST_VALUE = 150_000, 5_000
"""In characters."""
_MAX_PER_READ, _MAX_PER_KIND = 1, 14
_NOVEL = 0.4
"""A result reads something unseen if over this share of its values has not come up before."""


@dataclass(frozen=True)
class _Example:
    miss: Miss
    earlier: Sequence[Transition]
    is_wrong: bool


class CallSummary:
    """It shows what the latest draft misses, or else the rulebook in force."""

    def __init__(self, brief: Brief) -> None:
        drafts = [one for one in brief.attempts if one.rulebook and one.rulebook.executable]
        trial, self.attempts = Trial(), brief.attempts
        missed = {m.transition.position: m for m in (drafts[-1] if drafts else brief).misses}
        for step in brief.evidence.transitions():
            predicted = miss.observation if (miss := missed.get(step.position)) else step.after
            trial.mark(step, {"observation": predicted, "outcome": "playing", "rules": []})
        self.scores = scoring.by_tool(brief.evidence, trial)
        self.examples: list[str] = []
        self._shown: set[int] = set()
        self._names: dict[str, int] = {}
        """The position at which each long result has been shown."""
        room = _ROOM
        for example in _examples(brief, missed, trial):
            if room > 0:
                self.examples.append(self._text(example))
                room -= len(self.examples[-1])

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(sorted(self._shown))

    def _text(self, example: _Example) -> str:
        """Show a call after those earlier ones that bear on it, which share an id with it."""
        step, predicted = example.miss.transition, example.miss.observation
        ids = _ids(step.action)
        ids |= _ids(step.after)
        related = [one for one in example.earlier if ids & (_ids(one.action) | _ids(one.after))]
        left_out = len(example.earlier) - len(related)
        lines = [f"({left_out} earlier calls share no id with it, and are left out)"] * bool(
            left_out
        )
        lines += [self._line(one, _narrowed(one.after, ids)) for one in related]
        lines.append(f"THE CALL {self._line(step, step.after)}")
        if predicted != UNKNOWN:
            difference = observations.describe_miss(predicted, "", step.after, "")
            lines.append(f"{'WRONG' if example.is_wrong else 'In part unknown'}: {difference}")
        return "\n".join(lines)

    def _line(self, step: Transition, result: Json) -> str:
        self._shown.add(step.position)
        text = observations.compact(result)
        if len(text) > 200 and self._names.setdefault(text, step.position) != step.position:
            text = f"the same as #{self._names[text]}"
        elif len(text) > _LONGEST_VALUE:
            text = f"{text[:_LONGEST_VALUE]}… (cut short)"
        arguments = observations.compact(step.action["arguments"])[:_LONGEST_VALUE]
        return f"#{step.position} {step.action['name']}({arguments})\n  -> {text}"


def _examples(brief: Brief, missed: dict[int, Miss], trial: Trial) -> Iterator[_Example]:
    """Yield the wrong predictions, and then the unknown. The sorts of result take turns."""
    groups = defaultdict[tuple[bool, bool, str, str], dict[str, _Example]](dict)
    for episode in reversed(brief.evidence.episodes):
        known: set[str] = set()
        for index, step in enumerate(episode.transitions):
            known |= _values(step.action)
            values, is_wrong = _values(step.after), trial.matches[step.position] == "wrong"
            is_read = not fails(step.after) and len(values - known) > _NOVEL * len(values)
            known |= values
            if step.position in missed and step.position not in brief.evidence.outdated:
                error = re.sub(r"\S*\d\S*", "", as_text(step.after)) if fails(step.after) else ""
                alike = groups[is_wrong, is_read and not is_wrong, step.action["name"], error[:80]]
                example = _Example(missed[step.position], episode.transitions[:index], is_wrong)
                alike.setdefault(as_text([step.action, step.after]), example)
    for wanted in (True, False):
        lists = [
            _spread(list(alike.values()), _MAX_PER_READ if is_read else _MAX_PER_KIND)
            for (is_wrong, is_read, *_), alike in sorted(groups.items())
            if is_wrong == wanted
        ]
        yield from filter(None, chain.from_iterable(zip_longest(*lists)))


def _spread(examples: list[_Example], most: int) -> list[_Example]:
    """Take some from all through the log. Those that bring a new id come first."""
    seen: set[str] = set()
    fresh: list[_Example] = []
    others: list[_Example] = []
    for example in examples:
        ids = _ids(example.miss.transition.action)
        (others if ids <= seen else fresh).append(example)
        seen |= ids
    return [*fresh[:: max(1, len(fresh) // most)], *others][:most]


def _values(value: Json) -> set[str]:
    return {as_text(leaf) for _, leaf in observations.leaves(value)}


def _ids(value: Json) -> set[str]:
    """Return the values that could be ids: short, with a digit, and not a date or an amount."""
    return {
        str(leaf)
        for path, leaf in observations.leaves(value)
        if (isinstance(leaf, str) and re.fullmatch(r"(?!\d{4}-\d\d|\d\d:)(?=.*\d)\S{1,80}", leaf))
        or (path and re.search(r"(?i)(^|_)id$|^argument|^order$", str(path[-1])))
    }


def _narrowed(result: Json, ids: set[str]) -> Json:
    """Of a long list, keep the items that bear on a call."""
    if not (isinstance(result, list) and len(result) > 2):
        return result
    kept = [item for item in result if ids & _ids(item)][:4]
    return [*kept, f"… and {len(result) - len(kept)} more"] if len(kept) < len(result) else result
