"""The before-and-after comparison that every gate which reruns cases uses. No I/O.

A case is rerun without the change and with it. Where the right answers are exact, as with a
verified problem, one broken case fails the change. Where they are people's feedback, some labels
are wrong, and a good change seems to break the cases that carry them. So there the fixes must
significantly outnumber the breaks, and the breaks must be no more than wrong labels explain.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from math import comb, log, sqrt

from minutebook.events.types.learning import Figures
from minutebook.memory.gates import Verdict

WRONG_LABELS = 0.1
"""The share of feedback that is assumed to be mistaken."""
MAX_PER_SUBJECT = 3
"""How many of one customer's scores may count in favour of a change."""
MIN_SUBJECTS = 3
"""How many subjects a general change must fix cases for, unless a reviewer confirms a fix."""
MIN_UNHARMED = 10
"""How many good cases must stay good under a merge, which needs no fix."""
UNSUPPORTED = f"Fewer than {MIN_SUBJECTS} subjects' feedback supports it, and no reviewer's."
SMALL_SAMPLE = "The good decisions that were not rerun could hide more breaks than it has fixes."

_FIRST_LOOK_LEVEL = 0.1
"""The significance level of the sign test."""
_LATER_LOOK_ODDS, _GOOD_CHANGE_SHARE = 16, 5 / 6
"""Later looks use Wald's sequential test, whose error does not grow with their number. The
evidence must be 16 times likelier if 5 in 6 of the changed cases are fixes, than if half are."""
_NOISE_LEVEL = 0.005
"""Wrong labels do not explain a number of breaks that they would cause more rarely than this."""
_DISPUTED = "It breaks a case that only a customer's feedback calls right."
_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class Trial:
    """Whether one case came out well without a change, and with it. None means unknown."""

    name: str
    before: bool | None
    after: bool | None
    subject: Hashable = None
    """Who gave its label. With None, the case counts as a subject of its own."""
    confirmed: bool = False
    """Whether a reviewer gave its label."""
    weight: float = 1.0
    """How many cases it stands for, if it is one of a sample."""
    off_record: bool = False
    """Whether the change makes it need a call that is not on record, which nothing can check."""

    @property
    def fixed(self) -> bool:
        return self.before is False and self.after is True

    @property
    def broken(self) -> bool:
        return self.before is True and self.after is False


