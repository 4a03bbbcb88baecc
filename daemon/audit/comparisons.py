"""Sums up many reruns, as a replay's report or a what-if's."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from minutebook.memory.decisions.reruns import Rerun

MAX_LISTED = 50
"""How many decisions of each status a report lists. Its counts cover all of them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    erased: int
    unreplayable: int
    details: list[Rerun]
    isolation: dict[str, int] = field(default_factory=dict)
    """How many of a user's handlers' decisions ran in a "sandbox", and how many in a "fork"."""
    files_read: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    """As in a `Rerun`, but of all of them, the identical included."""


@dataclass(frozen=True, slots=True)
class ReplayReport(Report):
    identical: int
    diverged: int
    code_changed: int
    """How many ran on a handler's code that is not the recorded code."""

    @property
    def ok(self) -> bool:
        return not (self.diverged or self.unreplayable)


@dataclass(frozen=True, slots=True)
class WhatIf(Report):
    version: int
    decisions: int
    changed: int
    unchanged: int
    unknown: int
    """They need a call that is not on record, or the handler bypasses the recorder."""
    simulated: int = 0
    """How many of the changed and unchanged rest on a call that the rulebook answered."""


def replay_report(reruns: Iterable[Rerun]) -> ReplayReport:
    counts, common = _tally(reruns)
    return ReplayReport(counts["identical"], counts["diverged"], counts["code_changed"], **common)


def what_if(version: int, reruns: Iterable[Rerun]) -> WhatIf:
    counts, common = _tally(reruns)
    return WhatIf(
        version=version,
        decisions=counts.total() - counts["code_changed"] - counts["simulated"],
        changed=counts["diverged"],
        unchanged=counts["identical"],
        unknown=counts["unknown"],
        simulated=counts["simulated"],
        **common,
    )


def _tally(reruns: Iterable[Rerun]) -> tuple[Counter[str], dict[str, Any]]:
    """Count each status, "code_changed" and "simulated". Return those and a `Report`'s fields."""
    counts: Counter[str] = Counter()
    isolation: Counter[str] = Counter()
    listed: Counter[str] = Counter()
    files: set[str] = set()
    libraries: set[str] = set()
    details = []
    for rerun in reruns:
        counts[rerun.status] += 1
        counts["code_changed"] += rerun.code_changed
        counts["simulated"] += bool(rerun.simulated)
        if rerun.isolation:
            isolation[rerun.isolation] += 1
        files.update(rerun.files_read)
        libraries.update(rerun.libraries)
        if (rerun.simulated or not rerun.identical) and listed[rerun.status] < MAX_LISTED:
            listed[rerun.status] += 1
            details.append(rerun)
    return counts, {
        "erased": counts["erased"],
        "unreplayable": counts["unreplayable"],
        "details": details,
        "isolation": dict(isolation),
        "files_read": sorted(files),
        "libraries": sorted(libraries),
    }
