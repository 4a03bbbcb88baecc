"""Postgres, Valkey and workers that start on demand and outlive the command that started them.

They ask for no password, since their sockets are in a folder that only the user can enter. The
machine's own programs are used if they are new enough, and otherwise conda-forge's. Each command
clears away orphans and stale locks, and starts whatever is missing. A process is signalled only if
it, or an ancestor, carries a hash of the home's path.

Postgres refuses to run as root, so for root it runs as `nobody`. It can still reach root's files.
"""

from minutebook.ops.embedded.service import ServiceStatus
from minutebook.ops.embedded.supervisor import EmbeddedServices

__all__ = ["EmbeddedServices", "ServiceStatus"]
