"""Libraries that the base install leaves out, and the error for one that is missing."""

import shlex
import sys
from importlib.util import find_spec

from minutebook.events.errors import MinutebookError


class MissingExtraError(MinutebookError):
    """A feature needs a library from one of the package's extras."""


def is_installed(module: str) -> bool:
    """Whether a module can be found. Only its parent packages are imported."""
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def require(module: str, *, extra: str, purpose: str) -> None:
    """Raise, with the command that installs `extra`, if `module` is missing.

    `purpose` begins the message, as in "Plotting needs the `plots` extra."
    """
    if not is_installed(module):
        raise MissingExtraError(f"{purpose} needs the `{extra}` extra. Run `{_command(extra)}`.")


def _command(extra: str) -> str:
    """Minutebook is on no index, so the command names the Python that already has it.

    pip and uv then read the extra from the installed copy, and fetch only its libraries.
    """
    from importlib import metadata  # It is slow to import, and the command line starts here.

    python, install = shlex.quote(sys.executable), f"pip install 'minutebook[{extra}]'"
    installer = metadata.distribution("minutebook").read_text("INSTALLER") or ""
    if installer.strip() == "uv":  # Its environments have no pip.
        return f"uv {install} --python {python}"
    return f"{python} -m {install}"
