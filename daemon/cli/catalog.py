"""Which module holds each command. A module is imported only when one of its commands is wanted."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

PANELS = {
    "Act": {
        "act.demo": ("demo",),
        "act.run": ("run",),
        "act.detached": ("runs", "stop", "drive"),
        "act.effects": ("effects", "settle"),
    },
    "Learn": {
        "learn.rulebooks": ("ingest", "learn", "predict", "declare", "checkout"),
        "learn.feedback": ("feedback", "counterexamples", "alerts"),
        "learn.proposals": ("proposals", "propose", "approve", "reject"),
        "learn.skills": ("skills",),
        "learn.solve": ("solve", "compare-arms"),
        "learn.bank": ("bank",),
        "learn.answers": ("check-answer",),
    },
    "Memory": {
        "memory.history": ("agents", "show", "versions", "log"),
        "memory.search": ("recall", "reindex"),
        "memory.items": ("remember", "retire", "pin"),
    },
    "Investigate": {
        "investigate.decisions": ("decisions", "why"),
        "investigate.reruns": ("replay", "whatif", "bisect"),
        "investigate.changes": ("diff", "blame", "impact"),
    },
    "Undo and steer": {
        "steer.undoing": ("rollback", "revert", "fork"),
        "steer.promoting": ("promote",),
        "steer.steering": ("pause", "resume", "policy", "budget", "quarantine", "epoch"),
    },
    "Prove and erase": {
        "prove.proofs": ("verify", "checkpoint", "consistency", "accept-loss", "rebuild"),
        "prove.bundles": ("export", "verify-bundle", "import"),
        "prove.erasure": ("erase", "retention", "hold", "holds"),
    },
    "Services": {
        "services.lifecycle": ("up", "down", "status"),
        "services.worker": ("worker",),
        "services.serving": ("serve", "mcp"),
        "services.keys": ("rotate-sealing-key", "keys"),
        "services.webhooks": ("webhooks",),
        "services.console": ("console",),
        "services.doctor": ("doctor",),
        "services.backups": ("backup", "restore"),
    },
}
"""For each panel of `--help`: its modules, and the commands of each module's `app`."""

_PLACES = {
    name: (panel, module)
    for panel, modules in PANELS.items()
    for module, names in modules.items()
    for name in names
}


class Catalog(TyperGroup):
    """The top-level group, whose `commands` are those of `PANELS`."""

    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        panel, module = _PLACES[name]
        command = commands_of(module)[name]
        command.rich_help_panel = panel
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES)

    def __len__(self) -> int:
        return len(_PLACES)


@cache
def commands_of(module: str) -> Mapping[str, Any]:
    """Import one of the modules in `PANELS`, and return its commands by name."""
    return typer.main.get_group(import_module(f"{__package__}.{module}").app).commands
