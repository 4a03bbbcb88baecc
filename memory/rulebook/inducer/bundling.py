"""Joins the modules of a runtime into one text, since an executable is a single module."""

import re
import sys
from collections import defaultdict
from functools import cache
from inspect import getsource
from types import ModuleType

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
