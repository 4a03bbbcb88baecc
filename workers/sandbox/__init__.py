"""Sandboxes: child processes that run generated code under limits.

The code gets the standard library read-only, one process, an empty environment, a fixed hash seed
and no network. By default it has 1 GiB of memory, and for each call 10 seconds, 64 MiB of result
and 1 MiB of prints. Any fault but an ordinary exception ends the process.

An audit hook reports an attempt to open a file or a socket, even inside `try`. It is there for the
message: the namespaces and the seccomp filter do the confining. `unsafe-none` keeps only the hook
and the limits, which catch mistakes but do not stop hostile code.
"""

from minutebook.workers.sandbox.bubblewrap import Bubblewrap
from minutebook.workers.sandbox.unconfined import Unconfined

__all__ = ["Bubblewrap", "Unconfined"]
