"""Checks a bundle's events against its checkpoint, so that not even the signer can alter them."""

from collections.abc import Iterator

from minutebook.events import ranges
from minutebook.events.bundles import lines
from minutebook.events.bundles.reading import Bundle
from minutebook.events.errors import MinutebookError
from minutebook.events.proofs import integrity, merkle
from minutebook.events.proofs.checkpoints import Checkpoint
from minutebook.events.ranges import Ranges
from minutebook.events.records import StoredEvent
from minutebook.events.types.housekeeping import ErasureMade


class BundleChecker:
    """Checks a bundle in one pass and, optionally, that its log extends an `earlier` one."""

    def __init__(self, bundle: Bundle, earlier: Checkpoint | None = None) -> None:
        self.subjects: dict[bytes, lines.SubjectEntry] = {}
        """The subjects that have been read so far, by token."""
        self.withheld = 0
        self._bundle, self._earlier = bundle, earlier
        self._whole, self._checkpoint = bundle.manifest.whole, bundle.checkpoint
        self._erasures: dict[int, Ranges] = {}
        self._erased: Ranges = ()
        self._tree = merkle.Tree()
        self._earlier_root: bytes | None = None
        self._origins: integrity.OriginTracker | None = None
        self._last = 0

    def events(self) -> Iterator[StoredEvent]:
        """Stream the events, bodies unpacked. They are valid only if this ends with no error."""
        for entry in self._bundle.entries():
            if isinstance(entry, lines.SubjectEntry):
                if token := integrity.token_of(entry.salt, entry.name):
                    self.subjects[token] = entry
                continue
            stored = entry.stored()
            if isinstance(entry, lines.ErasureEntry):
                self._erasures[entry.position] = integrity.erased_positions([stored])
                cause = "it comes too late" if self._last else self._check_proof(entry, stored)
            else:
                cause = self._check_position(entry, stored) or self._check_content(entry, stored)
                self._last = entry.position
            if cause:
                raise self._bundle.damaged(f"position {entry.position}: {cause}")
            if isinstance(entry, lines.EventEntry):
                yield stored
        if self._whole:
            self._require_complete()
        if self._earlier:
            self._require_extends(self._earlier)

    def _check_position(self, entry: lines.EventEntry, stored: StoredEvent) -> str | None:
        if entry.position <= self._last:
            return "the event is out of order"
        if not self._whole:
            return self._check_proof(entry, stored)
        if entry.position != self._last + 1:
            return "the event before it is missing"
        if entry.type == ErasureMade.type_name and entry.position not in self._erasures:
            return "the erasure was not announced"
        self._tree.add(stored.leaf_hash)
        if self._earlier and self._tree.size == self._earlier.size:
            self._earlier_root = self._tree.root()
        self._origins = self._origins or integrity.OriginTracker(entry.origin)
        return None if self._origins.accepts(stored.envelope) else "it is another agent's event"

    def _check_proof(
        self, entry: lines.EventEntry | lines.ErasureEntry, stored: StoredEvent
    ) -> str | None:
        size, root = self._checkpoint.size, self._checkpoint.root
        if merkle.check_inclusion(
            entry.proof or (), entry.position - 1, stored.leaf_hash, size, root
        ):
            return None
        return "the event is not in the signed log"

    def _check_content(self, entry: lines.EventEntry, stored: StoredEvent) -> str | None:
        if not self._last:
            self._erased = ranges.merge(span for one in self._erasures.values() for span in one)
        if entry.withheld and not entry.body and not self._whole:
            self.withheld += 1
            return None
        return integrity.check_event(stored, self._erased, self.subjects if self._whole else None)

    def _require_complete(self) -> None:
        signed = self._checkpoint
        if (self._tree.size, self._tree.root()) != (signed.size, signed.root):
            raise self._bundle.damaged("its events are not those that its checkpoint signs")
        if self._origins is None or self._origins.origin != signed.agent:
            raise self._bundle.damaged("its events are another agent's")

    def _require_extends(self, earlier: Checkpoint) -> None:
        signed, since = self._checkpoint, self._bundle.manifest.since
        earlier.require_within(signed.agent, signed.size)
        if self._whole:
            extends = self._earlier_root == earlier.root
        elif earlier.size == signed.size:
            extends = earlier.root == signed.root
        elif since and since.size == earlier.size:
            extends = merkle.check_consistency(
                since.proof, earlier.size, earlier.root, signed.size, signed.root
            )
        else:
            raise MinutebookError(
                f"{self._bundle.path} holds no proof that reaches back to that checkpoint. "
                "Ask for a bundle exported with --since CHECKPOINT."
            )
        if not extends:
            raise earlier.rewritten_error()
