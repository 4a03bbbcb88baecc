"""The files in ops/deploy, each under its own validator. A test skips where that is missing."""

import ctypes
import ctypes.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial

import pytest
import typer
import yaml
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from minutebook.daemon.cli import app
from minutebook.events.storage import database
from minutebook.migrations.upgrade import upgrade
from minutebook.ops.bootstrap import UV_VERSION
from minutebook.ops.embedded.programs import program
from minutebook.ops.settings import Settings
from tests.ops.processes import as_ordinary_user, output_of, query
from tests.support.doc_examples import ROOT

DEPLOY = ROOT / "ops/deploy"
COMMON = DEPLOY / "systemd/minutebook-.service.d/common.conf"

CHAT = 'gen_ai_client_inference_duration_seconds_count{gen_ai_operation_name="chat"%s}'
TOKENS = "gen_ai_client_inference_operation_%s_tokens_sum"
REQUESTS = (
    'http_server_request_duration_seconds_count{job="minutebook",http_response_status_code="%d"}'
)
READY, LEASED = 'minutebook_jobs{state="ready"}', 'minutebook_jobs{state="leased"}'
# A series starts at the first number, and grows by the second each minute.
HEALTHY = {
    "minutebook_database_up": (1, 0),
    "minutebook_workers_up": (1, 0),
    "minutebook_agents_damaged": (0, 0),
    "minutebook_agents_failing": (0, 0),
    "minutebook_agents_alerted": (0, 0),
    "minutebook_proposals_waiting": (0, 0),
    "minutebook_effects_unsettled": (0, 0),
    "minutebook_agents_out_of_budget": (0, 0),
    "minutebook_retention_paused": (0, 0),
    "minutebook_webhooks_failing": (0, 0),
    READY: (3, 0),
    LEASED: (4, 0),
    CHAT % "": (0, 20),
    CHAT % ',error_type="ModelError"': (0, 1),
    TOKENS % "input": (0, 1000),
    TOKENS % "output": (0, 100),
    REQUESTS % 200: (0, 100),
    REQUESTS % 503: (0, 1),
}
TROUBLES = {
    "MinutebookSilent": {"minutebook_database_up": None},
    "MinutebookDatabaseDown": {"minutebook_database_up": (0, 0)},
    "MinutebookLogDamaged": {"minutebook_agents_damaged": (1, 0)},
    "MinutebookNoWorker": {"minutebook_workers_up": (0, 0)},
    "MinutebookJobsStalled": {LEASED: (0, 0)},
    "MinutebookJobsBacklog": {READY: (200, 0)},
    "MinutebookJobsFailing": {"minutebook_agents_failing": (1, 0)},
    "MinutebookOutcomesWorse": {"minutebook_agents_alerted": (1, 0)},
    "MinutebookProposalsWaiting": {"minutebook_proposals_waiting": (1, 0)},
    "MinutebookEffectsUnsettled": {"minutebook_effects_unsettled": (1, 0)},
    "MinutebookBudgetSpent": {"minutebook_agents_out_of_budget": (1, 0)},
    "MinutebookRetentionPaused": {"minutebook_retention_paused": (1, 0)},
    "MinutebookWebhookFailing": {"minutebook_webhooks_failing": (1, 0)},
    "MinutebookModelErrors": {CHAT % ',error_type="ModelError"': (0, 10)},
    "MinutebookTokenUse": {TOKENS % kind: (0, 50_000) for kind in ("input", "output")},
    "MinutebookServerErrors": {REQUESTS % 503: (0, 10)},
}

TRIAL = """
import pathlib, sys
from minutebook.memory.sandbox import Access, Limits
from minutebook.workers.sandbox import Bubblewrap
sandbox = Bubblewrap(pathlib.Path(sys.argv[1]))
with sandbox.start({"m": "def f(): return 42"}, "m", Limits()) as process:
    ran = sandbox.execute(pathlib.Path(), ["-c", "print(7)"], "", Access(), Limits())
    print(process.call("f"), ran.stdout)
"""


def validator(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"needs {' or '.join(names)}")


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def test_the_dockerfile_passes_a_linter():
    linter = validator("hadolint", "dockerfile-utils")
    options = ["--ignore", "DL3008"] if linter.endswith("hadolint") else ["lint"]
    assert output_of([linter, *options, DEPLOY / "Dockerfile"]) == ""


