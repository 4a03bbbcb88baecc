"""These tests harm their services, so they start their own and never use the shared ones."""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.chaos.infrastructure.cluster import Cluster
from tests.chaos.infrastructure.launcher import Launcher
from tests.chaos.infrastructure.network import Loopback, UnavailableError


@pytest.fixture(scope="session")
def cluster_on():
    if sys.platform != "linux":
        pytest.skip("The chaos suite needs Linux.")

    @contextmanager
    def started(network, launcher):
        folder = Path(tempfile.mkdtemp(prefix="chaos-"))  # pytest's own are too long for sockets.
        print(f"Logs are in {folder}.")
        try:
            with network, Cluster(folder, launcher, network) as cluster:
                yield cluster
        except UnavailableError as error:
            folder.rmdir()
            pytest.skip(str(error))
        shutil.rmtree(folder)

    return started


@pytest.fixture(scope="module")
def cluster(cluster_on):
    """Postgres and the broker, with no daemon and no worker."""
    with Launcher(preload=False) as launcher, cluster_on(Loopback(), launcher) as started:
        yield started
