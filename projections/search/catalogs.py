"""Catalogs: this process's copy of the entries of a version's general items, or of a subject's.

A catalog follows memory by reading only what has changed. A large one is read a page with each
search, starting with the second, so that no search waits long and a lone one pays nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from minutebook.events.storage.statements import Statement
from minutebook.projections.memory import Memory
from minutebook.projections.search import blocks, cache, entries
from minutebook.projections.search.blocks import Block, Integers, integers
from minutebook.projections.search.cache import Cache
from minutebook.projections.search.scope import HELD
from minutebook.projections.search.spaces import Space

PAGE = 2_000
"""How many entries one search may read into a catalog."""

_NONE = integers([])
_OF_SUBJECTS = "subject = ANY(CAST((SELECT CAST(:subjects AS bytea[])) AS bytea[]))"
_TERMS = f"minutebook.search_terms AS entry WHERE agent = :agent AND {_OF_SUBJECTS}"
_VECTORS = f"minutebook.search_vectors WHERE space = :space AND {_OF_SUBJECTS}"
_LISTED = Statement(f"""
    SELECT CASE WHEN (SELECT :however_many) OR (
        NOT EXISTS (SELECT FROM {_TERMS} OFFSET (SELECT :page))
        AND NOT EXISTS (SELECT FROM {_VECTORS} OFFSET (SELECT 2 * :page))
    ) THEN ARRAY(SELECT revision FROM {_TERMS} AND {HELD}) END
""")
_REVISION_AT = """(
    SELECT CASE WHEN since <= {0} THEN revision END FROM minutebook.spans
    WHERE (agent, key, until) > (:agent, touched.key, {0}) ORDER BY agent, key, until LIMIT 1
)"""
# A key that was touched has a span that ends after either version, so the probe stays within it.
_CHANGES = Statement(f"""
    SELECT {_REVISION_AT.format(":before")}, {_REVISION_AT.format(":after")} FROM (
        SELECT key FROM minutebook.spans
        WHERE agent = :agent AND since > :low AND since <= :high ORDER BY since LIMIT :page
    ) AS touched
""")


@dataclass(frozen=True, eq=False)
class Catalog:
    version: int = 0
    by_kind: Mapping[str, Sequence[Block]] = field(default_factory=dict)
    unread: Integers = field(default_factory=_NONE.copy)
    """Revisions of the version that may belong here, and have yet to be read."""
    fits: bool = True
    """False once it has proved too large for the cache. It is then left empty."""

    @cached_property
    def revisions(self) -> Integers:
        return np.concatenate([_NONE, *(block.revisions for block in self._blocks)])

    @cached_property
    def unembedded(self) -> Integers:
        return np.concatenate([_NONE, *(b.revisions[b.unembedded] for b in self._blocks)])

    @cached_property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self._blocks) + self.unread.nbytes

    @property
    def _blocks(self) -> list[Block]:
        return [block for some in self.by_kind.values() for block in some]

    def changed(self, gone: Integers, new: Mapping[str, Block]) -> "Catalog":
        if not (len(gone) or new):
            return self
        by_kind = {
            kind: tuple(blocks.changed(self.by_kind.get(kind, ()), gone, new.get(kind)))
            for kind in {*self.by_kind, *new}
        }
        return replace(self, by_kind=by_kind)


@dataclass(frozen=True)
class CatalogReader:
    """Reads the catalog of some subjects' items. With no space, it leaves out their vectors."""

    memory: Memory
    cache: Cache
    space: Space | None
    subjects: tuple[bytes, ...]

    def at(self, version: int) -> Catalog | None:
        """Return a version's catalog, or None if it is too large to have whole, or as yet."""
        name = self.space and self.space.id, self.subjects
        kept: Catalog | None = self.cache.get(name)
        start = kept or Catalog()
        if not start.fits:
            return None
        forwards = version >= start.version
        moved = self._moved(start, version, however_many=forwards and kept is not None)
        catalog = self._with_a_page(moved, will_be_kept=forwards) if moved else start
        if forwards and catalog is not kept:
            self.cache.put(name, catalog, catalog.nbytes)
        return catalog if moved and catalog.fits and not len(catalog.unread) else None

    def entries(self, revisions: Collection[int]) -> dict[str, Block]:
        return entries.read(self.memory, self.space, self.subjects, revisions)

    def _moved(self, catalog: Catalog, version: int, *, however_many: bool) -> Catalog | None:
        """Drop what a version does not hold, and mark what is new in it as unread."""
        if catalog.version == version:
            return catalog
        if changes := self._changes(catalog, version):
            gone, new = changes
            if not (len(gone) or len(new)):
                return replace(catalog, version=version)
            unread = np.union1d(np.setdiff1d(catalog.unread, gone), new)
        elif (listed := self._listed(version, however_many)) is not None:
            gone = np.setdiff1d(catalog.revisions, listed)
            unread = np.setdiff1d(listed, catalog.revisions)
        else:
            return None
        return replace(catalog.changed(gone, {}), version=version, unread=unread)

    def _changes(self, catalog: Catalog, version: int) -> tuple[Integers, Integers] | None:
        """Return the revisions that went and came, or None if a fresh list would cost less."""
        low, high = sorted([catalog.version, version])
        if high - low > len(catalog.revisions):
            return None
        moments = {"before": catalog.version, "after": version, "low": low, "high": high}
        rows = _CHANGES(self.memory.connection, agent=self.memory.agent.id, page=PAGE, **moments)
        if len(rows) == PAGE:
            return None
        before, after = ({row[side] for row in rows} - {None} for side in (0, 1))
        return integers(before - after), integers(after - before)

    def _listed(self, version: int, however_many: bool) -> Integers | None:
        [(revisions,)] = _LISTED(
            self.memory.connection,
            agent=self.memory.agent.id,
            version=version,
            space=self.space and self.space.id,
            subjects=list(self.subjects),
            however_many=however_many,
            page=PAGE,
        )
        return None if revisions is None else integers(revisions)

    def _with_a_page(self, catalog: Catalog, *, will_be_kept: bool) -> Catalog:
        """Read a page of what is unread, or had no vectors when it was last read."""
        unembedded = catalog.unembedded if self.space else _NONE
        if not (len(catalog.unread) or len(unembedded)):
            return catalog
        wanted = np.union1d(catalog.unread, unembedded)
        is_waiting = len(unembedded) >= PAGE and self.space and self.space.has_backlog
        if len(wanted) > PAGE and (is_waiting or not will_be_kept):
            return catalog  # The page would serve neither this search nor the next.
        page = self.entries(wanted[:PAGE].tolist())
        catalog = replace(catalog.changed(unembedded, page), unread=wanted[PAGE:])
        read = len(catalog.revisions)
        fits = catalog.nbytes * (read + len(catalog.unread)) <= cache.MAX_BYTES * max(read, 1)
        return catalog if fits else Catalog(fits=False)
