from contextlib import contextmanager
from dataclasses import replace

import pytest

from minutebook.daemon.service.control import items
from minutebook.daemon.service.history import overview, snapshots
from minutebook.events.errors import MinutebookError
from minutebook.projections.store import Store


def test_an_initial_note_does_not_overwrite_a_write_that_races_it(session, agent, name):
    class Raced(Store):
        """A rival writes as soon as the first transaction has committed."""

        rivals = ["80"]

        @contextmanager
        def writing(self, *arguments):
            with super().writing(*arguments) as tx:
                yield tx
            if self.rivals:
                items.remember(session, name, "limit", self.rivals.pop())

    raced = replace(session, store=Raced(session.store.engine))
    items.remember(raced, name, "limit", "50", initial=True)
    assert [item.text for item in snapshots.show(session, name).items] == ["80"]


def test_a_bad_initial_note_creates_no_agent(session, name):
    with pytest.raises(MinutebookError, match="The text is empty"):
        items.remember(session, name, "limit", " ", initial=True)
    assert name not in overview.names(session)
