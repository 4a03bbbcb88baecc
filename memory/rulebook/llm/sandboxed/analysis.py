"""Runs a proposer's own Python over the history, beside its draft of the executable."""

import contextlib
import io
import sys
import traceback
from types import ModuleType
from typing import Any


def run(executable: str, code: str, names: dict[str, Any], longest: int) -> str:
    """Return what the code prints, and then any error that ends it."""
    module = sys.modules["draft"] = ModuleType("draft")  # Dataclasses look their module up.
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            exec(compile(executable, "executable.py", "exec"), vars(module))
            vars(module).update(names)
            exec(compile(code, "run.py", "exec"), vars(module))
            failure = ""
        except (Exception, SystemExit) as error:  # noqa: BLE001 - its author is to see it.
            own = error.__traceback__ and error.__traceback__.tb_next
            failure = "".join(traceback.format_exception(type(error), error, own, limit=-4))
    text = printed.getvalue()
    cut = f"\n… and {len(text) - longest:,} more characters\n" if len(text) > longest else ""
    return text[:longest] + cut + failure[-longest:]
