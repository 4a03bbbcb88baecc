"""Checkpoints: a log's size and Merkle root, signed, as in https://c2sp.org/tlog-checkpoint.

Whoever keeps one can later tell whether the log still begins with the same events. Its first
line, the origin, names the agent and, once the agent has been restored, which of its histories.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

import sqlalchemy as sa

from minutebook.events.agents import END
from minutebook.events.errors import CheckFailedError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.proofs import files
from minutebook.events.proofs.merkle import Tree
from minutebook.events.proofs.signing import PublicKey, SigningKey
from minutebook.events.storage.tables import events
from minutebook.events.types.housekeeping import HistoryRestored

_NOTE = re.compile(
    r"minutebook/(?P<agent>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"(?:/(?P<history>[0-9a-f]{16}))?\n"
    r"(?P<size>[1-9][0-9]{0,17})\n"
    r"(?P<root>[A-Za-z0-9+/]{43}=)\n"
    r"(?:\n— \S+ \S+)+\n?"
)
_PAGE = 10_000


@dataclass(frozen=True, slots=True)
class Checkpoint:
    agent: UUID
    size: int
    root: bytes
    history: str = ""

    @property
    def origin(self) -> str:
        return f"minutebook/{self.agent}" + (f"/{self.history}" if self.history else "")

    @classmethod
    def read(cls, path: Path, key: PublicKey) -> "Checkpoint":
        return cls.parse(files.read_short_text(path), key, source=str(path))

    @classmethod
    def parse(cls, note: str, key: PublicKey, source: str = "The checkpoint") -> "Checkpoint":
        """Parse a checkpoint that `key` signed, or raise an error that calls it `source`."""
        note = files.normalise_text(note)
        if not _NOTE.fullmatch(note):
            raise MinutebookError(
                f"{source} is not a checkpoint, or not all of one. "
                "Give a file as `minutebook checkpoint` wrote it."
            )
        if (checkpoint := cls.verified(note, key)) is None:
            raise CheckFailedError(
                f"{source} has been altered, or was not signed by the key {key}. "
                "Check that --key is the signer's public key."
            )
        return checkpoint

    @classmethod
    def verified(cls, note: str, key: PublicKey) -> "Checkpoint | None":
        """Return the checkpoint in a signed note, or None unless `key` signed it."""
        found = _NOTE.fullmatch(note)
        if found is None or not any(k.verifies_note(note) for k in (key, PublicKey(key.raw))):
            return None
        root, history = b64decode(found["root"]), found["history"] or ""
        return cls(UUID(found["agent"]), int(found["size"]), root, history)

    def sign(self, key: SigningKey) -> str:
        root = b64encode(self.root).decode()
        return key.sign_note(f"{self.origin}\n{self.size}\n{root}\n", self.origin)

    def require_prefix_of(self, log: Log) -> None:
        """Raise unless the log's stored leaf hashes begin with those that were signed."""
        tree = Tree(leaves(log, self.size))
        self.require_within(log.agent.uuid, tree.size)
        if tree.root() != self.root:
            raise self.rewritten_error()

    def require_within(self, agent: UUID, size: int) -> None:
        if agent != self.agent:
            raise CheckFailedError(
                f"The checkpoint is of another agent: {self.agent}, and not {agent}."
            )
        if size < self.size:
            raise CheckFailedError(
                f"Events are missing: the checkpoint covers {self.size:,}, "
                f"and the log has {size:,} of them."
            )

    def rewritten_error(self) -> CheckFailedError:
        return CheckFailedError(
            f"History was rewritten: the first {self.size:,} events are not those that the "
            "checkpoint signed."
        )


def history_of(log: Log, size: int = END) -> str:
    """Return the id of the history of the log's first `size` events: "" before any restore.

    It comes from the leaf hash of the latest restore, so no two restores give the same.
    """
    own = log.agent.segments[-1].first
    marks = log.stored([HistoryRestored.type_name], own, size, backwards=True, facts_only=True)
    return next((mark.leaf_hash[:8].hex() for mark in marks), "")


def leaves(log: Log, size: int, first: int = 1) -> Iterator[bytes]:
    """Stream the stored leaf hashes of positions from `first` to `size`."""
    for start in range(first, size + 1, _PAGE):
        within = events.c.position.between(start, min(start + _PAGE - 1, size))
        query = sa.select(events.c.leaf_hash).where(log.owns_row(events), within)
        page = log.connection.scalars(query.order_by(events.c.position)).all()
        yield from page
        if len(page) < _PAGE:
            return
