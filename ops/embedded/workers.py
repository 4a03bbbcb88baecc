"""The embedded workers: one detached process group, running a command that the caller names."""

from collections.abc import Mapping, Sequence

import psutil

from minutebook.ops.embedded.service import EmbeddedService

MARK = "_MINUTEBOOK_WORKERS"
IDENTITY = "_MINUTEBOOK_WORKERS_IDENTITY"


class Workers(EmbeddedService):
    name = "workers"

    def is_marked(self, process: psutil.Process) -> bool:
        # The mark is in the environment, which children inherit and orphans keep.
        return process.environ().get(MARK) == self.home.mark

    def ensure(self, command: Sequence[str], environment: Mapping[str, str], identity: str) -> None:
        with self.lock():
            if self._identity() == identity:
                return
            self.stop()
            # SPT_NOENV keeps setproctitle, which Celery uses if it can, from overwriting the mark.
            marks = {MARK: self.home.mark, IDENTITY: identity, "SPT_NOENV": "1"}
            self.spawn(command, {**environment, **marks})

    def _identity(self) -> str | None:
        main = self.main_process()
        try:
            return main.environ().get(IDENTITY) if main else None
        except psutil.Error:
            return None