def test_the_image_is_built_with_our_uv_from_every_folder_of_the_package():
    assert f"uv=={UV_VERSION}" in (DEPLOY / "Dockerfile").read_text()
    folders = {link.name for link in (ROOT / "src/minutebook").iterdir() if link.is_symlink()}
    admitted = set(re.findall(r"(?m)^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text()))
    assert folders < admitted
    assert all((ROOT / name).exists() for name in admitted)


def test_compose_accepts_the_file_and_insists_on_passwords():
    command = [validator("docker-compose"), "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml"]
    command += ["--profile", "metrics", "config", "--format", "json"]
    passwords = {"POSTGRES_PASSWORD": "a", "VALKEY_PASSWORD": "b"}
    services = json.loads(output_of(command, env=passwords))["services"].values()
    mounts = [mount for service in services for mount in service.get("volumes", ())]
    assert all((DEPLOY / m["source"]).is_file() for m in mounts if m["type"] == "bind")
    assert {p["host_ip"] for service in services for p in service.get("ports", ())} == {"127.0.0.1"}
    assert b"set it in .env" in subprocess.run(command, env={}, capture_output=True).stderr


def test_compose_logs_in_with_the_documented_roles(embedded):
    compose = read("compose.yaml")["services"]
    server = make_conninfo(embedded.database(), dbname="postgres")
    query(server, "DROP DATABASE minutebook")
    assert "POSTGRES_USER" not in compose["postgres"]["environment"]
    assert "./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro" in compose["postgres"]["volumes"]
    psql = [program("psql"), "--set=ON_ERROR_STOP=1", "--file", DEPLOY / "roles.sql", server]
    output_of(psql, env={"POSTGRES_PASSWORD": "it's"})
    with_password = "SELECT array_agg(rolname::text) FROM pg_authid WHERE rolpassword IS NOT NULL"
    assert query(server, with_password) == ["minutebook"]

    login = conninfo_to_dict(compose["api"]["environment"]["MINUTEBOOK_DATABASE_URL"])
    url = make_conninfo(server, user=login["user"], dbname=login["dbname"])
    assert query(url, "SHOW is_superuser") == "off"
    upgrade(database.connect(url, owner=True, pooled=False))
    with database.connect(url, pooled=False).connect() as connection:
        assert connection.exec_driver_sql("SELECT current_user").scalar() == database.ROLE


def test_the_files_name_only_commands_and_settings_that_exist():
    texts = [path.read_text() for path in DEPLOY.rglob("[!.]*") if path.is_file()]
    named = {name.lower() for text in texts for name in re.findall(r"MINUTEBOOK_(\w+)", text)}
    assert "workers" in named
    assert named <= set(Settings.model_fields)

    commands = [read("compose.yaml")["services"][name]["command"] for name in ("api", "worker")]
    for text in texts:
        commands += map(shlex.split, re.findall(r"bin/minutebook ([^$\n]+)", text))
        commands += map(json.loads, re.findall(r"(?m)^CMD (.+)", text))
    assert len(commands) == 6
    for name, *arguments in commands:
        typer.main.get_command(app).commands[name].make_context(name, arguments)


def test_systemd_accepts_the_units(tmp_path):
    analyze = validator("systemd-analyze")
    copy = shutil.copytree(DEPLOY / "systemd", tmp_path / "units")
    units = [*copy.glob("*.service"), *copy.glob("*.timer")]
    for unit in units:  # It insists that the program exists.
        unit.write_text(unit.read_text().replace("/opt/minutebook/bin/minutebook", "/bin/sh"))
    done = subprocess.run([analyze, "verify", *units], capture_output=True, text=True)
    assert (done.returncode, re.findall(r".*minutebook.*", done.stderr)) == (0, [])


def system_calls(names):
    for name in names:
        if name.startswith("@"):
            listing = output_of([validator("systemd-analyze"), "syscall-filter", name])
            yield from system_calls(re.findall(r"(?m)^ +([@\w-]+)$", listing))
        else:
            yield name


def allow_only(calls):
    """Fail every other system call with EPERM, as systemd would."""
    library = ctypes.CDLL(ctypes.util.find_library("seccomp"))
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(0x50001))
    for call in calls:
        if (number := library.seccomp_syscall_resolve_name(call.encode())) >= 0:
            library.seccomp_rule_add(rules, 0x7FFF0000, number, 0)
    assert library.seccomp_load(rules) == 0


@pytest.mark.skipif(not ctypes.util.find_library("seccomp"), reason="needs libseccomp")
def test_the_sandbox_works_under_the_units_filter_and_needs_what_was_added_to_it(tmp_path):
    allowed = set(system_calls(re.search(r"SystemCallFilter=(.+)", COMMON.read_text())[1].split()))
    command = [*as_ordinary_user(), sys.executable, "-c", TRIAL, program("bwrap")]
    assert output_of(command, cwd=tmp_path, preexec_fn=partial(allow_only, allowed)) == "42 7"
    stricter = partial(allow_only, allowed - {"sethostname"})
    refused = subprocess.run(command, cwd=tmp_path, preexec_fn=stricter, capture_output=True)
    assert b"The sandbox cannot start" in refused.stderr


def test_the_collector_accepts_its_configuration():
    output_of([validator("otelcol-contrib"), "validate", "--config", DEPLOY / "collector.yaml"])


def test_metrics_have_a_path_from_the_collector_to_prometheus():
    collector = read("collector.yaml")
    for pipeline in collector["service"]["pipelines"].values():
        assert all(set(names) <= set(collector[kind]) for kind, names in pipeline.items())
    assert "deltatocumulative" in collector["service"]["pipelines"]["metrics"]["processors"]
    port = collector["exporters"]["prometheus"]["endpoint"].rpartition(":")[2]
    (scraped,) = read("prometheus.yaml")["scrape_configs"]
    assert scraped["static_configs"] == [{"targets": [f"collector:{port}"]}]


def test_each_alert_fires_for_its_own_trouble_and_for_no_other(tmp_path):
    promtool = validator("promtool")
    output_of([promtool, "check", "config", DEPLOY / "prometheus.yaml"])
    assert [rule["alert"] for rule in read("alerts.yaml")["groups"][0]["rules"]] == list(TROUBLES)

    def case(alert, changes):
        series = {name: line for name, line in (HEALTHY | changes).items() if line}
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [
                {"series": n, "values": f"{a}+{b}x60"} for n, (a, b) in series.items()
            ],
            "promql_expr_test": [{"expr": query, "eval_time": "59m", "exp_samples": firing}],
        }

    cases = [case(None, {}), *(case(*trouble) for trouble in TROUBLES.items())]
    file = tmp_path / "cases.yaml"
    file.write_text(yaml.dump({"rule_files": [str(DEPLOY / "alerts.yaml")], "tests": cases}))
    output_of([promtool, "test", "rules", file])
