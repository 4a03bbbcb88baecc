"""Fills an agent's memory and recalls from it."""

from minutebook.daemon.service.control import items
from minutebook.daemon.service.search.recall import recall
from minutebook.memory.items import NOTE, Item
from minutebook.projections import proposals
from minutebook.projections.search.spaces import spaces_of, unindexed


class Shelf:
    def __init__(self, session, name):
        self.session, self.name = session, name

    def remember(self, name, text, **options):
        return items.remember(self.session, self.name, name, text, compare=False, **options).version

    def stock(self, texts, kind=NOTE):
        """Add items, given as texts by name, in one version."""
        with self.session.writing(self.name, create=True) as tx:
            new = (Item(kind, name, text) for name, text in texts.items())
            added = [proposals.write(tx, item, cause=None).added() for item in new]
            return proposals.adopt_as_operator(tx, added).event.version

    def recall(self, query, **options):
        return recall(self.session, self.name, query, **options)

    def names(self, query, **options):
        return [hit.name for hit in self.recall(query, **options).hits]

    def texts(self, query, **options):
        return [hit.text for hit in self.recall(query, **options).hits]

    def space(self):
        with self.session.reading(self.name) as memory:
            return spaces_of(memory)[self.session.facilities.settings.embedder]

    def unindexed(self):
        with self.session.reading(self.name) as memory:
            return unindexed(memory, self.session.facilities.settings.embedder)
