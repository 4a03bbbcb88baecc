"""The source of the programs that run in the sandbox."""

import sys

from minutebook.events.types.acting import RunStarted
from minutebook.memory import plugins
from minutebook.memory.rulebook import sandboxed
from minutebook.memory.sandbox import sources


def harness() -> dict[str, str]:
    return {name: sources(sandboxed)[name] for name in ("executable", "harness")}


def policy() -> dict[str, str]:
    """The built-in policy's modules, with each plug-in's package under `plugin_N`."""
    modules = {name: source for name, source in sources(sandboxed).items() if name != "harness"}
    for number, plugin in enumerate(plugins.load_all("policies")):
        package, _, module = plugin.__module__.rpartition(".")
        name = f"plugin_{number}"
        modules[name] = ""
        modules |= {f"{name}.{path}": text for path, text in sources(sys.modules[package]).items()}
        modules["plugins"] += (
            f"from .{name}.{module} import {plugin.__name__}\nINSTALLED.append({plugin.__name__})\n"
        )
    return modules


def entry(run: RunStarted) -> str:
    """The module of the policy that serves a run."""
    return "team" if run.team else "population" if run.population > 1 else "policy"
