"""Joins the modules of a runtime into one text, since an executable is a single module."""

import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from inspect import getsource
from types import ModuleType
from typing import Any

_IMPORT = re.compile(r"^from (\S+) import (\([^)]*\)|.*)\n", re.MULTILINE)


@cache
def bundle(*modules: ModuleType) -> tuple[str, str]:
    """Return their imports from the standard library, and the rest."""
    imported: dict[str, set[str]] = defaultdict(set)
    bodies = []
    for source in map(getsource, modules):
        for module, names in _IMPORT.findall(source):
            if module.partition(".")[0] in sys.stdlib_module_names:
                imported[module].update(re.findall(r"\w+", names))
        _, docstring, body = _IMPORT.sub("", source).split('"""', 2)
        bodies.append(f"# {docstring.splitlines()[0]}\n\n{body.strip()}")
    imports = [
        f"from {m} import {', '.join(sorted(names))}" for m, names in sorted(imported.items())
    ]
    return "\n".join(imports), "\n\n\n".join(bodies)


def comment(text: str) -> list[str]:
    """The lines of a comment, indented by one level."""
    return textwrap.wrap(text, 100, initial_indent="    # ", subsequent_indent="    # ")


def dict_code(name: str, entries: Mapping[Any, Any]) -> str:
    """Python that assigns a dict of literals to `name`, with one entry on each line."""
    lines = [f"    {key!r}: {value!r}," for key, value in entries.items()]
    return "\n".join([f"{name} = {{", *lines, "}"])
