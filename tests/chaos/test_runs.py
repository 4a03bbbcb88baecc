"""Short runs. `python -m tests.chaos` makes long ones."""

import pytest

from minutebook.ops.embedded.processes import wait_until
from minutebook.workers import jobs
from minutebook.workers.broker import Broker
from minutebook.workers.learning.lessons import REFLECT, LearningConfig, Lesson
from tests.chaos import faults
from tests.chaos.infrastructure.cluster import CLI
from tests.chaos.infrastructure.launcher import Launcher
from tests.chaos.infrastructure.network import Loopback, Namespaces
from tests.chaos.run import run, volleys

SERVED = """
    SELECT name FROM minutebook.events JOIN minutebook.agents ON id = agent
    WHERE actor = 'worker' ORDER BY time
"""


@pytest.fixture(scope="module")
def launcher(cluster_on):
    with Launcher() as started:
        yield started


@pytest.mark.slow
def test_one_host_survives_each_fault(cluster_on, launcher):
    with cluster_on(Loopback(), launcher) as cluster:
        each = faults.possible(cluster)
        report = run(cluster, 1, each, len(each))
        assert report.breaches == {}
    assert len(report.faults) == len(each)
    for kind in ("adoption.made", "rollback.made", "call.made", "feedback.given", "model.called"):
        assert report.events[kind], f"the workload made no {kind}"
    assert report.mishaps["customers' notes recalled"]


@pytest.mark.slow
def test_many_hosts_survive_each_partition(cluster_on, launcher):
    with cluster_on(Namespaces(), launcher) as cluster:
        report = run(cluster, 1, faults.PARTITIONS, len(faults.PARTITIONS))
        assert report.breaches == {}
    assert len(report.faults) == len(faults.PARTITIONS)


@pytest.mark.slow
def test_a_busy_agent_does_not_starve_a_quiet_one(cluster_on, launcher):
    with cluster_on(Loopback(), launcher) as cluster:
        session = cluster.session
        broker = Broker(cluster.environment["MINUTEBOOK_BROKER_URL"], session.store.engine)
        unknown = Lesson(learner="unknown", config=LearningConfig())  # Each job fails at once.
        for name, count in (("busy", 50), ("quiet", 1)):
            with session.writing(name, create=True) as tx:
                for lane in range(count):
                    jobs.follow(tx, broker, str(lane), REFLECT, 1, unknown)
        broker.app.close()
        cluster.supervise("worker", "worker-1", CLI, ["worker", "--processes", 1])
        assert wait_until(lambda: len(cluster.postgres.query(SERVED)) == 51, 90)
        assert cluster.postgres.query(SERVED).index(("quiet",)) == 1


def test_a_seed_fixes_the_faults():
    first, again, other = (list(volleys(seed, faults.ANYWHERE, 40)) for seed in (1, 1, 2))
    assert first == again != other
    assert sum(map(len, first)) == 40
