"""Joins the modules of a runtime into one text, since an executable is a single module."""

import re
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

_IMPORT = re.compile(r"^from (\S+) import (\([^)]*\)|.*)\n", re.MULTILINE)


@cache
def bundle(*modules: str) -> tuple[str, str]:
    """Return their imports from the standard library, and the rest. Paths are from this folder."""
    imported: dict[str, set[str]] = defaultdict(set)
    bodies = []
    for name in modules:
        source = (Path(__file__).parent / f"{name}.py").read_text(encoding="utf-8")
        for module, names in _IMPORT.findall(source):
            if module.partition(".")[0] in sys.stdlib_module_names:
                imported[module].update(re.findall(r"\w+", names))
        _, docstring, body = _IMPORT.sub("", source).split('"""', 2)
        bodies.append(f"# {docstring.splitlines()[0]}\n\n{body.strip()}")
    imports = [
        f"from {m} import {', '.join(sorted(names))}" for m, names in sorted(imported.items())
    ]
    return "\n".join(imports), "\n\n\n".join(bodies)
