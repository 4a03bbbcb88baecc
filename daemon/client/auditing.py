"""The methods of `Agent` that explain and rerun decisions."""

from datetime import datetime
from typing import TYPE_CHECKING

from minutebook.daemon.audit.bisection import Bisection
from minutebook.daemon.audit.comparisons import WhatIf
from minutebook.daemon.audit.story import Story
from minutebook.daemon.client.calling import Calling
from minutebook.daemon.service.decisions import listing
from minutebook.memory.decisions import handlers
from minutebook.memory.decisions.reruns import Code, Rerun

if TYPE_CHECKING:
    from minutebook.daemon.client.reruns import Reruns


class Auditing(Calling):
    def why(self, /, decision: str) -> Story:
        """What a decision saw, recalled and did, and how each item came to be in memory."""
        return self._call(listing.why, decision)

    def replay(self, /, decision: str, *, code: Code = "current") -> Rerun:
        """Run the handler again on the record alone. No model, tool or effect is called."""
        return self._as_tool("replay", self._reruns().replay, decision, code)

    def whatif(
        self, /, at: int | datetime, decision: str | None = None, *, call_model: bool = False
    ) -> WhatIf:
        """Rerun one of the handlers' decisions, or all, on another version. No effect is made."""
        return self._as_tool("whatif", self._reruns().whatif, at, decision, call_model=call_model)

    def bisect(
        self, /, decision: str, good: int | datetime, *, call_model: bool = False
    ) -> Bisection:
        """Find the version, after `good`, at which a decision's result changed."""
        return self._as_tool("bisect", self._reruns().bisect, decision, good, call_model=call_model)

    def _reruns(self) -> "Reruns":
        from minutebook.daemon.client.reruns import Reruns  # A rerun's own child does without it.

        handlers.stop_loading()
        return Reruns(self._backend, self.name, self._settings)
