"""One day of a deployed server and worker, on services that ask for passwords.

The fixture lives through it once: good and bad requests, changes of key and password, and SIGTERM
in the middle of work. The tests read what it left behind.
"""

import json
import re
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import psycopg
import pytest
import redis
import yaml

from minutebook.events.storage import database
from minutebook.ops.embedded import EmbeddedServices
from minutebook.ops.embedded.processes import wait_until
from minutebook.workers.genai import CONTENT
from tests.ops.processes import query
from tests.support.cli import Cli
from tests.support.collector import collecting
from tests.support.corridor import CORRIDOR
from tests.support.doc_examples import ROOT
from tests.support.remnants import tables_holding
from tests.support.scripted_model import Answer, ScriptedModel

# None has a form that redaction knows. They are in lower case because the search of tables is.
DATABASE, BROKER, PROVIDER = "otter/7-database", "heron@7-broker", "stoat-7-provider"
NEXT_DATABASE = "vole-8-database"

cli = Cli()


def lock_up(embedded, home):
    """Return the URLs of a role and a broker's user that each need their password."""
    owner = embedded.database()
    query(owner, f"CREATE ROLE keeper LOGIN CREATEROLE PASSWORD '{DATABASE}'")
    query(owner, "ALTER DATABASE minutebook OWNER TO keeper")
    query(owner, "CREATE EXTENSION vector")
    rules = "local all keeper scram-sha-256\nlocal all postgres trust\n"
    (home / "postgres/data/pg_hba.conf").write_text(rules)
    query(owner, "SELECT pg_reload_conf()")
    path = embedded.broker().removeprefix("redis+socket://")
    with redis.Redis(unix_socket_path=path) as broker:
        broker.config_set("requirepass", BROKER)
    return (
        owner.replace("postgres@", f"keeper:{quote(DATABASE, safe='')}@"),
        f"redis+socket://:{quote(BROKER)}@{path}",
    )


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    embedded = EmbeddedServices(home := folder / "home")
    with ExitStack() as stack:
        stack.callback(embedded.stop)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        model = stack.enter_context(ScriptedModel())
        day = SimpleNamespace(collector=stack.enter_context(collecting()), printed=[], home=home)
        day.owner, (day.url, broker_url) = embedded.database(), lock_up(embedded, home)
        (folder / "settings.toml").write_text(
            f'database_url = "{day.url}"\nbroker_url = "{broker_url}"\nembedder = "none"'
        )
        settings = {"HOME": home, "CONFIG": folder / "settings.toml", "WORKERS": 0}
        settings |= {"MODEL": model.name, "DATABASE_URL": "", "BROKER_URL": ""}
        environment = {f"MINUTEBOOK_{name}": str(value) for name, value in settings.items()}
        for name, value in (environment | model.environment | {"OPENAI_API_KEY": PROVIDER}).items():
            patch.setenv(name, value)
        patch.chdir(ROOT)

        def start(*arguments):
            with pytest.MonkeyPatch.context() as child:
                child.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", day.collector.url)
                child.setenv(CONTENT, "true")
                process = stack.enter_context(cli.spawn(*arguments))
            stack.callback(process.kill)
            return process

        rights = "--role", "operator", "--all-agents"
        day.keys = [cli("keys", "create", name, *rights)["key"] for name in ("old", "new")]
        worker, server = start("worker", "--processes", 1), start("serve", "--port", 0, "--json")
        api_url = json.loads(server.stdout.readline())["api_url"]
        day.secrets = [DATABASE, quote(DATABASE, safe=""), BROKER, PROVIDER, *day.keys]
        with httpx.Client(base_url=f"{api_url}/v1/agents", timeout=100) as api:
            make_requests(day, api)
            stop_in_mid_job(day, model, worker)
            stop_while_waiting(day, start)
            stop_in_mid_request(day, api, server)
        for command in (["status"], ["doctor"], ["backup", "-o", folder / "backup"]):
            day.printed.append(str(cli.run(*command)))
        day.backed_up = (folder / "backup").exists()
        yield day


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def make_requests(day, api):
    old, new = day.keys
    told = " ".join(day.secrets)
    cli("remember", "shop", "slip", f"Pasted by mistake: {told}")
    day.admitted = [api.get("/shop/versions", headers=bearer(key)).status_code for key in day.keys]
    cli("keys", "revoke", "old")
    day.admitted += [api.get("/shop/versions", headers=bearer(key)).status_code for key in day.keys]
    for path, body in (("recall", {"query": f"mistake {told}"}), ("recall", {"k": told})):
        day.printed.append(api.post(f"/shop/{path}", json=body, headers=bearer(new)).text)
    api.get(f"/shop/versions?key={old}", headers=bearer(old))


def stop_in_mid_job(day, model, worker):
    """The model first refuses, quoting every secret, and then waits for the signal."""
    asked, told = threading.Event(), threading.Event()

    def slowly(call):
        asked.set()
        told.wait(100)
        return Answer(f"I was sent {call.headers['authorization'].split()[1]}.", delay=1.5)

    refusal = Answer(
        f"Too many for {' '.join(day.secrets)}", status=429, headers={"Retry-After": 0}
    )
    model.script("reflect", refusal, slowly)
    model.default("reflect", "No rules.")
    day.printed.append(
        str(cli.run("run", "pupil", "--env", CORRIDOR, "--max-actions", 1, "--no-wait"))
    )
    assert asked.wait(200), day.printed
    day.workers_found = next(c for c in cli("doctor")["checks"] if c["name"] == "workers")
    day.job = query(day.owner, "SELECT id FROM minutebook.jobs WHERE state = 'leased'")
    worker.terminate()
    told.set()
    day.worker = finish(day, worker)


