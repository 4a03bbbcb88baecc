"""Statements that bypass SQLAlchemy still fail, and recover, as its own do."""

import pytest

from minutebook.events.errors import DatabaseError
from minutebook.events.storage.statements import Statement, autocommitting

PID = Statement("SELECT pg_backend_pid()")


def alone(statement, session):
    with autocommitting(session.store.engine) as connection:
        return statement(connection)


def hang_up(owner, pid):
    assert owner.execute("SELECT pg_terminate_backend(%s, 10000)", [pid]).fetchone() == (True,)


def test_a_connection_that_died_in_the_pool_is_replaced(session, owner):
    [(pid,)] = alone(PID, session)
    hang_up(owner, pid)
    assert alone(PID, session) != [(pid,)]


def test_a_connection_that_dies_in_use_gives_a_plain_error(session, owner):
    with session.store.engine.connect() as connection:
        [(pid,)] = PID(connection)
        hang_up(owner, pid)
        with pytest.raises(DatabaseError, match="out of reach"):
            PID(connection)
    assert alone(PID, session) != [(pid,)]


def test_transactions_hold_again_after_a_lone_statement_fails(session):
    with pytest.raises(DatabaseError, match="permission denied"):
        alone(Statement("DELETE FROM minutebook.events"), session)
    transaction = Statement("SELECT txid_current()")
    with session.store.engine.begin() as connection:
        assert transaction(connection) == transaction(connection)
