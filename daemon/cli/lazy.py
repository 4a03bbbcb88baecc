"""The modules that commands call. Each is imported on first use, so that `--help` stays quick."""

# mypy: implicit-reexport
# ruff: noqa: F401

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minutebook.daemon import stopping
    from minutebook.daemon.audit import bisection, comparisons
    from minutebook.daemon.bootstrap import maintenance, worker
    from minutebook.daemon.cli.investigate import stories
    from minutebook.daemon.experiments.rulebooks import detached_run, running
    from minutebook.daemon.experiments.schemas import reports, solving, stream
    from minutebook.daemon.experiments.skills import ablation
    from minutebook.daemon.experiments.skills import running as skill_running
    from minutebook.daemon.experiments.skills import tasks as task_files
    from minutebook.daemon.files import ingesting
    from minutebook.daemon.files import problems as problem_files
    from minutebook.daemon.files import rows as row_files
    from minutebook.daemon.files import text as text_files
    from minutebook.daemon.health import doctor, gauges
    from minutebook.daemon.service import keys
    from minutebook.daemon.service import options as service_options
    from minutebook.daemon.service.control import (
        budget,
        erasure,
        holds,
        items,
        note_files,
        retention,
        steering,
        undoing,
    )
    from minutebook.daemon.service.decisions import effects, importing, listing, reruns
    from minutebook.daemon.service.history import (
        investigation,
        overview,
        snapshots,
        timeline,
        versions,
    )
    from minutebook.daemon.service.integrity import (
        bundles,
        losses,
        proofs,
        rebuilding,
        signing_keys,
    )
    from minutebook.daemon.service.learning import (
        alerts,
        conversation_scores,
        counterexamples,
        feedback,
        folders,
        review,
    )
    from minutebook.daemon.service.promotion import promoting
    from minutebook.daemon.service.rulebooks import (
        declaring,
        detached,
        editing,
        run_request,
        tools,
        transitions,
    )
    from minutebook.daemon.service.schemas import bank
    from minutebook.daemon.service.search import recall, reindex
    from minutebook.daemon.service.skills import improving, library, outcomes, routing
    from minutebook.daemon.service.webhooks import managing
    from minutebook.events import redaction
    from minutebook.events.proofs import signing
    from minutebook.memory.decisions import sources
    from minutebook.memory.rulebook import observations
    from minutebook.memory.schemas import answers
    from minutebook.projections import filtering, undo
    from minutebook.workers import jobs

# Only a type checker runs the imports above, so they are read from this file's source.
_IMPORTS = {
    alias.asname or alias.name: f"{node.module}.{alias.name}"
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom)
    for alias in node.names
}


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        return getattr(import_module(self._name), attribute)


def __getattr__(name: str) -> _Module:
    if name not in _IMPORTS:
        raise AttributeError(name)
    return _Module(_IMPORTS[name])
