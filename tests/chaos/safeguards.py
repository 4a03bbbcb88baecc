"""The product's safeguards, each with a patch that removes it. The product has no such switch."""

import os
from dataclasses import replace
from unittest import mock

from minutebook.daemon.acting import lock
from minutebook.daemon.api import idempotency
from minutebook.daemon.client import journal
from minutebook.events.errors import MinutebookError
from minutebook.projections import decisions, proposals, store
from minutebook.projections.search.scope import Scope
from minutebook.projections.writing import transaction
from minutebook.workers import jobs
from minutebook.workers.tables import jobs as table


def durable_commits():
    return mock.patch.dict(os.environ, PGOPTIONS="-c synchronous_commit=off")


def idempotency_keys():
    return mock.patch.object(
        idempotency, "once", lambda engine, claim, write: (write(store.Store(engine)), False)
    )


def lease_check():
    def close(tx, job):
        tx.connection.execute(table.delete().where(table.c.id == job.id))

    return mock.patch.object(jobs, "close", close)


def driver_fence():
    return mock.patch.object(lock._Fenced, "writing", store.Store.writing)


def verdict_check():
    original = proposals.settle

    def settle(tx, proposal, verdicts, *rest, **named):
        passed = [replace(v, passed=True) for v in verdicts]
        return original(tx, proposal, passed, *rest, **named)

    return mock.patch.object(proposals, "settle", settle)


def rollback_check():
    original = proposals.conflicts
    return mock.patch.object(proposals, "conflicts", lambda *a: replace(original(*a), undone=False))


def sweeper():
    return mock.patch.object(jobs, "sweep", return_value=[])


def atomic_fold():
    """The fold gets a transaction of its own, after the event's."""
    original = transaction.apply

    def apply(connection, agent, writes):
        if writes:
            connection.exec_driver_sql("COMMIT AND CHAIN")
            original(connection, agent, writes)

    return mock.patch.multiple(transaction, apply=apply, in_any_order=lambda writes: False)


def halt_on_a_gap():
    """A decision goes on when one of its calls could not be recorded."""

    original = journal.BackendJournal.put

    def lenient(self, call, secrets):
        try:
            return original(self, call, secrets)
        except MinutebookError:
            return None

    return mock.patch.object(journal.BackendJournal, "put", lenient)


def outcome_patience():
    """An effect's outcome is given up at the first outage."""
    return mock.patch.object(journal, "_OUTCOME_RETRY_SECONDS", 0)


def decision_nonce():
    return mock.patch.object(decisions, "nonce", return_value="the same for all")


def hit_check():
    return mock.patch.object(Scope, "_admits", return_value=True)


REMOVALS = {
    removal.__name__: removal
    for removal in (
        *(durable_commits, idempotency_keys, lease_check, driver_fence, verdict_check),
        *(rollback_check, sweeper, atomic_fold, halt_on_a_gap),
        *(outcome_patience, decision_nonce, hit_check),
    )
}