class Comparison:
    """The trials of one change, counted."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials = trials
        self.fixes = [trial for trial in trials if trial.fixed]
        self.breaks = [trial for trial in trials if trial.broken]
        self.unknown = [trial for trial in trials if None in (trial.before, trial.after)]
        self.lost = [trial for trial in self.unknown if trial.before or trial.off_record]
        """Good cases that become unknown, and any that the change sends off the record."""
        self.unharmed = [trial for trial in trials if trial.before and trial.after]

    @property
    def figures(self) -> Figures:
        counted = {"fixes": self.fixes, "breaks": self.breaks, "unknown": self.unknown}
        return {name: len(trials) for name, trials in (counted | {"reruns": self.trials}).items()}

    def __str__(self) -> str:
        fixes, breaks, unknown, reruns = self.figures.values()
        text = f"fixes {fixes}, breaks {breaks}, {unknown} unknown, of {reruns} rerun."
        if (reached := round(weight(self.trials))) > reruns:
            text += f" They are a sample of the {reached:,} that it reaches."
        if self.breaks:
            text += f" It breaks {_named(self.breaks)}."
        if self.lost:
            text += f" With it, the outcome of {_named(self.lost)} cannot be told."
        return text


def exact(gate: str, failures: Iterable[Trial], successes: Iterable[Trial]) -> Verdict | None:
    """Pass a change that fixes one of the failures, if there are any, and keeps every success.

    A success with a subject is only that customer's word, so breaking it calls for a person.
    The trials are run only as far as the verdict needs them. Return None if there are none.
    """
    trials = []
    for trial in failures:
        trials.append(trial)
        if trial.fixed:
            break
    else:
        if trials:
            return Verdict(gate, False, f"It still fails {_named(trials)}.", _figures(trials))
    for trial in successes:
        trials.append(trial)
        if not trial.after and trial.subject is None:
            reason = f"It breaks a past success: {trial.name}."
            return Verdict(gate, False, reason, _figures(trials))
    found = Comparison(trials)
    review = _DISPUTED if found.breaks or found.lost else ""
    return Verdict(gate, not review, str(found), found.figures, review=review) if trials else None


def noisy(
    gate: str, found: Comparison, *, first_look: bool, personal: bool, merges: bool
) -> Verdict:
    """Judge a change by feedback that may be wrong.

    A `personal` change touches only one subject's own items. One that `merges` items answers no
    feedback. `first_look` is false if the change has been found short of evidence before.
    """
    fixes, breaks = _capped(found.fixes), len(found.breaks)
    gains = _outnumber(fixes, breaks, first_look) or (personal and bool(fixes) and not breaks)
    capped_breaks = _capped(found.breaks)
    harms = _beyond_noise(len(found.fixes), capped_breaks) or (breaks >= 2 and not fixes)
    # One customer's labels can make a general change wait, and cannot refuse it.
    harms = harms and (personal or len(by_labeller(found.breaks)) > 1)
    confirmed = any(trial.confirmed for trial in found.breaks)
    if (harms and not _outnumber(fixes, capped_breaks, True)) or (confirmed and not gains):
        return Verdict(gate, False, str(found), found.figures)

    harmless = merges and not breaks and _capped(found.unharmed) >= MIN_UNHARMED
    if found.lost:
        review = "It sends decisions where no rerun can follow."
    elif confirmed:
        review = "It breaks a decision that a reviewer confirmed."
    elif 2 * len(found.unknown) > len(found.trials):
        review = "Most of the decisions that it reaches cannot be rerun or scored."
    elif not (gains or harmless):
        more = next(n for n in count(1) if _outnumber(fixes + n, breaks, False))
        review = f"There is too little evidence so far that it helps. Fixes still needed: {more}."
    elif _beyond_noise(fixes, breaks) or 2 * weight(found.breaks) > weight(found.fixes):
        review = "It breaks more decisions than wrong feedback would explain."
    elif not (personal or harmless or _has_support(found.fixes)):
        review = UNSUPPORTED
    elif not harmless and _most_breaks(found) >= weight(found.fixes):
        review = SMALL_SAMPLE
    else:
        review = ""
    return Verdict(gate, not review, str(found), found.figures, review=review)


def by_labeller(trials: Iterable[Trial]) -> Counter[Hashable]:
    """Count trials by who labelled them. Each trial of a reviewer's counts as its own labeller."""
    return Counter(t.name if t.confirmed or t.subject is None else (t.subject,) for t in trials)


def _capped(trials: Iterable[Trial]) -> int:
    """Count trials, with at most `MAX_PER_SUBJECT` for each customer."""
    return sum(min(n, MAX_PER_SUBJECT) for n in by_labeller(trials).values())


def _has_support(fixes: Sequence[Trial]) -> bool:
    return len(by_labeller(fixes)) >= MIN_SUBJECTS or any(trial.confirmed for trial in fixes)


def _outnumber(fixes: int, breaks: int, first_look: bool) -> bool:
    """Whether fixes significantly outnumber breaks: by the sign test first, then by Wald's."""
    if first_look:
        return _at_least(fixes, fixes + breaks, 0.5) <= _FIRST_LOOK_LEVEL
    for_it, against = log(2 * _GOOD_CHANGE_SHARE), log(2 * (1 - _GOOD_CHANGE_SHARE))
    return fixes * for_it + breaks * against >= log(_LATER_LOOK_ODDS)


def _most_breaks(found: Comparison) -> float:
    """Return the most breaks that there may be, at about 95%, with the cases not sampled."""
    others = max((trial.weight for trial in found.trials if trial.before), default=1) - 1
    drawn = sum(trial.weight > 1 for trial in found.breaks)
    return len(found.breaks) + others * (drawn + 2 * sqrt(drawn) + 3)


def _beyond_noise(fixes: int, breaks: int) -> bool:
    """Whether there are more breaks than wrong labels explain."""
    return _at_least(breaks, fixes + breaks, WRONG_LABELS) < _NOISE_LEVEL


def _at_least(least: int, trials: int, chance: float) -> float:
    """Return the upper tail of the binomial distribution."""
    return sum(
        comb(trials, n) * chance**n * (1 - chance) ** (trials - n) for n in range(least, trials + 1)
    )


def weight(trials: Iterable[Trial]) -> float:
    """Return how many cases some trials stand for."""
    return sum(trial.weight for trial in trials)


def _figures(trials: Sequence[Trial]) -> Figures:
    return Comparison(trials).figures


def _named(trials: Sequence[Trial]) -> str:
    names, more = ", ".join(trial.name for trial in trials[:_MAX_NAMED]), len(trials) - _MAX_NAMED
    return f"{names} and {more} more" if more > 0 else names
