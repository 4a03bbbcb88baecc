"""Publishing jobs through the broker, and checking it."""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from kombu import Connection, Producer
from kombu.exceptions import KombuError
from redis.exceptions import RedisError

from minutebook.events.errors import BrokerError, DatabaseError
from minutebook.events.redaction import redact
from minutebook.workers import handlers
from minutebook.workers.celery_app import App
from minutebook.workers.tables import installation

_logger = logging.getLogger(__name__)
_UNREACHABLE = (KombuError, RedisError, OSError)


class Broker:
    def __init__(self, url: str, engine: sa.Engine) -> None:
        self.engine = engine
        self._avoided_until = 0.0
        with engine.connect() as connection:
            self._name = connection.execute(sa.select(installation)).scalar_one().hex
        self.app = App(url)
        self.app.conf.update(
            task_default_queue=self.queue(),
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            # It cancels no task of ours, and spares the log a warning at each lost connection.
            worker_cancel_long_running_tasks_on_connection_loss=True,
            worker_enable_remote_control=False,
        )

    def check(self) -> None:
        with _connected(self.app):
            pass

    def queue(self, agent: int | None = None) -> str:
        """Name the common queue, or the queue of the workers that have an agent's handlers."""
        return f"minutebook.{self._name}" + ("" if agent is None else f".{agent}")

    def publish(self, stage: str, job_id: int) -> None:
        name, agent = handlers.split_stage(stage)
        try:
            queue = self.queue(agent if agent and self._is_served(agent) else None)
            with self._producer() as producer:
                # The parent would be a task of the user's, if this runs in their worker.
                self.app.send_task(
                    task_name(name), [job_id], queue=queue, producer=producer, add_to_parent=False
                )
        except (*_UNREACHABLE, DatabaseError) as error:
            _logger.info("Job %d waits for the sweeper: %s", job_id, type(error).__name__)

    def backlog(self) -> int:
        """Count the messages in the common queue. Return 0 if the broker is unreachable."""
        with suppress(*_UNREACHABLE), self._producer() as producer:
            queue: Any = self.app.amqp.queues[self.queue()]
            return int(queue(producer.channel).queue_declare().message_count)
        return 0

    @contextmanager
    def _producer(self) -> Iterator[Producer]:
        """Yield a producer. After a failure, fail fast for as long as that failure took."""
        started = time.monotonic()
        if started < self._avoided_until:
            raise ConnectionError("The broker has just failed to answer.")
        try:
            with self.app.producer_or_acquire() as producer:
                # By default, kombu would wait for a broker that is down.
                producer.connection.ensure_connection(max_retries=0)
                yield producer
        except _UNREACHABLE:
            failed = time.monotonic()
            self._avoided_until = failed + (failed - started)
            raise

    def _is_served(self, agent: int) -> bool:
        with self.engine.connect() as connection:
            return handlers.has_worker(connection, agent)


def check_url(url: str) -> None:
    """Pass a message through the broker, on a queue of its own. This needs no database."""
    with App(url) as app, _connected(app) as connection:
        queue = connection.SimpleQueue(f"minutebook.doctor.{uuid.uuid4().hex}", no_ack=True)
        queue.put({})
        queue.get_nowait()
        queue.queue.delete()


@contextmanager
def _connected(app: App) -> Iterator[Connection]:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            yield connection
    except (*_UNREACHABLE, KeyError, TypeError, ValueError) as error:  # Those three: a bad URL.
        cause = redact(str(error)).rstrip(".")
        raise BrokerError(
            f"The broker is out of reach: {cause}. Check MINUTEBOOK_BROKER_URL."
        ) from error


def task_name(stage: str) -> str:
    return f"minutebook.{stage}"