def stop_while_waiting(day, start):
    """No worker is left, so the run would wait for ever for its first verdict."""
    run = start("run", "walker", "--env", CORRIDOR, "--model", "none", "--json")
    jobs = "SELECT count(*) FROM minutebook.jobs JOIN minutebook.agents a ON a.id = agent"
    await_rows(day, f"{jobs} WHERE name = 'walker'")
    run.terminate()
    day.run = finish(day, run)


def stop_in_mid_request(day, api, server):
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"

    def ask():
        day.last_answer = api.get("/shop/versions", headers=bearer(day.keys[1]))

    with psycopg.connect(day.owner) as holder:
        holder.execute("LOCK minutebook.keys")
        (request := threading.Thread(target=ask)).start()
        await_rows(day, waiting)
        server.terminate()
        assert wait_until(lambda: refuses(api.base_url), 60)
    request.join()
    day.server = finish(day, server)


def await_rows(day, count):
    with psycopg.connect(day.owner, autocommit=True) as connection:
        assert wait_until(lambda: connection.execute(count).fetchone()[0], 100)


def refuses(url):
    try:
        socket.create_connection((url.host, url.port)).close()
    except ConnectionError:
        return True
    return False


def finish(day, process):
    out, err = process.communicate(timeout=100)
    day.printed += [out, err]
    return SimpleNamespace(status=process.returncode, out=out, err=err)


@pytest.mark.slow
def test_a_server_told_to_stop_takes_no_more_requests_and_finishes_its_own(day):
    assert (day.server.status, day.server.err, day.last_answer.status_code) == (0, "", 200)


@pytest.mark.slow
def test_a_worker_told_to_stop_finishes_its_job(day):
    assert day.workers_found["detail"].startswith("At work")
    assert day.worker.status == 0
    assert "SecurityWarning" not in day.worker.err
    assert not query(day.owner, f"SELECT count(*) FROM minutebook.jobs WHERE id = {day.job}")
    assert not cli.log("pupil", "job.failed")


@pytest.mark.slow
def test_a_run_told_to_stop_waits_for_no_verdict_and_reports(day):
    report = json.loads(day.run.out)
    assert (day.run.status, report["stopped"], report["episodes"][0]["actions"]) == (0, True, 1)
    assert len(cli.log("walker", "decision.made")) == len(cli.log("walker", "observation.made"))


def test_secrets_reach_no_event(day):
    assert "Pasted by mistake: [redacted] [redacted]" in cli.text("show", "shop")
    calls = str(cli.log("pupil", "model.called"))
    assert "Too many for [redacted]" in calls
    assert "I was sent [redacted]" in calls
    with psycopg.connect(day.owner, options="-c search_path=minutebook") as owner:
        assert {table for word in day.secrets for table in tables_holding(owner, word)} == set()


def test_secrets_reach_no_log_line_or_answer(day):
    printed = "\n".join([*day.printed, *(log.read_text() for log in day.home.glob("logs/*"))])
    assert "keeper:[redacted]@" in printed
    assert day.backed_up
    assert [secret for secret in day.secrets if secret in printed] == []


def test_secrets_reach_no_span_even_with_content_captured(day):
    assert b"I was sent [redacted]" in day.collector.raw
    assert b"mistake [redacted]" in day.collector.raw
    assert [secret for secret in day.secrets if secret.encode() in day.collector.raw] == []


def test_alerts_name_only_metrics_and_labels_that_were_exported(day):
    exported = {}
    for metric in day.collector.metrics:
        # As the collector's Prometheus exporter names them.
        name = metric.name.replace(".", "_") + {"s": "_seconds", "By": "_bytes"}.get(
            metric.unit, ""
        )
        kind = metric.WhichOneof("data")
        points = getattr(metric, kind).data_points
        labels = {label.key.replace(".", "_") for point in points for label in point.attributes}
        for suffix in ("_count", "_sum") if kind == "histogram" else ("",):
            exported.setdefault(name + suffix, {"job"}).update(labels)
    rules = yaml.safe_load((ROOT / "ops/deploy/alerts.yaml").read_text())["groups"][0]["rules"]
    for rule in rules:
        selectors = re.findall(r"([a-z]+_\w+)(\{.*?\})?", rule["expr"])
        assert selectors
        for name, matchers in selectors:
            assert set(re.findall(r"(\w+)[=!]", matchers)) <= exported[name], rule["alert"]


def test_two_api_keys_overlap_until_the_old_one_is_revoked(day):
    assert day.admitted == [200, 200, 401, 200]


def test_a_password_file_lets_a_running_process_follow_a_change(day, tmp_path, monkeypatch):
    def change(password):
        query(day.owner, f"ALTER ROLE keeper PASSWORD '{password}'")

    (file := tmp_path / "pgpass").touch(0o600)
    file.write_text(f"*:*:*:keeper:{DATABASE}\n")
    monkeypatch.setenv("PGPASSFILE", str(file))
    engine = database.connect(day.owner.replace("postgres@", "keeper@"), pooled=False)
    with engine.connect() as earlier:
        change(NEXT_DATABASE)
        try:
            assert earlier.exec_driver_sql("SELECT 1").scalar() == 1
            refusal = cli.error("agents")
            assert "password authentication failed" in refusal
            assert DATABASE not in refusal
            file.write_text(f"*:*:*:keeper:{NEXT_DATABASE}\n")
            engine.connect().close()
        finally:
            change(DATABASE)
