"""The other systems, each used as its documentation shows. They are an optional install."""

import os
from importlib import import_module
from importlib.metadata import distributions

_PACKAGES = {
    "langgraph": "langgraph-checkpoint-postgres",
    "mem0": "mem0ai",
}
_NO_TELEMETRY = {
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


def absent():
    return [name for name, package in _PACKAGES.items() if not any(distributions(name=package))]


def load(name):
    """This package's module for a peer, or None if the peer is not installed."""
    if name in absent():
        return None
    os.environ.update(_NO_TELEMETRY)
    return import_module(f"{__name__}.{name}")
