"""Brokers as others run them, and an application that has a Celery of its own."""

import shutil
import sys
from contextlib import ExitStack

import pytest
import redis

from minutebook.events.errors import BrokerError
from minutebook.ops.embedded.processes import wait_until
from minutebook.ops.embedded.programs import program
from minutebook.workers.broker import check_url
from tests.ops.processes import output_of
from tests.support.cli import Cli
from tests.support.corridor import CORRIDOR
from tests.support.servers import free_port, serving

THEIR_PROGRAM = """
import celery, kombu.pools
from minutebook.daemon.bootstrap import Installation

theirs = celery.Celery("theirs", loader="app", fixups=[], broker_pool_limit=3)
assert theirs.pool.limit == 3
broker = Installation.load().broker
broker.publish("reflect", 0)
assert celery.current_app._get_current_object() is theirs
print(broker.backlog(), theirs.pool.limit, theirs.conf.broker_url)
"""


@pytest.fixture
def valkey(tmp_path):
    """Call this to start a server with these lines of configuration. It returns the process."""
    with ExitStack() as stack:

        def start(port, *lines, sentinel=False):
            file = tmp_path / f"{port}.conf"
            basics = "bind 127.0.0.1", 'save ""', f"dir {tmp_path}", f"port {port}"
            file.write_text("\n".join([*basics, *lines]))
            command = [program("valkey-server"), file, *(["--sentinel"] if sentinel else [])]
            return stack.enter_context(serving(command, port))

        yield start


def learns(name):
    return Cli()("run", name, "--env", CORRIDOR, "--max-actions", 3)["version"] > 0


def test_the_users_celery_and_ours_leave_each_other_alone(elsewhere, monkeypatch, name):
    elsewhere()
    for variable in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        monkeypatch.setenv(variable, "memory://")
        monkeypatch.setenv(f"CELERY_{variable}", "memory://")
    for variable in ("APP", "RESULT_BACKEND", "LOADER", "CONFIG_MODULE", "WORKER_QUEUES"):
        monkeypatch.setenv(variable, "theirs")
        monkeypatch.setenv(f"CELERY_{variable}", "theirs")
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "theirs")
    with monkeypatch.context() as patch:
        patch.setenv("CELERY_CONFIG_MODULE", "string")  # Their app must be able to import it.
        assert output_of([sys.executable, "-c", THEIR_PROGRAM]) == "1 3 memory://"
    assert learns(name)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_verifies_the_certificate_and_the_host_name(valkey, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=a -addext subjectAltName=DNS:localhost"
    output_of(["openssl", *request.split(), "-keyout", key, "-out", certificate])
    files = f"tls-cert-file {certificate}", f"tls-key-file {key}"
    tls = "port 0", *files, f"tls-ca-cert-file {certificate}", "tls-auth-clients no"
    port, watcher, trust = free_port(), free_port(), f"ssl_ca_certs={certificate}"
    valkey(port, *tls, f"tls-port {port}")
    names = "sentinel resolve-hostnames yes", "sentinel announce-hostnames yes"
    watch = *names, f"sentinel monitor mymaster localhost {port} 1", "tls-replication yes"
    valkey(watcher, *tls, f"tls-port {watcher}", *watch, sentinel=True)

    for url, cause in {
        f"rediss://localhost:{port}": "self-signed",
        f"valkeys://localhost:{port}/0": "self-signed",
        f"sentinel://localhost:{watcher}?ssl_cert_reqs=required": "self-signed",
        f"rediss://127.0.0.1:{port}?{trust}": "mismatch",
        f"rediss://localhost:{port}?ssl_cert_reqs=requierd": "requierd",
        f"rediss://localhost:{port}?colour=red": "colour",
    }.items():
        with pytest.raises(BrokerError, match=cause):
            check_url(url)
    check_url(f"rediss://localhost:{port}/0?{trust}")
    check_url(f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs=CERT_NONE")
    check_url(f"sentinel://localhost:{watcher}?{trust}")


@pytest.mark.slow
def test_workers_follow_sentinel_to_a_new_master(valkey, elsewhere, monkeypatch, name):
    first, second, watcher, gone = (free_port() for _ in range(4))
    secured = "requirepass data-secret", "masterauth data-secret", "repl-diskless-sync-delay 0"
    master = valkey(first, *secured)
    valkey(second, *secured, f"replicaof 127.0.0.1 {first}")
    with pytest.raises(BrokerError, match="read only replica"):
        check_url(f"redis://:data-secret@127.0.0.1:{second}")
    with redis.Redis("127.0.0.1", second, password="data-secret") as replica:
        assert wait_until(lambda: replica.info()["master_link_status"] == "up", 30)
    watch = f"monitor jobs 127.0.0.1 {first} 1", "auth-pass jobs data-secret"
    watch += ("down-after-milliseconds jobs 1000",)
    valkey(watcher, "requirepass watch-secret", *(f"sentinel {w}" for w in watch), sentinel=True)

    nodes = f"sentinel://:data-secret@127.0.0.1:{gone}/1;sentinel://127.0.0.1:{watcher}"
    with pytest.raises(BrokerError, match="No master found for 'mymaster'") as caught:
        check_url(f"{nodes}?sentinel_password=watch-secret")
    assert "secret" not in str(caught.value)
    elsewhere()
    url = f"{nodes}?master_name=jobs&sentinel_password=watch-secret"
    monkeypatch.setenv("MINUTEBOOK_BROKER_URL", url)
    assert learns(name)
    master.kill()
    with redis.Redis("127.0.0.1", watcher, password="watch-secret") as sentinel:
        assert wait_until(lambda: sentinel.sentinel_master("jobs")["port"] == second, 60)
    assert learns(f"{name}-later")
